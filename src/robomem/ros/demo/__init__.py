"""The ROS demo, which plays a staged recording to the four nodes and asks questions about it."""
