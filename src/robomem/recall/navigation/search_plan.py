"""Orders the poses of a search, so that the thing is found over a short way."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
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
#: Only this many views are put in their best order, since each one more doubles the time.
_HORIZON = 8
_BATCH, _MAX_BATCHES = 96, 5


class View(NamedTuple):
    xy: np.ndarray
    yaw: float
    probability: float
    #: From the view before.
    distance_m: float
    #: The index of the point that is the best reason to look.
    point: int


class _Choice(NamedTuple):
    stand: int
    yaw: float
    gain: float
    point: int


class SearchPlanner:
    """Picks views greedily, and then puts the first few into their best order."""

    def __init__(self, terrain: Terrain, points: Points, unnoticed: np.ndarray, range_m: float):
        self._terrain = terrain
        self._points = points
        self._range_m = range_m
        #: The probability that the thing is at each point and has been overlooked so far.
        self._left = points.prior * unnoticed
        self._tree = cKDTree(points.xy if terrain.knows_walls else points.sides)
        self._looks: list[tuple[np.ndarray, float]] = []

    def miss(self, xy: np.ndarray, yaw: float, weight: float = 1.0) -> float:
        """Allow for a look that did not find the thing, and return the probability it ruled out.

        `weight` is how far the look still holds.
        """
        _, points, chances, bearings = self._in_sight(xy[None])
        ruled_out = self._left[points] * weight * chances * _in_frame(bearings - yaw)
        self._left[points] -= ruled_out
        if weight > 0.9:
            self._looks.append((xy, yaw))
        return float(ruled_out.sum())

    def views(self, start: np.ndarray, count: int, check: Callable[[], None]) -> list[View]:
        """Return up to `count` views, in the order in which to take them. Call it only once."""
        terrain, before = self._terrain, self._left.copy()
        pairs = cKDTree(terrain.stands).sparse_distance_matrix(
            self._tree, self._range_m, output_type="ndarray"
        )
        chosen: list[_Choice] = []
        travel_m = [terrain.travel_m(start)]
        while len(chosen) < max(count, _HORIZON) and (best := self._best(travel_m[-1], pairs)):
            check()
            chosen.append(best)
            self.miss(terrain.stands[best.stand], best.yaw)
            travel_m.append(terrain.travel_m(terrain.stands[best.stand]))
        # Row 0 is from the start, and row n + 1 from the choice n.
        between_m = np.array([each[[choice.stand for choice in chosen]] for each in travel_m])
        gains = [choice.gain for choice in chosen[:_HORIZON]]
        order = _best_order(between_m + _LOOK_COST_M, gains, float(before.sum()))
        order += range(len(order), len(chosen))
        self._left, total, views = before, before.sum() + 1 - self._points.prior.sum(), []
        for last, index in pairwise([-1, *order[:count]]):
            stand, yaw, _, point = chosen[index]
            probability = self.miss(terrain.stands[stand], yaw) / float(total)
            views.append(
                View(
                    terrain.stands[stand],
                    yaw,
                    probability,
                    float(between_m[last + 1, index]),
                    point,
                )
            )
        return views

    def _best(self, travel_m: np.ndarray, pairs: np.ndarray) -> _Choice | None:
        """Return the view with the most probability for the way to it, if any is worth a look."""
        terrain = self._terrain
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
                best = _Choice(
                    int(batch[row]),
                    _centred(float(_YAWS[column]), bearings[seen], shares[seen, column]),
                    float(gains[row, column]),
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


def _best_order(costs: np.ndarray, gains: Sequence[float], total: float) -> list[int]:
    """Return the order with the least expected cost, by dynamic programming over the subsets.

    A step is paid for only if no earlier view has found the thing. `costs[n + 1, m]` is from the
    view n to m, and `costs[0]` is from the start.
    """
    table = costs.tolist()
    routes: dict[tuple[int, int], tuple[float, float, list[int]]] = {(0, -1): (0.0, total, [])}
    for _ in gains:
        shorter, routes = routes, {}
        for (taken, last), (cost, left, order) in shorter.items():
            for index, gain in enumerate(gains):
                key, more = (taken | 1 << index, index), cost + left * table[last + 1][index]
                if key[0] != taken and (key not in routes or more < routes[key][0]):
                    routes[key] = more, left - gain, [*order, index]
    return min(routes.values())[2]


def _off(angles: np.ndarray) -> np.ndarray:
    return np.abs((angles + math.pi) % math.tau - math.pi)


def _in_frame(angles: np.ndarray) -> np.ndarray:
    return np.interp(_off(angles), *_BY_ANGLE)


def _centred(yaw: float, bearings: np.ndarray, shares: np.ndarray) -> float:
    """Turn from `yaw` towards the middle of what is in view, by at most half a step."""
    turn = np.angle((shares * np.exp(1j * (bearings - yaw))).sum())
    limit = math.pi / len(_YAWS)
    return math.remainder(yaw + float(np.clip(turn, -limit, limit)), math.tau)
