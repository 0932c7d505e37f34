"""The stored occupancy map, and what reads say about its rooms."""

from __future__ import annotations

import zlib
from datetime import datetime

import msgspec
import numpy as np

from robomem.records.answers import EntityRef
from robomem.records.base import Record
from robomem.records.entities import Region
from robomem.records.errors import BadInput
from robomem.records.geometry import Position, Xy
from robomem.records.grid import Grid, check_size
from robomem.records.ids import make_id


class Doorway(msgspec.Struct, frozen=True):
    """An opening between two rooms."""

    #: Its two ends, at the walls.
    ends: tuple[Xy, Xy]
    #: A point on the floor on each side of it.
    sides: tuple[Xy, Xy]
    #: The places that contain those points. A drawn place stands in for the room beneath it.
    place_ids: tuple[str | None, str | None] = (None, None)

    @property
    def centre(self) -> Xy:
        (x0, y0), (x1, y1) = self.ends
        return (x0 + x1) / 2, (y0 + y1) / 2


class OccupancyMap(Record, frozen=True, kw_only=True):
    """One robot's latest grid for one map id. Like a drawn place, it holds at all times.

    `time` is when it last changed.
    """

    frame: str
    map_id: str
    resolution_m: float
    origin_xy_yaw: tuple[float, float, float]
    width: int
    height: int
    #: `Grid.cells`, compressed with zlib.
    cells: bytes
    fingerprint: str
    doorways: tuple[Doorway, ...] = ()

    @property
    def place_ids(self) -> list[str]:
        """The places at its doorways. Not in `mentions`, or erasing one would erase the map."""
        return sorted({i for doorway in self.doorways for i in doorway.place_ids if i})

    @classmethod
    def of(cls, grid: Grid, record_id: str, time: datetime) -> OccupancyMap:
        return cls(
            id=record_id,
            time=time,
            frame=grid.frame,
            map_id=grid.map_id,
            resolution_m=grid.resolution_m,
            origin_xy_yaw=grid.origin,
            width=grid.cells.shape[1],
            height=grid.cells.shape[0],
            cells=zlib.compress(grid.cells.tobytes()),
            fingerprint=grid.fingerprint,
        )

    def grid(self) -> Grid:
        check_size(self.width, self.height)
        try:
            data = zlib.decompressobj().decompress(self.cells, self.width * self.height)
            cells = np.frombuffer(data, np.int8).reshape(self.height, self.width)
        except (zlib.error, ValueError):
            raise BadInput(f"the stored map {self.map_id!r} is damaged; load it again") from None
        return Grid(cells, self.resolution_m, self.origin_xy_yaw, self.frame, self.map_id)


def map_record_id(robot: str, map_id: str) -> str:
    return make_id("map", robot, map_id)


class Room(msgspec.Struct, frozen=True, kw_only=True):
    """A place on the map: a room that was found from the walls, or a place that was drawn.

    Attributes:
        place: The place's id and name.
        title: Its name, or else a description such as "place 3fa9".
        region: Its outline.
        centre: A free point well inside it.
        area_m2: Its free floor, in square metres.
        connects_to: The places that its doorways lead to.
        private: Whether nothing is recorded there.
        seen_share: The share of its free floor that a camera has seen, from 0 to 1.
        last_seen: When a camera last saw any of it.
    """

    place: EntityRef
    title: str
    region: Region
    centre: Position
    area_m2: float
    connects_to: tuple[EntityRef, ...] = ()
    private: bool = False
    seen_share: float = 0.0
    last_seen: datetime | None = None


class MapSummary(msgspec.Struct, frozen=True, kw_only=True):
    """The result of `Memory.load_map`.

    Attributes:
        map_id: The id under which the map is stored.
        width_m, height_m: Its size.
        rooms: The rooms that were found in it.
        doorways: How many doorways join them.
    """

    map_id: str
    width_m: float
    height_m: float
    rooms: tuple[EntityRef, ...]
    doorways: int
