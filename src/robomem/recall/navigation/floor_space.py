"""Where a round robot can stand on a grid, what it sees from there, and how far it must drive."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import cv2
import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from robomem.records.entities import Region
from robomem.records.grid import Grid

#: An obstacle up to this wide is a leg or noise, and hides nothing.
_MAX_LEG_M = 0.25
#: A laser sees only the legs of a table. Two legs up to this far apart may have a top between them,
#: which juts out by `_OVERHANG_M`. So may a leg and a wall up to `_MAX_DEPTH_M` apart.
_MAX_SPAN_M, _OVERHANG_M, _MAX_DEPTH_M = 2.1, 0.12, 1.0
#: A robot that is docked, or badly localised, may be this far from any cell that is free for it.
_MAX_SNAP_M = 1.0
#: A patch of floor this small is cut off by legs or noise, and a robot that is in it can leave.
_POCKET_M2 = 0.5
#: The spacing of the nodes between which travel is measured.
_NODE_M = 0.25
#: At most this many lines of sight are traced at once, to limit the RAM used.
_MAX_LINES = 4096


class FloorSpace:
    """Points are arrays of (x, y) in metres. The robot does not enter the `forbidden` regions."""

    def __init__(self, grid: Grid, radius_m: float, forbidden: Sequence[Region] = ()):
        self.grid = grid
        self.radius_m = radius_m
        self._standable = grid.clearance_m >= radius_m
        if forbidden:
            self._standable &= ~region_mask(grid, forbidden, radius_m)
        self._parts = cv2.connectedComponents(self._standable.view(np.uint8), connectivity=4)[1]
        self._find_legs()

    def _find_legs(self) -> None:
        grid = self.grid
        _, labels, stats, centres = cv2.connectedComponentsWithStats((~grid.free).view(np.uint8))
        width_m = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) * grid.resolution_m
        is_small = width_m <= _MAX_LEG_M + 1e-6
        is_small[0] = True  # The free floor.
        # Thickened, so that no line of sight slips between two cells that touch at a corner.
        solid = (~is_small[labels]).view(np.uint8)
        self._opaque = cv2.dilate(solid, np.ones((2, 2), np.uint8)).view(bool)
        legs = np.flatnonzero(is_small)[1:]
        self._legs = grid.to_world(centres[legs, 1], centres[legs, 0])
        self._leg_cells = stats[legs, cv2.CC_STAT_AREA]

    def cells_near(self, xy: np.ndarray, reach_m: float) -> np.ndarray:
        """Return the centres of the cells within reach of a point on which the robot can stand."""
        grid = self.grid
        reach = math.ceil(reach_m / grid.resolution_m) + 1
        row, column = map(int, grid.to_cell(xy))
        top, left = max(row - reach, 0), max(column - reach, 0)
        window = self._standable[top : max(row + reach, 0), left : max(column + reach, 0)]
        rows, columns = np.nonzero(window)
        cells = grid.to_world(rows + top, columns + left)
        return cells[np.linalg.norm(cells - xy, axis=1) <= reach_m]

    def is_standable(self, xy: np.ndarray) -> np.ndarray:
        return self.grid.sample(self._standable, xy, False)

    def snap(self, xy: np.ndarray) -> np.ndarray | None:
        """Return the nearest point to stand on that is not behind a wall, if one is close."""
        cells = self.cells_near(xy, _MAX_SNAP_M)
        cells = cells[np.argsort(np.linalg.norm(cells - xy, axis=1), kind="stable")]
        if len(cells) and (not self.is_standable(xy) or self._is_pocket(xy)):
            cells = cells[self.hidden_m(cells, xy) <= 2 * self.grid.resolution_m]
            cells = cells[np.argsort(self._is_pocket(cells), kind="stable")]
        return cells[0] if len(cells) else None

    def _is_pocket(self, xy: np.ndarray) -> np.ndarray:
        areas_m2 = (
            self._part_cells[self.grid.sample(self._parts, xy, 0)] * self.grid.resolution_m**2
        )
        return areas_m2 < _POCKET_M2

    @cached_property
    def _part_cells(self) -> np.ndarray:
        return np.bincount(self._parts.ravel())

    @cached_property
    def middle(self) -> np.ndarray | None:
        """A point in the largest connected part of the floor."""
        if not self._standable.any():
            return None
        largest = np.bincount(self._parts[self._standable]).argmax()
        cells = np.argwhere(self._parts == largest)
        return self.grid.to_world(*cells[len(cells) // 2])

    def is_reachable(self, xy: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Return which points can be driven to from `start`, on which the robot can stand."""
        return self.grid.sample(self._parts, xy, 0) == self.grid.sample(self._parts, start, -1)

    def is_opaque(self, xy: np.ndarray) -> np.ndarray:
        return self.grid.sample(self._opaque, xy, True)

    def hidden_m(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return how much of each line lies beyond its first obstacle. It is 0 for a clear line."""
        starts, ends = np.broadcast_arrays(starts, ends)
        if len(starts) > _MAX_LINES:
            parts = (
                slice(first, first + _MAX_LINES) for first in range(0, len(starts), _MAX_LINES)
            )
            return np.concatenate([self.hidden_m(starts[part], ends[part]) for part in parts])
        lengths_m = np.linalg.norm(ends - starts, axis=1)
        steps = math.ceil(lengths_m.max(initial=0) / self.grid.resolution_m) + 2
        shares = np.linspace(0, 1, steps, endpoint=False)
        is_blocked = self.is_opaque(starts[:, None] + (ends - starts)[:, None] * shares[:, None])
        return np.where(is_blocked.any(axis=1), (1 - shares[is_blocked.argmax(1)]) * lengths_m, 0)

    def open_side(self, target: np.ndarray, seen_from: np.ndarray, gap_m: float) -> np.ndarray:
        """Return the free point nearest to `target` on the line along which it was seen.

        The grid does not tell furniture from the wall behind it, but that line does. The point
        stays `gap_m` clear of both, which also allows for an error in the target's position.
        """
        length_m = float(np.linalg.norm(seen_from - target))
        back_m = np.arange(gap_m, length_m, self.grid.resolution_m)
        if not len(back_m):
            return seen_from
        points = target + (seen_from - target) * (back_m / length_m)[:, None]
        is_open = ~self.is_opaque(points)
        # The gap must be open too, or the point could be in a hollow of the furniture.
        run = math.ceil(gap_m / self.grid.resolution_m)
        is_clear = np.convolve(is_open, np.ones(run + 1))[: len(points)] > run
        return points[is_clear.argmax()] if is_clear.any() else seen_from

    def overhang_m(self, xy: np.ndarray, *, doubtful: bool = False) -> np.ndarray:
        """Return how far a robot at each point would reach under what may be a table's top.

        With `doubtful`, a single cell also counts as a leg, although it is as often noise.
        """
        layer = self._to_doubtful_span_m if doubtful else self._to_span_m
        return np.maximum(self.radius_m + _OVERHANG_M - self.grid.sample(layer, xy, math.inf), 0)

    @cached_property
    def _to_span_m(self) -> np.ndarray:
        return self._distances_to_spans(self._legs[self._leg_cells > 1])

    @cached_property
    def _to_doubtful_span_m(self) -> np.ndarray:
        return self._distances_to_spans(self._legs)

    def _distances_to_spans(self, legs: np.ndarray) -> np.ndarray:
        grid = self.grid
        if not len(legs):
            return np.broadcast_to(np.float32(math.inf), grid.cells.shape)
        spans = legs[cKDTree(legs).query_pairs(_MAX_SPAN_M, output_type="ndarray")]
        spans = spans[self.hidden_m(spans[:, 0], spans[:, 1]) == 0]
        # The back legs of a table that stands against a wall merge with the wall.
        walls = self._opaque & ~cv2.erode(self._opaque.view(np.uint8), np.ones((3, 3))).view(bool)
        if walls.any():
            faces = grid.to_world(*np.nonzero(walls))
            depths_m, nearest = cKDTree(faces).query(legs)
            to_wall = np.stack([legs, faces[nearest]], axis=1)[depths_m <= _MAX_DEPTH_M]
            spans = np.concatenate([spans, to_wall])
        rows, columns = grid.to_cell(spans)
        lines = list(np.stack([columns, rows], axis=-1).astype(np.int32))
        image = cv2.polylines(np.ones(grid.cells.shape, np.uint8), lines, False, (0,))
        return cv2.distanceTransform(image, cv2.DIST_L2, cv2.DIST_MASK_5) * grid.resolution_m

    @cached_property
    def _lattice(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of each node's square, and the node: the square's roomiest cell."""
        size = max(1, round(_NODE_M / self.grid.resolution_m))
        room = np.where(self._standable, self.grid.clearance_m, np.float32(0))
        room = np.pad(room, [(0, -length % size) for length in room.shape])
        height, width = (length // size for length in room.shape)
        squares = room.reshape(height, size, width, size).swapaxes(1, 2).reshape(height, width, -1)
        rows, columns = np.nonzero(squares.max(axis=2))
        down, across = np.divmod(squares[rows, columns].argmax(axis=1), size)
        nodes = self.grid.to_world(rows * size + down, columns * size + across)
        return np.column_stack((rows, columns)), nodes

    @property
    def nodes(self) -> np.ndarray:
        """Evenly spread points on which the robot can stand."""
        return self._lattice[1]

    @cached_property
    def _graph(self) -> csr_matrix:
        squares, nodes = self._lattice
        index = np.full(squares.max(axis=0) + 3, -1)
        index[tuple((squares + 1).T)] = np.arange(len(nodes))
        side_m = max(1, round(_NODE_M / self.grid.resolution_m)) * self.grid.resolution_m
        edges = []
        for step in ((0, 1), (1, 0), (1, 1), (1, -1)):
            other = index[tuple((squares + 1 + step).T)]
            (one,) = np.nonzero(other >= 0)
            # A line between two points that both have more room than half its length is free.
            room_m = self.grid.sample(self.grid.clearance_m, nodes[[one, other[one]]], 0).sum(0)
            one = one[np.linalg.norm(nodes[one] - nodes[other[one]], axis=1) <= room_m]
            edges.append((np.full(len(one), side_m * math.hypot(*step)), one, other[one]))
        lengths_m, starts, ends = map(np.concatenate, zip(*edges, strict=True))
        return csr_matrix((lengths_m, (starts, ends)), shape=(len(nodes), len(nodes)))

    def travel_m(self, start: np.ndarray) -> np.ndarray:
        """Return the distance to drive to each of `nodes`, which is infinite if there is no way."""
        is_reachable = self.is_reachable(self.nodes, start)
        if not is_reachable.any():
            return np.full(len(self.nodes), math.inf)
        gaps_m = np.where(is_reachable, np.linalg.norm(self.nodes - start, axis=1), math.inf)
        lengths_m = dijkstra(self._graph, directed=False, indices=int(gaps_m.argmin()))
        return np.where(is_reachable, lengths_m + gaps_m.min(), math.inf)


#: A stored grid is the same object until the map changes, so its derived layers are made once.
floor_space = lru_cache(maxsize=3)(FloorSpace)


def region_mask(grid: Grid, regions: Sequence[Region], margin_m: float = 0.0) -> np.ndarray:
    """Return which cells are in any of the regions, or within `margin_m` of one."""
    mask = np.zeros(grid.cells.shape, np.uint8)
    for region in regions:
        rows, columns = grid.to_cell(region.points_xy)
        corners = np.stack([columns, rows], axis=-1).astype(np.int32)
        if len(corners) == 1:
            radius = math.ceil((region.radius_m + margin_m) / grid.resolution_m)
            cv2.circle(mask, corners[0].tolist(), radius, (1,), cv2.FILLED)
        else:
            cv2.fillPoly(mask, [corners], (1,))
            thickness = 2 * math.ceil(margin_m / grid.resolution_m) + 1
            cv2.polylines(mask, [corners], True, (1,), thickness)
    return mask.view(bool)
