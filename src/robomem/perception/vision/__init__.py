"""Detects and tracks objects and faces in camera frames, and reports them as view percepts."""
