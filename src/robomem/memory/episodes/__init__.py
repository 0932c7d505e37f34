"""Segments the stream into episodes, selects their keyframes, and captions them."""
