"""Turns the robot's track into a bounded number of line segments for drawing."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np

from robomem.recall.track import Leg

MAX_SEGMENTS = 10_000
_FINEST_CELL_M = 0.05


class TrackLines(msgspec.Struct, frozen=True):
    frame: str
    map_id: str
    #: Rows of x and y at each end, in metres, and the Unix second when it was first driven.
    segments: list[list[float]]


def track_lines(legs: Sequence[Leg]) -> tuple[TrackLines, ...]:
    by_space = defaultdict(list)
    for leg in legs:
        points = np.array([(point.x, point.y, point.time.timestamp()) for point in leg.points])
        by_space[leg.frame, leg.map_id].append(np.column_stack((points[:-1, :2], points[1:])))
    return tuple(
        TrackLines(*space, _distinct(np.concatenate(rows)).round(3).tolist())
        for space, rows in by_space.items()
    )


def _distinct(segments: np.ndarray) -> np.ndarray:
    """Return the segments, or for too many, those that join different cells for the first time.

    A robot drives the same ways again and again. Dropping the repeats keeps the shape of its track,
    whereas dropping every other point would cut through walls.
    """
    cell_m, kept = _FINEST_CELL_M, segments
    while len(kept) > MAX_SEGMENTS:
        cells = np.round(kept[:, :4] / cell_m)
        first = np.sort(np.unique(cells, axis=0, return_index=True)[1])
        first = first[(cells[first, :2] != cells[first, 2:]).any(axis=1)]
        kept, cell_m = np.column_stack((cells[first] * cell_m, kept[first, 4])), cell_m * 2
    return kept
