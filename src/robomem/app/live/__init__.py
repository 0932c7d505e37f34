"""The parts of the live nodes that need the store but not ROS."""
