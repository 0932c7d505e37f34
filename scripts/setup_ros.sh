#!/usr/bin/env bash
# Build this checkout's ROS packages under build/ros, and write build/ros/setup.bash to source.
# It builds against the ROS that is sourced, and installs one from wheels only when none is.
# With --for-tests, it also builds the stand-ins for other projects' messages in tests/ros.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
out=$root/build/ros
mkdir -p "$out"
touch "$root/build/COLCON_IGNORE" # or a workspace that holds this clone would find packages here
exec 9>"$out/lock"
flock 9

# Say whether the files under the folders $2... are as they were when `built $1` last ran.
fresh() {
  digest=$({
    echo "$root ${ROBOMEM_EXTRAS:-}"
    cat "$out/wheels/installed" 2>/dev/null || true
    find "${@:2}" -type f -print0 | sort -z | xargs -0 sha256sum
  } | sha256sum)
  [[ -f $1/built && $(<"$1/built") == "$digest" ]]
}

built() {
  echo "$digest" >"$1/built"
}

build() {
  colcon --log-base "$1/log" build --build-base "$1/build" --install-base "$1/install" \
    --base-paths "${@:2}" --event-handlers console_stderr- \
    --cmake-args --no-warn-unused-cli -DBUILD_TESTING=OFF \
    "-DPython3_EXECUTABLE=$python" "-DPYTHON_EXECUTABLE=$python" "-DROBOMEM_PYTHON=$python" ||
    { cat "$1"/log/latest_build/*/stderr.log >&2 && return 1; }
}

sources=("$root"/{launch,ros2_ws/src})
if [[ -n ${ROS_DISTRO:-} && -z ${ROBOMEM_ROS_WHEELS:-} ]]; then
  workspace=$out/$ROS_DISTRO
  python=$workspace/.robomem-venv/bin/python
  underlay=""
  mkdir -p "$workspace"
  export ROBOMEM_EXTRAS=demo
  [[ ${1:-} != --for-tests ]] || ROBOMEM_EXTRAS=captions,sim
  if ! fresh "$workspace" "${sources[@]}" "$root/pyproject.toml"; then
    (cd "$workspace" && "$root/scripts/build_workspace.sh")
    built "$workspace"
  fi
  if [[ ${1:-} == --for-tests ]]; then
    UV_SYSTEM_CERTS=1 "${python%/*}/uv" pip install --quiet --python "$python" pytest hypothesis
  fi
else
  workspace=$out/workspace
  python=$out/wheels/bin/python
  headers=$("$root/.venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
  if ! command -v c++ >/dev/null || [[ ! -f $headers/Python.h ]]; then
    echo "Building ROS interfaces needs: sudo apt install build-essential python3-dev" >&2
    exit 2
  fi
  "$root/scripts/install_ros_wheels.sh" "$out/wheels"
  underlay=$(<"$out/wheels/setup.bash")
  eval "$underlay"
  if ! fresh "$workspace" "${sources[@]}"; then
    echo "Building the ROS packages; the first time takes a few minutes"
    rm -f "$workspace/build/robomem/CMakeCache.txt" # CMake refuses one from another source folder
    build "$workspace" "$root/ros2_ws/src"
    built "$workspace"
  fi
fi

{
  echo "$underlay"
  printf 'source %q\n' "$workspace/install/setup.bash"
  printf 'export ROBOMEM_PYTHON=%q ROBOMEM_WORKSPACE=%q\n' "$python" "$workspace"
} >"$out/setup.bash.new"
mv "$out/setup.bash.new" "$out/setup.bash"

if [[ ${1:-} == --for-tests ]]; then
  # One workspace each, as two of them define the same package name.
  for folder in "$root"/tests/ros/interfaces/*; do
    stand_in=$workspace/stand-ins/$(basename "$folder")
    if ! fresh "$stand_in" "$folder"; then
      build "$stand_in" "$folder"
      built "$stand_in"
    fi
  done
fi
