"""Identifies object instances, and detects when they have moved or disappeared."""
