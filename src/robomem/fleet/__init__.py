"""Applies the records that other robots share, and matches entities across robots."""
