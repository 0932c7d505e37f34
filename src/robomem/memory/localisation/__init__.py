"""Keeps stored positions correct when the localiser jumps or the map is rebuilt."""
