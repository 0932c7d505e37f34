#!/usr/bin/env bash
# Run a command in this checkout's ROS, out of reach of any robot on the network: discovery stays
# on loopback, and, where the system allows, the command gets a network of its own.
# With --shared-network first, it can still reach servers.
set -eo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/build/ros/setup.bash"
unset ROS_STATIC_PEERS ROS_DISCOVERY_SERVER ROS2_EASY_MODE ROBOMEM_DDS_PROFILE
unset FASTDDS_{DEFAULT_PROFILES_FILE,BUILTIN_TRANSPORTS,ENVIRONMENT_FILE}
if [[ $ROS_DISTRO == humble ]]; then
  export ROS_LOCALHOST_ONLY=1
else
  export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
fi
export ROS_DOMAIN_ID=${ROBOMEM_DOMAIN_ID:-$((RANDOM % 60 + 40))}
export ROS_LOG_DIR=$root/build/ros/log XDG_STATE_HOME=$root/build/ros/state
# Whatever plays the camera needs the large shared-memory segment too.
export FASTRTPS_DEFAULT_PROFILES_FILE=$root/launch/fastdds.xml

# Fast DDS also talks through /dev/shm, which a network namespace alone would leave shared.
prepare='PATH=$PATH:/usr/sbin:/sbin ip link set lo up && mount -t tmpfs shm /dev/shm'
if [[ $1 == --shared-network ]]; then
  exec "${@:2}"
elif unshare --map-root-user --net --mount sh -c "$prepare" 2>/dev/null; then
  HF_HUB_OFFLINE=1 exec unshare --map-root-user --net --mount sh -c "$prepare"' && exec "$@"' sh "$@"
else
  exec "$@"
fi
