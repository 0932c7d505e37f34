"""Turns camera frames and sound into percepts of objects, faces, voices, speech and scenes."""
