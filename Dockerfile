# This must be the robot's own distribution: a Jazzy node can crash Humble's by discovery alone.
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base

# ros-base lacks vision_msgs, and every middleware but Fast DDS.
ARG RMW_IMPLEMENTATION=rmw_fastrtps_cpp
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv "ros-$ROS_DISTRO-vision-msgs" \
        "ros-$ROS_DISTRO-$(echo "$RMW_IMPLEMENTATION" | tr _ -)" \
    && rm -rf /var/lib/apt/lists/*

# An empty value leaves out on-board `look`, and with it torch's 5 GB.
ARG ROBOMEM_EXTRAS=captions
# Or uv would keep a second copy of what it installs, in the image and in /data.
ENV UV_NO_CACHE=1

WORKDIR /workspace
COPY . src/robomem
RUN . "/opt/ros/$ROS_DISTRO/setup.sh" && src/robomem/scripts/build_workspace.sh

# The memory and the downloaded weights live in /data, whichever user runs the nodes.
RUN install --directory --mode=1777 /data
ENV HOME=/data ROBOMEM_MEMORY=/data/memory USER=robomem

# `docker exec` skips the entry point, and `robomem doctor` and `robomem ask --ros` need ROS.
RUN printf '%s\n' '#!/bin/bash' 'source /workspace/install/setup.bash' \
        'exec /workspace/.robomem-venv/bin/robomem "$@"' >/usr/local/bin/robomem \
    && chmod 755 /usr/local/bin/robomem

ENTRYPOINT ["bash", "-c", "source /workspace/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "--noninteractive", "robomem", "robomem.launch.xml"]
