#!/usr/bin/env bash
# Link build/pythons/3.10 and 3.12 to the Pythons of ROS 2 Humble and Jazzy, for the install tests.
# It takes those that are installed, and fetches the others with uv.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
out=$PWD/build/pythons
mkdir -p "$out"

for version in 3.10 3.12; do
  [[ -x $out/$version ]] && continue
  # pyenv's shims run only the version that is selected.
  if ! python=$(PYENV_VERSION=$version "python$version" -c 'import sys; print(sys.executable)'); then
    export UV_PYTHON_INSTALL_DIR=$out/fetched UV_SYSTEM_CERTS=1
    .venv/bin/uv python install --no-bin "$version"
    python=$(.venv/bin/uv python find --managed-python --system "$version")
  fi
  ln -sfn "$python" "$out/$version"
done
