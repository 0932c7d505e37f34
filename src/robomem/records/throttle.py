"""How hard vision may work."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Throttle:
    #: Looks lie this many times as far apart as usual.
    slowdown: float = 1.0
    #: Whether there is time to follow lips.
    lips: bool = True


FULL_PACE = Throttle()
