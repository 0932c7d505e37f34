"""Shortest paths on an occupancy grid that keep clear of obstacles, as Nav2's NavFn plans them."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from robomem.records.grid import Grid
from robomem_sim.floor_plans import Xy

#: Out to the wheels of robot.sdf.
ROBOT_RADIUS_M = 0.24
#: A cell costs up to `_INFLATION_COST` times more within `_INFLATION_M` of an obstacle.
_INFLATION_M, _INFLATION_COST = 0.65, 6.0
#: A goal that is too near an obstacle is moved by up to this much.
_GOAL_TOLERANCE_M = 0.25


class PathPlanner:
    def __init__(self, grid: Grid, keepout: Grid):
        """Both grids must have the same cells."""
        blocked = ~grid.free
        neighbours = ndimage.convolve(blocked.astype(int), np.ones((3, 3), int))
        blocked = (blocked & (neighbours > 1)) | ~keepout.free  # A lone cell is noise.
        clearance_m = ndimage.distance_transform_edt(~blocked) * grid.resolution_m
        free = clearance_m >= ROBOT_RADIUS_M + grid.resolution_m
        nearness = np.clip((_INFLATION_M - clearance_m) / (_INFLATION_M - ROBOT_RADIUS_M), 0, 1)
        cost = 1 + _INFLATION_COST * nearness[free] ** 2

        rows, columns = np.nonzero(free)
        self._points = grid.to_world(rows, columns)
        self._resolution_m = grid.resolution_m
        numbers = np.full(np.add(free.shape, 2), -1)
        numbers[rows + 1, columns + 1] = np.arange(len(rows))
        self._graph = sparse.csr_matrix((len(rows), len(rows)))
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            ends = numbers[rows + 1 + down, columns + 1 + right]
            starts, ends = np.flatnonzero(ends >= 0), ends[ends >= 0]
            weights = np.hypot(down, right) * (cost[starts] + cost[ends])
            self._graph += sparse.csr_matrix((weights, (starts, ends)), self._graph.shape)

    def plan(self, start: Xy, goal: Xy) -> np.ndarray | None:
        """Return the points of a path, with shape (n, 2), or None if the goal is out of reach."""
        if not len(self._points):
            return None
        first = int(np.linalg.norm(self._points - start, axis=1).argmin())
        costs, before = dijkstra(self._graph, False, first, return_predecessors=True)
        off_m = np.where(np.isfinite(costs), np.linalg.norm(self._points - goal, axis=1), np.inf)
        cells = [int(off_m.argmin())]
        if not off_m[cells[0]] <= _GOAL_TOLERANCE_M:
            return None
        while cells[-1] != first:
            cells.append(before[cells[-1]])
        path = self._points[cells[::-1]]
        if off_m[cells[0]] < self._resolution_m:
            path[-1] = goal
        return path


def length_m(path: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(path[:, :2], axis=0), axis=1).sum())
