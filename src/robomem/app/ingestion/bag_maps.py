"""Stores the map that a bag holds."""

from robomem.memory.places.stored_maps import stored_map
from robomem.records.episodes import Recording
from robomem.sources.bags.source import Bag
from robomem.sources.media_source import MediaSource
from robomem.store.store import Store


def store_bag_map(store: Store, source: MediaSource, recording: Recording) -> list[str]:
    """Store a bag's last map, unless the memory has a later one, and return warnings."""
    if not isinstance(source, Bag) or (grid := source.grid()) is None:
        return []
    known = stored_map(store, grid.map_id)
    if known is not None and known.fingerprint == grid.fingerprint:
        return []
    if known is not None and known.time > recording.time:
        return ["left out its map, as the memory has a later one with the same map id"]
    from robomem.memory.places.map_writer import store_map

    store_map(store, grid, recording.time)
    return []
