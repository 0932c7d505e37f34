"""The ROS 2 front end. Its nodes convert messages and leave the work to `robomem.app`."""
