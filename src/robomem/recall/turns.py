"""Finds the turns in a part of the robot's track."""

import math
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

from robomem.records.tracks import TrackPoint

#: A smaller change of heading is only steering.
_MIN_TURN = math.radians(40)
#: A step that turns less than this in all, or than this for each metre, is straight.
_STEADY, _MIN_CURVATURE_PER_M = math.radians(2), math.radians(4)
#: A straight step ends a turn if it takes longer than this.
_PAUSE = timedelta(seconds=1)
#: The direction of travel is taken over at least this distance, as short steps are mostly noise.
_MIN_STEP_M = 0.5
_MAX_CURVE_STEP_M = 5.0


class Bend(NamedTuple):
    first: TrackPoint
    last: TrackPoint
    #: In radians, and positive to the left.
    angle: float


def bends(points: Sequence[TrackPoint]) -> list[Bend]:
    """Return the turns along an unbroken polyline, by its headings or else by its direction."""
    headed = [point for point in points if point.yaw is not None]
    if len(headed) < len(points):
        headed = list(_with_direction_of_travel(points))
    found: list[Bend] = []
    is_turning = False
    for before, after in pairwise(headed):
        change = (after.yaw or 0.0) - (before.yaw or 0.0)
        if abs(change) < max(_STEADY, _MIN_CURVATURE_PER_M * before.distance_m(after)):
            is_turning &= after.time - before.time <= _PAUSE
        elif not is_turning or change * found[-1].angle < 0:
            found.append(Bend(before, after, 0.0))
            is_turning = True
        if is_turning:
            found[-1] = Bend(found[-1].first, after, found[-1].angle + change)
    return [bend for bend in found if abs(bend.angle) >= _MIN_TURN]


def _with_direction_of_travel(points: Sequence[TrackPoint]) -> Iterator[TrackPoint]:
    """Yield a point near each end of each step, with the step's direction as its yaw."""
    start, last = points[0], None
    for end in points[1:]:
        if (length_m := start.distance_m(end)) < _MIN_STEP_M:
            continue
        yaw = math.atan2(end.y - start.y, end.x - start.x)
        # A long step is a straight between two corners. A short one is part of a curve.
        inset = _MIN_STEP_M / length_m if length_m > _MAX_CURVE_STEP_M else 0.5
        for share in dict.fromkeys((inset, 1 - inset)):
            point = TrackPoint(
                start.time + share * (end.time - start.time),
                start.x + share * (end.x - start.x),
                start.y + share * (end.y - start.y),
                yaw,
            )
            yield (last := point.unwrapped_after(last) if last else point)
        start = end
