"""Identifies people by face and voice, attributes speech to them, and learns their names."""
