"""Sensor subscriptions, clocks, and the delivery of percepts and privacy rules between nodes."""
