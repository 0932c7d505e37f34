"""Which parts of the floor the cameras have seen, and when."""

from __future__ import annotations

import math
import zlib
from datetime import datetime, timedelta, timezone

import numpy as np
from numpy.typing import ArrayLike

from robomem.records.base import Record, Time
from robomem.records.errors import BadInput
from robomem.records.geometry import Intrinsics, Pose
from robomem.records.grid import Grid

#: Coverage is kept in square tiles along the frame's axes, so it outlasts any change of the grid.
TILE_M = 0.25
#: Beyond this distance, small things are no longer detected reliably.
VIEW_RANGE_M = 4.0
#: A tile is in view if the image holds a point above it at one of these heights.
_HEIGHTS_M = (0.0, 0.4, 0.8, 1.2)
_RAY_ANGLES = np.radians(np.arange(360))
_MAX_BYTES = 2**27
_HALF = 2**31


class Coverage(Record, frozen=True, kw_only=True):
    """The tiles that were seen from `time` to `end`, each with the times when it was in view."""

    end: Time
    frame: str
    map_id: str
    #: Compressed rows of (tile, first second, last second), with seconds counted from `time`.
    packed: bytes
    #: The places that the tiles lie in. Forgetting one of them erases the record.
    place_ids: tuple[str, ...] = ()
    #: Whether each tile has only its last look, so that what was seen before `end` is not known.
    is_thinned: bool = False

    def mentions(self) -> tuple[str | None, ...]:
        return self.place_ids

    def looks(self) -> np.ndarray:
        """Return shape (n, 3): a tile, and when it came into view and left it, in Unix seconds."""
        try:
            data = zlib.decompressobj().decompress(self.packed, _MAX_BYTES)
            planes = np.frombuffer(data, np.uint8).reshape(24, -1)
        except (zlib.error, ValueError):
            raise BadInput(f"the record {self.id} is damaged") from None
        rows = planes.T.copy().view("<i8")
        start_s = math.floor(self.time.timestamp())
        return np.column_stack((rows[:, 0].cumsum(), rows[:, 1:] + start_s))

    @classmethod
    def of(
        cls,
        looks: np.ndarray,
        record_id: str,
        frame: str,
        map_id: str,
        place_ids: tuple[str, ...],
        thinned_since: datetime | None = None,
    ) -> Coverage:
        """Return the record for at least one row such as `looks` returns."""
        looks = looks[np.lexsort((looks[:, 1], looks[:, 0]))]
        start_s, end_s = int(looks[:, 1].min()), int(looks[:, 2].max())
        if thinned_since:
            start_s = min(start_s, math.floor(thinned_since.timestamp()))
        rows = np.column_stack((np.diff(looks[:, 0], prepend=0), looks[:, 1:] - start_s))
        # With each byte of a row in a plane of its own, most planes are constant.
        planes = np.ascontiguousarray(rows, "<i8").view(np.uint8).T
        time = datetime.fromtimestamp(start_s, timezone.utc)
        return cls(
            id=record_id,
            time=time,
            end=time + timedelta(seconds=end_s - start_s),
            frame=frame,
            map_id=map_id,
            packed=zlib.compress(planes.tobytes()),
            place_ids=place_ids,
            is_thinned=thinned_since is not None,
        )


def tile_at(xy: ArrayLike) -> np.ndarray:
    """Return the number of the tile under each point."""
    index = np.floor(np.asarray(xy, float) / TILE_M).astype(np.int64)
    return index[..., 0] * (2 * _HALF) + index[..., 1]


def tile_centres(tiles: np.ndarray) -> np.ndarray:
    """Return the centres of tiles, with shape (n, 2)."""
    across, along = np.divmod(tiles + _HALF, 2 * _HALF)
    return (np.stack([across, along - _HALF], axis=-1) + 0.5) * TILE_M


def latest_looks(looks: np.ndarray) -> np.ndarray:
    """Return each tile's latest row, in the order of the tiles."""
    looks = looks[np.lexsort((looks[:, 2], looks[:, 0]))]
    return looks[np.append(np.diff(looks[:, 0]) != 0, True)[: len(looks)]]


def tiles_in_view(
    grid: Grid, camera: Pose, intrinsics: Intrinsics, width: int, height: int
) -> np.ndarray:
    """Return the free tiles that an image shows: in its frustum, in range, and behind no wall."""
    reach = math.ceil(VIEW_RANGE_M / TILE_M)
    steps = np.arange(-reach, reach + 1) * TILE_M
    eye = np.array(camera.xyz[:2])
    tiles = tile_at(tile_centres(tile_at(eye)) + np.stack(np.meshgrid(steps, steps), -1)).ravel()
    offsets = tile_centres(tiles) - eye
    axes, is_framed = camera.matrix[:3, :3], np.zeros(len(tiles), bool)
    for height_m in _HEIGHTS_M:
        x, y, z = (offsets @ axes[:2] + (height_m - camera.xyz[2]) * axes[2]).T
        u, v = intrinsics.fx * x + intrinsics.cx * z, intrinsics.fy * y + intrinsics.cy * z
        is_framed |= (z > 0) & (u >= 0) & (u <= width * z) & (v >= 0) & (v <= height * z)
    tiles, offsets = tiles[is_framed], offsets[is_framed]
    degrees = np.round(np.degrees(np.arctan2(offsets[:, 1], offsets[:, 0]))).astype(int) % 360
    rays, ray_of = np.unique(degrees, return_inverse=True)
    free_m = grid.cast_rays(eye, _RAY_ANGLES[rays], VIEW_RANGE_M)
    return tiles[(np.hypot(*offsets.T) < free_m[ray_of]) & grid.is_free(offsets + eye)]
