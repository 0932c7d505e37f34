#!/usr/bin/env bash
# Build robomem in the colcon workspace that is the current folder. Source your ROS first.
# Unlike a plain `colcon build`, this installs extras, and finds ROS's Python behind conda or pyenv.
# Arguments go to `colcon build`, such as --merge-install or --symlink-install.
# ROBOMEM_EXTRAS lists the extras to install. It defaults to "captions"; set it empty for none.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$PWD/.robomem-venv
extras=${ROBOMEM_EXTRAS-captions}

fail() {
  echo "$1" >&2
  exit 2
}

# ROS's own Python is the one that imports rclpy, which pyenv or conda may hide.
find_ros_python() {
  local candidate
  for candidate in /usr/bin/python3 $(type -ap python3); do
    if "$candidate" -c 'import rclpy.node' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  fail "No python3 can import rclpy. Source your ROS first: source /opt/ros/jazzy/setup.bash"
}

[[ $PWD -ef $root ]] && fail "Run this in your workspace's root folder, or run: make setup-ros"
ros_python=$(find_ros_python)
command -v colcon >/dev/null || fail "colcon is missing: sudo apt install ros-dev-tools"

echo "Installing into $venv; the first time takes a few minutes"
"$ros_python" "$root/scripts/install_python.py" --system-site-packages "$venv" \
  --editable "$root${extras:+[$extras]}"

# An upgrade from 0.1 leaves a link that rosdep takes for a second package, and stale CMake caches.
if [[ -L src/robomem_msgs && src/robomem_msgs -ef $root/ros2_ws/src/robomem_msgs ]]; then
  rm -rf src/robomem_msgs build/robomem_msgs
fi
rm -f build/robomem/CMakeCache.txt

# Humble's message generator reads PYTHON_EXECUTABLE, and the rest of ROS Python3_EXECUTABLE.
colcon build "$@" --base-paths "$root/ros2_ws/src" --packages-up-to robomem \
  --cmake-args --no-warn-unused-cli -DBUILD_TESTING=OFF "-DROBOMEM_PYTHON=$venv/bin/python" \
  "-DPython3_EXECUTABLE=$ros_python" "-DPYTHON_EXECUTABLE=$ros_python"

echo "Built. Now: source install/setup.bash && ros2 launch robomem robomem.launch.xml"
