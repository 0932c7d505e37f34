FROM ros:jazzy-ros-base

# ros-base lacks vision_msgs.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv ros-jazzy-vision-msgs \
    && rm -rf /var/lib/apt/lists/*

# An empty value leaves out on-board captions, and with them torch's 5 GB.
ARG ROBOMEM_EXTRAS=captions
# Or uv would keep a second copy of what it installs, in the image and in /data.
ENV UV_NO_CACHE=1

WORKDIR /workspace
COPY . src/robomem
RUN . /opt/ros/jazzy/setup.sh && src/robomem/scripts/build_workspace.sh

# The memory and the downloaded weights live in /data, whichever user runs the nodes.
RUN install --directory --mode=1777 /data
ENV HOME=/data ROBOMEM_MEMORY=/data/memory USER=robomem

# `docker exec` skips the entry point, and `robomem doctor` and `robomem ask --ros` need ROS.
RUN printf '%s\n' '#!/bin/bash' 'source /workspace/install/setup.bash' \
        'exec /workspace/.robomem-venv/bin/robomem "$@"' >/usr/local/bin/robomem \
    && chmod 755 /usr/local/bin/robomem

ENTRYPOINT ["bash", "-c", "source /workspace/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "--noninteractive", "robomem", "robomem.launch.xml"]
