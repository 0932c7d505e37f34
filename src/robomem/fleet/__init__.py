"""One memory among several: what other robots share, and who is who across them."""
