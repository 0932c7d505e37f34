"""ROS4HRI (REP-155): reads people from a robot's own stack, and publishes those that we know."""
