"""Converts ROS messages to frames, sound and poses, for both bags and live topics.

Messages are duck-typed, so those of rclpy and of rosbags both work.
"""
