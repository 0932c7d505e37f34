"""Limits on the vision pipeline's CPU use."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Throttle:
    #: The factor by which the interval between processed frames is lengthened.
    slowdown: float = 1.0
    #: Whether lip movement is tracked.
    lips: bool = True


NO_THROTTLE = Throttle()
