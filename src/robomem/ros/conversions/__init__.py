"""Converts robomem's records to and from ROS messages."""
