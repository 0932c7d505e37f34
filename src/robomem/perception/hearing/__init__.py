"""Finds speech in sound, transcribes it, and splits it into speaker turns."""
