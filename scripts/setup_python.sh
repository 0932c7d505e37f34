#!/usr/bin/env bash
# Make the virtual environment $2 from the Python $1, with robomem and the extras $3.
set -euo pipefail

python=$1
venv=$2
extras=${3:-dev}
cd "$(dirname "${BASH_SOURCE[0]}")/.."

fail() {
  echo "$1" >&2
  exit 2
}

"$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
  fail "robomem needs Python 3.10 or later. Name one: make PYTHON=python3.12"

echo "Installing robomem[$extras] into $venv; the first time takes a few minutes"
"$python" scripts/install_python.py "$venv" --editable ".[$extras]"
