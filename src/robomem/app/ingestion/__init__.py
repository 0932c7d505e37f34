"""Runs files and live percepts through perception and into the memory."""
