#!/usr/bin/env bash
# Build robomem in the colcon workspace that is the current folder. Source your ROS first.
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

# colcon does not look inside a package, so a plain `colcon build` needs this link to find the
# interfaces.
if [[ -d src && ! -e src/robomem_msgs ]]; then
  ln -sfr "$root/ros2_ws/src/robomem_msgs" src/robomem_msgs
fi

colcon build "$@" --base-paths "$root" "$root/ros2_ws/src" --packages-up-to robomem \
  --cmake-args --no-warn-unused-cli -DBUILD_TESTING=OFF \
  "-DPython3_EXECUTABLE=$ros_python" "-DROBOMEM_PYTHON=$venv/bin/python"

echo "Built. Now: source install/setup.bash && ros2 launch robomem robomem.launch.xml"
