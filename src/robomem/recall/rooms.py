"""Lists the places on the map, with their doorways and how much of each has been seen."""

from dataclasses import dataclass
from datetime import datetime, timezone

import numpy as np

from robomem.memory.places.regions import RegionIndex
from robomem.memory.places.stored_maps import own_maps, stored_grid, stored_map
from robomem.recall.coverage import last_seen_s
from robomem.recall.snapshot import Snapshot, cached_per_snapshot
from robomem.records.coverage import TILE_M, tile_at, tile_centres
from robomem.records.geometry import Position
from robomem.records.grid import Grid
from robomem.records.maps import OccupancyMap, Room
from robomem.records.observations import Visit
from robomem.records.region_geometry import area_m2, centre_xy
from robomem.store.privacy_rules import read_rules

#: A place that wins less of its own outline than this is hidden beneath others, and not listed.
_MIN_VISIBLE_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Floor:
    """The free tiles of a map, and the place that each is in."""

    grid: Grid
    tiles: np.ndarray
    #: The tiles' centres, with shape (n, 2).
    xy: np.ndarray
    #: Canonical ids.
    place_ids: list[str]
    #: For each tile, an index into `place_ids`, or -1.
    place_index: np.ndarray
    #: For each place, the member of its merged group that has the most tiles.
    outlined_by: list[str]


def floor(snapshot: Snapshot, map_id: str | None = None) -> Floor | None:
    """Return the floor of a map. By default, it is the map that the robot was last in."""
    return _floor(snapshot, map_id or _current_map_id(snapshot))


def _current_map_id(snapshot: Snapshot) -> str | None:
    ids = [each.map_id for each in own_maps(snapshot.store)]
    if len(ids) < 2:
        return None
    poses = (visit.viewpoint.pose for visit in snapshot.latest(Visit))
    return next((pose.map_id for pose in poses if pose and pose.map_id in ids), None)


@cached_per_snapshot
def _floor(snapshot: Snapshot, map_id: str | None) -> Floor | None:
    store = snapshot.store
    if (grid := stored_grid(store, map_id)) is None:
        return None
    tiles = store.derived(f"tiles {grid.map_id}", [OccupancyMap], lambda: _free_tiles(grid), grid)
    xy = tile_centres(tiles)
    winners, index = RegionIndex(store).places_at(grid.frame, grid.map_id, xy)
    largest: dict[str, str] = {}
    for number in np.argsort(
        -np.bincount(index[index >= 0], minlength=len(winners)), kind="stable"
    ):
        largest.setdefault(snapshot.canonical(winners[number]), winners[number])
    place_ids = list(largest)
    merged = np.array([*(place_ids.index(snapshot.canonical(i)) for i in winners), -1])
    return Floor(grid, tiles, xy, place_ids, merged[index], list(largest.values()))


def _free_tiles(grid: Grid) -> np.ndarray:
    rows, columns = (np.flatnonzero(grid.free.any(axis)) for axis in (1, 0))
    corners = grid.to_world(rows[[0, 0, -1, -1]], columns[[0, -1, 0, -1]])
    low, high = (tile_centres(tile_at(end)) for end in (corners.min(0), corners.max(0)))
    # A map with coarse cells can be kilometres wide, so it is sampled a strip at a time.
    along = np.arange(low[1], high[1] + TILE_M / 2, TILE_M)
    strips = (
        np.column_stack([np.full(len(along), x), along])
        for x in np.arange(low[0], high[0] + TILE_M / 2, TILE_M)
    )
    return np.concatenate([tile_at(strip[grid.is_free(strip)]) for strip in strips])


def rooms(
    snapshot: Snapshot,
    since: datetime | None = None,
    until: datetime | None = None,
    map_id: str | None = None,
) -> list[Room]:
    """Return the places on the map, largest first, with what was seen of them in the window."""
    if (plan := floor(snapshot, map_id)) is None:
        return []
    grid, regions = plan.grid, RegionIndex(snapshot.store).regions()
    seen_s = last_seen_s(snapshot, grid, plan.xy, since, until)
    private_ids, neighbours = read_rules(snapshot.store).place_ids, _neighbours(snapshot, grid)
    found = []
    for number, place_id in enumerate(plan.place_ids):
        is_own, region = plan.place_index == number, regions[plan.outlined_by[number]]
        xy, own_s = plan.xy[is_own], seen_s[is_own]
        free_m2 = len(xy) * TILE_M**2
        is_drawn = not region.is_room and bool(snapshot.entity_index.names(place_id))
        if free_m2 < _MIN_VISIBLE_SHARE * area_m2(region) and not is_drawn:
            continue
        is_seen = ~np.isnan(own_s)
        # Close to the middle, and clear of obstacles if that can be.
        clearance_m = np.minimum(grid.sample(grid.clearance_m, xy, 0.0), 0.6)
        x, y = xy[(np.hypot(*(xy - centre_xy(region)).T) - 5 * clearance_m).argmin()].tolist()
        found.append(
            Room(
                place=snapshot.ref(place_id),
                title=snapshot.display(place_id),
                region=region,
                centre=Position(grid.frame, grid.map_id, x, y, 0.0),
                area_m2=round(free_m2, 2),
                connects_to=tuple(map(snapshot.ref, sorted(neighbours.get(place_id, ())))),
                private=place_id in private_ids,
                seen_share=round(float(is_seen.mean()), 3),
                last_seen=_instant(own_s[is_seen].max()) if is_seen.any() else None,
            )
        )
    return found


def _instant(unix_s: float) -> datetime:
    return datetime.fromtimestamp(unix_s, timezone.utc)


def _neighbours(snapshot: Snapshot, grid: Grid) -> dict[str, set[str]]:
    stored, neighbours = stored_map(snapshot.store, grid.map_id), dict[str, set[str]]()
    for doorway in stored.doorways if stored else ():
        ends = {
            snapshot.canonical(i) for i in doorway.place_ids if i and snapshot.entity_index.get(i)
        }
        for place_id in ends:
            neighbours.setdefault(place_id, set()).update(ends - {place_id})
    return neighbours
