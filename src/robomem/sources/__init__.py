"""Reads video, audio, bags and logs as time-stamped frames, sound and poses."""
