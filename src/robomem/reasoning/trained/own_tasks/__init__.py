"""Questions about the robot itself: its tasks, its track, and where it has looked."""
