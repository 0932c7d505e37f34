#!/usr/bin/env bash
# Run the Gazebo scenario headless, out of reach of any robot on the network. `make setup-sim`
# comes first. The arguments are those of robomem_sim.demo; try --help.
set -eo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/build/gazebo/setup.bash"
export SIM_SOURCE=$root/ros2_ws/src/robomem_sim

exec "$root/scripts/ros_isolated.sh" bash -c '
  # The ROS wheels lack these messages, and so does a ROS without Nav2.
  for name in tf2 nav2; do
    "$ROBOMEM_PYTHON" -c "import ${name}_msgs" 2>/dev/null ||
      source "$ROBOMEM_WORKSPACE/stand-ins/$name/install/local_setup.bash"
  done
  PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$SIM_SOURCE:$PYTHONPATH exec "$ROBOMEM_PYTHON" -m robomem_sim.demo "$@"
' bash "$@"
