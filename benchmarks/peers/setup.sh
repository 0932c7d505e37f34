#!/usr/bin/env bash
# Install LanceDB and the clients into build/peers/venv, and PostgreSQL with pgvector into
# build/peers/postgres. The server comes from conda-forge, so this needs micromamba.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

home=build/peers
mkdir -p $home
touch $home/COLCON_IGNORE
[[ -x $home/venv/bin/python ]] || .venv/bin/uv venv --quiet --python .venv/bin/python $home/venv
UV_SYSTEM_CERTS=1 .venv/bin/uv pip sync --quiet --python $home/venv benchmarks/peers/requirements.txt
if [[ ! -x $home/postgres/bin/postgres ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "PostgreSQL is installed with micromamba, which is not on the PATH" >&2
    exit 1
  fi
  micromamba create --quiet -y -p "$PWD/$home/postgres" -c conda-forge postgresql=18 pgvector=0.8
fi
