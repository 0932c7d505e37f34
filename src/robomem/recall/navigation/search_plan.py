"""Orders the poses of a search, so that the thing is found over a short way."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from robomem.recall.navigation.search_belief import Points
from robomem.recall.navigation.terrain import Terrain

#: The probability that a good look finds a thing that is there.
_NOTICED = 0.85
#: That probability by distance, as a share of the search range, and by the angle off the heading in
#: radians. A camera misses what is just below it, and most cover at least 60 degrees.
_BY_DISTANCE = (0.15, 0.35, 0.8, 1.0), (0.0, 1.0, 1.0, 0.5)
_BY_ANGLE = (0.35, 0.6), (1.0, 0.0)
#: With no map the robot cannot go closer, so a thing that it once saw from afar stays this visible.
_MIN_FROM_AFAR = 0.6
_YAWS = np.linspace(-math.pi, math.pi, 24, endpoint=False)
#: Stopping to look costs as much as driving this far.
_LOOK_COST_M = 2.0
#: A look from this near an earlier one, in metres and radians, would show the same.
_SAME_M, _SAME_RAD = 0.45, 0.4
#: A view is spent once less than this share of its first probability is left.
_SPENT = 0.03
_BATCH, _MAX_BATCHES = 96, 5


class View(NamedTuple):
    xy: np.ndarray
    yaw: float
    probability: float
    #: From the view before.
    distance_m: float
    #: The index of the point that is the best reason to look.
    point: int


class SearchPlanner:
    """Takes next the view with the most probability for the way to it."""

    def __init__(self, terrain: Terrain, points: Points, unnoticed: np.ndarray, range_m: float):
        self._terrain = terrain
        self._points = points
        self._range_m = range_m
        #: The probability that the thing is at each point and has been overlooked so far.
        self._left = points.prior * unnoticed
        self._tree = cKDTree(points.xy if terrain.knows_walls else points.sides)
        self._looks: list[tuple[np.ndarray, float]] = []

    def miss(self, xy: np.ndarray, yaw: float, weight: float = 1.0) -> None:
        """Allow for a look that did not find the thing. `weight` is how far that still holds."""
        _, points, chances, bearings = self._in_sight(xy[None])
        self._left[points] *= 1 - weight * chances * _in_frame(bearings - yaw)
        if weight > 0.9:
            self._looks.append((xy, yaw))

    def views(self, start: np.ndarray, check: Callable[[], None]) -> Iterator[View]:
        """Yield the views in the order in which to take them, while any is worth it."""
        total = self._left.sum() + 1 - self._points.prior.sum()
        pairs = cKDTree(self._terrain.stands).sparse_distance_matrix(
            self._tree, self._range_m, output_type="ndarray"
        )
        while True:
            check()
            if (view := self._best_view(start, pairs)) is None:
                return
            yield view._replace(probability=view.probability / total)
            self.miss(view.xy, view.yaw)
            start = view.xy

    def _best_view(self, start: np.ndarray, pairs: np.ndarray) -> View | None:
        terrain = self._terrain
        travel_m = terrain.travel_m(start)
        rates = terrain.worth / (travel_m + _LOOK_COST_M)
        # All that is in range, whatever the walls and the heading, bounds what a stand can gain.
        live = np.where(self._left > _SPENT * self._points.prior, self._left, 0)
        bounds = _NOTICED * rates * np.bincount(pairs["i"], live[pairs["j"]], len(rates))
        order = np.argsort(-bounds, kind="stable")[: np.count_nonzero(bounds)]
        best, best_score = None, 0.0
        for number, first in enumerate(range(0, len(order), _BATCH)):
            batch = order[first : first + _BATCH]
            if best and (bounds[batch[0]] <= best_score or number >= _MAX_BATCHES):
                break
            stands = terrain.stands[batch]
            rows, points, chances, bearings = self._in_sight(stands)
            shares = (live[points] * chances)[:, None] * _in_frame(bearings[:, None] - _YAWS)
            gains = np.column_stack([np.bincount(rows, each, len(batch)) for each in shares.T])
            for xy, yaw in self._looks:
                is_near = np.linalg.norm(stands - xy, axis=1) <= _SAME_M
                gains[np.ix_(is_near, _off(_YAWS - yaw) <= _SAME_RAD)] = 0
            scores = gains * rates[batch, None]
            row, column = np.unravel_index(scores.argmax(), scores.shape)
            if scores[row, column] > best_score:
                best_score, seen = scores[row, column], rows == row
                best = View(
                    stands[row],
                    _centred(_YAWS[column], bearings[seen], shares[seen, column]),
                    float(gains[row, column]),
                    float(travel_m[batch[row]]),
                    self._main_point(points[seen], shares[seen, column]),
                )
        return best

    def _main_point(self, points: np.ndarray, shares: np.ndarray) -> int:
        """Return the likeliest point of the clue that has the most probability in the view."""
        clues = self._points.clue_index[points]
        return int(points[np.argmax(shares * (clues == np.bincount(clues, shares).argmax()))])

    def _in_sight(self, stands: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the pairs of a stand and a point in sight, with the chance and the bearing."""
        pairs = cKDTree(stands).sparse_distance_matrix(
            self._tree, self._range_m, output_type="ndarray"
        )
        pairs = pairs[self._terrain.sees(stands[pairs["i"]], self._points.sides[pairs["j"]])]
        rows, points = pairs["i"], pairs["j"]
        dx, dy = (self._points.xy[points] - stands[rows]).T
        chances = np.interp(np.hypot(dx, dy) / self._range_m, *_BY_DISTANCE)
        if not self._terrain.knows_walls:
            chances = np.maximum(chances, _MIN_FROM_AFAR)
        return rows, points, _NOTICED * chances, np.arctan2(dy, dx)


def _off(angles: np.ndarray) -> np.ndarray:
    return np.abs((angles + math.pi) % math.tau - math.pi)


def _in_frame(angles: np.ndarray) -> np.ndarray:
    return np.interp(_off(angles), *_BY_ANGLE)


def _centred(yaw: float, bearings: np.ndarray, shares: np.ndarray) -> float:
    """Turn from `yaw` towards the middle of what is in view, by at most half a step."""
    turn = np.angle((shares * np.exp(1j * (bearings - yaw))).sum())
    limit = math.pi / len(_YAWS)
    return math.remainder(yaw + float(np.clip(turn, -limit, limit)), math.tau)
