"""The write path: turns percepts and logs into people, objects, places, episodes and facts."""
