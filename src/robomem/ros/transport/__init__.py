"""Gets sensor data to the nodes and percepts between them, with no loss in a restart."""
