"""An occupancy grid as an array: what is at a point, and what can be seen from it."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from robomem.records.errors import BadInput
from robomem.records.geometry import DEFAULT_MAP_ID, Pose, Position

#: The values of `Grid.cells`, as in `nav_msgs/OccupancyGrid`.
FREE, OCCUPIED, UNKNOWN = 0, 100, -1
#: The largest map, which is 250 m square at 5 cm.
MAX_CELLS = 25_000_000
#: The finest and the coarsest cells, in metres.
MIN_RESOLUTION_M, MAX_RESOLUTION_M = 0.005, 1.0
#: Occupancy in percent, with the default thresholds of Nav2's map saver.
_MAX_FREE, _MIN_OCCUPIED = 25, 65
_MAX_ORIGIN_M = 1e7


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_CELLS:
        raise BadInput(f"a map may have 1 to {MAX_CELLS:,} cells, and this has {width} x {height}")


@dataclass(frozen=True, eq=False)
class Grid:
    """A map of the floor. Points are (x, y) in metres, singly or in arrays of shape (..., 2)."""

    #: Shape (rows, columns), int8: `FREE`, `OCCUPIED` or `UNKNOWN`. Row 0 is at the origin.
    cells: np.ndarray
    resolution_m: float
    #: The outer corner of cell (0, 0), and the direction in which the columns count, in radians.
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    frame: str = "map"
    map_id: str = DEFAULT_MAP_ID

    @classmethod
    def from_occupancy(
        cls,
        percent: np.ndarray,
        resolution_m: float,
        origin: tuple[float, float, float],
        frame: str = "map",
        map_id: str = DEFAULT_MAP_ID,
    ) -> Grid:
        """Return a checked grid for occupancies from 0 to 100, with -1 for unknown."""
        check_size(*percent.shape[::-1])
        # Rounded, since a message has the resolution in single precision and a file has not.
        resolution_m = round(float(resolution_m), 6)
        if not MIN_RESOLUTION_M <= resolution_m <= MAX_RESOLUTION_M:
            raise BadInput(
                f"a map's resolution must be {MIN_RESOLUTION_M} to {MAX_RESOLUTION_M} metres"
                f" a cell, not {resolution_m}"
            )
        if not all(abs(value) < _MAX_ORIGIN_M for value in origin):
            raise BadInput(f"a map's origin must be three finite numbers, not {list(origin)}")
        cells = np.full(percent.shape, UNKNOWN, np.int8)
        cells[(percent >= 0) & (percent <= _MAX_FREE)] = FREE
        cells[percent >= _MIN_OCCUPIED] = OCCUPIED
        turned = origin[0], origin[1], math.remainder(origin[2], math.tau)
        x, y, yaw = (round(float(value), 5) + 0.0 for value in turned)
        return cls(cells, resolution_m, (x, y, yaw), frame, map_id)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the cells and of where they lie. It leaves out the frame and the map id."""
        layout = repr((self.cells.shape, self.resolution_m, self.origin)).encode()
        return hashlib.sha256(layout + self.cells.tobytes()).hexdigest()[:20]

    @cached_property
    def free(self) -> np.ndarray:
        return self.cells == FREE

    @cached_property
    def clearance_m(self) -> np.ndarray:
        """For each cell, the distance from its centre to the nearest cell that is not free."""
        import cv2  # slow to import

        padded = np.pad(self.free, 1).astype(np.uint8)
        to_centre = cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
        return np.maximum(to_centre - 0.5, 0) * self.resolution_m

    @cached_property
    def _axes(self) -> np.ndarray:
        cos, sin = math.cos(self.origin[2]), math.sin(self.origin[2])
        return np.array([[cos, -sin], [sin, cos]])

    def holds(self, located: Position | Pose) -> bool:
        """Return whether a position or pose is in this grid's frame and map."""
        return (located.frame, located.map_id) == (self.frame, self.map_id)

    def to_cell(self, xy: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and the columns of points. They may lie outside the grid."""
        local = (np.asarray(xy, float) - self.origin[:2]) @ self._axes / self.resolution_m
        index = np.floor(local).astype(np.int64)
        return index[..., 1], index[..., 0]

    def to_world(self, rows: ArrayLike, columns: ArrayLike) -> np.ndarray:
        """Return the centres of cells, with shape (..., 2)."""
        local = (np.stack([columns, rows], axis=-1) + 0.5) * self.resolution_m
        return local @ self._axes.T + self.origin[:2]

    def sample(self, layer: np.ndarray, xy: ArrayLike, outside: float) -> np.ndarray:
        """Return the values at points of an array that has the grid's shape."""
        rows, columns = self.to_cell(xy)
        height, width = self.cells.shape
        is_inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        values = layer[np.where(is_inside, rows, 0), np.where(is_inside, columns, 0)]
        return np.where(is_inside, values, np.asarray(outside, layer.dtype))

    def state_at(self, xy: ArrayLike) -> np.ndarray:
        return self.sample(self.cells, xy, UNKNOWN)

    def is_free(self, xy: ArrayLike, radius_m: float = 0.0) -> np.ndarray:
        """Return whether a disc around each point is free, to within a cell."""
        if radius_m <= 0:
            return self.state_at(xy) == FREE
        return self.sample(self.clearance_m, xy, 0.0) >= radius_m

    def cast_rays(self, xy: ArrayLike, angles: ArrayLike, range_m: float) -> np.ndarray:
        """Return how far each ray from one point runs through free cells, up to `range_m`."""
        steps_m = np.append(np.arange(0, range_m, self.resolution_m / 2), range_m)
        directions = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        points = np.asarray(xy, float) + directions[..., None, :] * steps_m[:, None]
        rows, columns = self.to_cell(points)
        height, width = self.cells.shape
        rows, columns = np.clip(rows, -1, height) + 1, np.clip(columns, -1, width) + 1
        is_open = self._free_with_border[rows, columns]
        # A diagonal step between two cells that are not free would slip through a thin wall.
        is_open[..., 1:] &= (
            self._free_with_border[rows[..., 1:], columns[..., :-1]]
            | self._free_with_border[rows[..., :-1], columns[..., 1:]]
        )
        return np.where(is_open.all(axis=-1), range_m, steps_m[is_open.argmin(axis=-1)])

    @cached_property
    def _free_with_border(self) -> np.ndarray:
        return np.pad(self.free, 1)

    def is_in_sight(self, start: ArrayLike, end: ArrayLike, margin_m: float = 0.0) -> bool:
        """Return whether the line between two points is free, but for `margin_m` at its end."""
        dx, dy = np.subtract(end, start)
        length_m = max(math.hypot(dx, dy) - margin_m, 0.0)
        return bool(self.cast_rays(start, math.atan2(dy, dx), length_m) >= length_m)
