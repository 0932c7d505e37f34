"""Times every operator and command in every front end: `python -m benchmarks.interfaces`."""
