"""The staged recording and the memory that the demos use."""
