"""Simplifies a timed polyline, by Douglas-Peucker with the synchronised Euclidean distance."""

import heapq
import math
from collections.abc import Sequence

import numpy as np

from robomem.records.tracks import TrackPoint

#: The simplified track is this close to every pose, at the pose's own time.
TOLERANCE_M, TOLERANCE_RAD = 0.1, math.radians(5)


def simplified(points: Sequence[TrackPoint], max_points: int) -> list[TrackPoint]:
    """Return few points that keep the tolerances or, if that takes too many, the most telling."""
    start = points[0].time
    values = np.array([((p.time - start).total_seconds(), p.x, p.y, p.yaw) for p in points], float)
    kept = {0, len(points) - 1}
    splits: list[tuple[float, int, int, int]] = []

    def consider(first: int, last: int) -> None:
        if last - first < 2:
            return
        inner = values[first + 1 : last] - values[first]
        chord = values[last] - values[first]
        offsets = inner - inner[:, :1] / chord[0] * chord
        # `fmax` passes over the NaN of a point that has no yaw.
        errors = np.fmax(
            np.hypot(offsets[:, 1], offsets[:, 2]) / TOLERANCE_M,
            np.abs(offsets[:, 3]) / TOLERANCE_RAD,
        )
        if errors[worst := int(errors.argmax())] > 1:
            heapq.heappush(splits, (-errors[worst], first, first + 1 + worst, last))

    consider(0, len(points) - 1)
    while splits and len(kept) < max_points:
        _, first, middle, last = heapq.heappop(splits)
        kept.add(middle)
        consider(first, middle)
        consider(middle, last)
    return [points[index] for index in sorted(kept)]
