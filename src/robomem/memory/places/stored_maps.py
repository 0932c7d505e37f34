"""Reads the stored occupancy maps, and says which robots are known to share one."""

from collections.abc import Callable
from functools import cache, partial

from robomem.records.geometry import DEFAULT_MAP_ID
from robomem.records.grid import Grid
from robomem.records.maps import OccupancyMap
from robomem.store.peers import known_peers
from robomem.store.reader import StoreReader


def _all_maps(store: StoreReader) -> list[OccupancyMap]:
    return store.derived("maps", [OccupancyMap], lambda: store.select(OccupancyMap))


def is_peer(store: StoreReader, robot: str) -> bool:
    """Return whether this is another robot of the fleet, and not the maker of an import."""
    return robot != store.robot and robot in known_peers(store)


def own_maps(store: StoreReader) -> list[OccupancyMap]:
    """Return this robot's map for each map id, the one that changed last at the end."""
    maps = [each for each in _all_maps(store) if not is_peer(store, each.origin)]
    # An imported map is used only until this robot has one of its own with that id.
    by_id = {each.map_id: each for each in sorted(maps, key=lambda m: m.origin == store.robot)}
    return sorted(by_id.values(), key=lambda each: each.time)


def stored_map(store: StoreReader, map_id: str | None = None) -> OccupancyMap | None:
    """Return this robot's map with this id, or else with None the one that changed last."""
    return next((m for m in reversed(own_maps(store)) if map_id in (None, m.map_id)), None)


def stored_grid(store: StoreReader, map_id: str | None = None) -> Grid | None:
    """Return the grid of `stored_map`. It is the same object until the map changes."""
    if (found := stored_map(store, map_id)) is None:
        return None
    return store.derived(f"grid {found.map_id}", [OccupancyMap], found.grid, found.fingerprint)


def local_map_id(store: StoreReader, robot: str, map_id: str) -> str:
    """Return this robot's id for the map that `robot` calls `map_id`.

    Two robots' maps are the same if users gave them one id, or if their grids are equal. The
    default id proves nothing, so another robot's becomes "default@ROBOT".
    """
    if not is_peer(store, robot):
        return map_id
    ours = own_maps(store)
    theirs = {m.fingerprint for m in _all_maps(store) if (m.origin, m.map_id) == (robot, map_id)}
    if equal := [each.map_id for each in ours if each.fingerprint in theirs]:
        return map_id if map_id in equal else equal[-1]
    return f"{map_id}@{robot}" if map_id == DEFAULT_MAP_ID else map_id


def map_id_translator(store: StoreReader) -> Callable[[str, str], str]:
    """Return `local_map_id` with a cache, for use within one read."""
    return cache(partial(local_map_id, store))
