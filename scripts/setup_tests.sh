#!/usr/bin/env bash
# Fetch and build what the system tests use. A test skips if this machine lacks its tools.
set -uo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

try() {
  "$@" || echo "Could not set up with: $*. The tests that need it will say more." >&2
}

models() {
  ROBOMEM_MODELS=build/test-models .venv/bin/robomem models --fetch >/dev/null || return
  try .venv/bin/python scripts/setup_llama_server.py
}

# ROS tests run on a network that leads nowhere, so every download comes first.
# Each half keeps about one core busy for minutes.
{
  try .venv/bin/python -m tests.support.neo4j_server fetch
  try scripts/setup_other_pythons.sh
  try scripts/setup_ros.sh --for-tests
} &
models
status=$?
wait
exit $status
