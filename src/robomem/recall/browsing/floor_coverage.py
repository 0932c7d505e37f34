"""The part of a map's floor that a camera has seen, in a form for drawing."""

import msgspec
import numpy as np

from robomem.recall import coverage, rooms
from robomem.recall.snapshot import Snapshot
from robomem.records.coverage import TILE_M


class FloorCoverage(msgspec.Struct, frozen=True):
    tile_m: float
    #: Rows of seen tiles: the x and y of the lower left corner, and the length along x, in metres.
    strips: list[list[float]]
    #: By place id, the share of its free floor that was seen.
    seen_shares: dict[str, float]


def floor_coverage(snapshot: Snapshot, map_id: str) -> FloorCoverage:
    if (floor := rooms.floor(snapshot, map_id)) is None:
        return FloorCoverage(TILE_M, [], {})
    is_seen = ~np.isnan(coverage.last_seen_s(snapshot, floor.grid, floor.xy))
    shares = {room.place.id: room.seen_share for room in rooms.rooms(snapshot, map_id=map_id)}
    return FloorCoverage(TILE_M, _strips(floor.xy[is_seen]), shares)


def _strips(centres: np.ndarray) -> list[list[float]]:
    if not len(centres):
        return []
    tiles = np.floor(centres / TILE_M)
    tiles = tiles[np.lexsort((tiles[:, 0], tiles[:, 1]))]
    starts = np.flatnonzero(np.append(True, (np.diff(tiles, axis=0) != (1, 0)).any(axis=1)))
    return (np.column_stack((tiles[starts], np.diff(starts, append=len(tiles)))) * TILE_M).tolist()
