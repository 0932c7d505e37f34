"""The robot's track: where it was over time, as a simplified polyline that is stored in chunks."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from robomem.records.base import Record, Time
from robomem.records.geometry import Pose, Position

#: Poses that are further apart than this in time are not joined by a line.
MAX_POSE_GAP = timedelta(seconds=60)
#: A step longer than this distance plus what this speed covers was not driven: the robot was
#: carried, or its localiser moved it.
_MAX_JUMP_M, _MAX_SPEED_M_PER_S = 0.5, 5.0
_MILLISECOND = timedelta(milliseconds=1)


class TrackPoint(NamedTuple):
    time: datetime
    x: float
    y: float
    #: The heading in radians, anticlockwise from the x axis. It is not wrapped along a track, so a
    #: full turn to the left adds 2π.
    yaw: float | None = None

    @classmethod
    def of_robot(cls, time: datetime, pose: Pose) -> TrackPoint:
        x, y, z, w = pose.xyzw
        return cls(time, *pose.xyz[:2], math.atan2(2 * (x * y + z * w), 1 - 2 * (y * y + z * z)))

    @classmethod
    def of_camera(cls, time: datetime, pose: Pose) -> TrackPoint:
        """Return the point of a rig that has no base frame. An optical frame looks along z."""
        x, y, z, w = pose.xyzw
        return cls(time, *pose.xyz[:2], math.atan2(y * z - x * w, x * z + y * w))

    def distance_m(self, other: TrackPoint) -> float:
        return math.hypot(self.x - other.x, self.y - other.y)

    def leads_to(self, later: TrackPoint) -> bool:
        """Return whether the robot can be taken to have driven straight to the later point."""
        gap = later.time - self.time
        reach_m = _MAX_JUMP_M + _MAX_SPEED_M_PER_S * gap.total_seconds()
        return timedelta() <= gap <= MAX_POSE_GAP and self.distance_m(later) <= reach_m

    def unwrapped_after(self, earlier: TrackPoint) -> TrackPoint:
        """Return the point with the yaw that is the shortest turn from the earlier point's."""
        if self.yaw is None or earlier.yaw is None:
            return self
        return self._replace(yaw=earlier.yaw + math.remainder(self.yaw - earlier.yaw, math.tau))


def points_between(
    points: Sequence[TrackPoint], since: datetime | None, until: datetime | None
) -> list[TrackPoint]:
    """Return the part of a polyline in a window, with interpolated points at the cuts."""
    start, end = points[0].time, points[-1].time
    start, end = max(start, since or start), min(end, until or end)
    if start > end:
        return []
    times = [point.time for point in points]
    inner = points[bisect_right(times, start) : bisect_left(times, end)]
    first, last = (_point_at(points, bisect_left(times, time), time) for time in (start, end))
    return [first, *inner, last] if start < end else [first]


def _point_at(points: Sequence[TrackPoint], index: int, time: datetime) -> TrackPoint:
    if (after := points[index]).time == time:
        return after
    before = points[index - 1]
    share = (time - before.time) / (after.time - before.time)

    def between(first: float, second: float) -> float:
        return first + share * (second - first)

    yaw = None if before.yaw is None or after.yaw is None else between(before.yaw, after.yaw)
    return TrackPoint(time, between(before.x, after.x), between(before.y, after.y), yaw)


class TrackChunk(Record, frozen=True, kw_only=True, tag="track"):
    """An unbroken part of the track. The next chunk continues it if it starts where this ends."""

    end: Time
    frame: str
    map_id: str
    #: The height of the robot's frame at the start, in metres.
    z: float = 0.0
    #: For each point: milliseconds since `time`, x and y in centimetres, and the yaw in degrees.
    rows: tuple[tuple[int, int, int, int | None], ...] = ()

    def points(self) -> list[TrackPoint]:
        points = [
            TrackPoint(self.time + ms * _MILLISECOND, x / 100, y / 100, yaw and math.radians(yaw))
            for ms, x, y, yaw in self.rows
        ]
        return [*points[:-1], points[-1]._replace(time=self.end)]

    @property
    def position(self) -> Position:
        """Where the robot was at the end."""
        return Position(
            self.frame, self.map_id, self.rows[-1][1] / 100, self.rows[-1][2] / 100, self.z
        )

    def positions(self, step_m: float) -> Iterator[Position]:
        """Yield positions along the whole polyline, at most `step_m` apart."""
        for one, other in pairwise(self.points()):
            steps = math.ceil(one.distance_m(other) / step_m) or 1
            for share in (step / steps for step in range(steps)):
                x, y = one.x + share * (other.x - one.x), one.y + share * (other.y - one.y)
                yield Position(self.frame, self.map_id, x, y, self.z)
        yield self.position

    def with_points(self, points: Sequence[TrackPoint]) -> TrackChunk:
        start = points[0].time
        rows = tuple(
            (
                (point.time - start) // _MILLISECOND,
                round(point.x * 100),
                round(point.y * 100),
                None if point.yaw is None else round(math.degrees(point.yaw)),
            )
            for point in points
        )
        return replace(self, time=start, end=points[-1].time, rows=rows)

    def transformed(
        self, matrix_at: Callable[[datetime], np.ndarray], frame: str, map_id: str
    ) -> TrackChunk:
        """Return the chunk in another frame, given the 4x4 transform for each point's time."""
        points = []
        for time, x, y, yaw in self.points():
            matrix = matrix_at(time)
            new_x, new_y = (matrix @ (x, y, self.z, 1.0))[:2].tolist()
            turn = math.atan2(matrix[1, 0], matrix[0, 0])
            points.append(TrackPoint(time, new_x, new_y, None if yaw is None else yaw + turn))
        z = round(self.z + float(matrix_at(self.time)[2, 3]), 2)
        return replace(self.with_points(points), frame=frame, map_id=map_id, z=z)

    def between(self, since: datetime | None, until: datetime | None) -> TrackChunk | None:
        points = points_between(self.points(), since, until)
        return self.with_points(points) if points else None
