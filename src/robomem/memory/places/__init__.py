"""Places and the robot's visits to them. A place is drawn, named aloud or created automatically."""
