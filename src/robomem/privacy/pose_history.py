"""Where the robot has been, so that speech can be placed long after it was heard."""

import threading
from bisect import bisect_left
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from robomem.records.geometry import Position
from robomem.records.times import NS_PER_S

#: A pose further than this from a time is too stale to locate the robot then.
STALE_NS = 5 * NS_PER_S
#: A pose and a percept with the same stamp arrive within this of each other.
_SKEW_NS = 60 * NS_PER_S
#: While the robot moves less than this, only one pose a second is kept.
_STILL_M = 0.05
_MAX_SAMPLES = 200_000

#: A start and an end, in nanoseconds.
Span = tuple[int, int]


class _StampedPosition(NamedTuple):
    arrival_ns: int
    stamp_ns: int
    position: Position
    #: Whether the localiser doubted it.
    is_poor: bool


class PoseHistory:
    """A thread-safe history of positions.

    Stamps are ROS time, and arrivals are `time.monotonic_ns`.
    """

    def __init__(self) -> None:
        self._samples: list[_StampedPosition] = []
        self._lock = threading.Lock()

    def add(
        self, position: Position, stamp_ns: int, arrival_ns: int, is_poor: bool = False
    ) -> None:
        with self._lock:
            samples = self._samples
            if len(samples) > 1 and arrival_ns - samples[-2].arrival_ns < NS_PER_S:
                moves_m = [position.distance_m(each.position) for each in samples[-2:]]
                is_still = all(move_m is not None and move_m < _STILL_M for move_m in moves_m)
                if is_still and all(each.is_poor == is_poor for each in samples[-2:]):
                    samples.pop()
            samples.append(_StampedPosition(arrival_ns, stamp_ns, position, is_poor))
            if len(samples) > _MAX_SAMPLES:
                del samples[: _MAX_SAMPLES // 10]

    def has_reached(self, stamp_ns: int, arrival_ns: int) -> bool:
        """Return whether the newest pose's stamp and arrival time are both at least this late."""
        with self._lock:
            return any(
                newest.stamp_ns >= stamp_ns and newest.arrival_ns >= arrival_ns
                for newest in self._samples[-1:]
            )

    def during(self, stamps: Span, arrivals: Span) -> list[Position]:
        """Return the positions in a span and next to it, or none if trusted ones do not cover it.

        Those that arrived during the span count too, since the poses may be stamped by another
        clock than the percept.
        """
        with self._lock:
            first, last = (
                bisect_left(self._samples, limit_ns, key=attrgetter("arrival_ns"))
                for limit_ns in (arrivals[0] - _SKEW_NS, arrivals[1] + _SKEW_NS)
            )
            near = self._samples[first:last]
        found = _covering(near, attrgetter("stamp_ns"), stamps)
        found += _covering(near, attrgetter("arrival_ns"), arrivals)
        return [] if any(each.is_poor for each in found) else [each.position for each in found]


def _covering(
    samples: list[_StampedPosition], time: Callable[[_StampedPosition], int], span: Span
) -> list[_StampedPosition]:
    start_ns, end_ns = span
    near = sorted(
        (each for each in samples if start_ns - STALE_NS <= time(each) <= end_ns + STALE_NS),
        key=time,
    )
    first, last = (bisect_left(near, limit_ns, key=time) for limit_ns in span)
    found = near[max(0, first - 1) : last + 1]
    if not found or time(found[0]) > start_ns + STALE_NS or time(found[-1]) < end_ns - STALE_NS:
        return []
    return found
