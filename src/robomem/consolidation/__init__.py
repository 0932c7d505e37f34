"""Summaries, habits, merges, the disk budget, and what is unusual."""
