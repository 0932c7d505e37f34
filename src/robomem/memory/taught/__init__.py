"""Objects that a user has shown to the robot: teaches them, and knows them again."""
