"""Stores an occupancy grid, with the rooms and doorways that its walls make."""

from datetime import datetime

from msgspec.structs import replace

from robomem.memory.places.outlines import floor_plan
from robomem.memory.places.reassignment import with_doorway_places
from robomem.memory.places.room_updates import update_rooms
from robomem.records.errors import BadInput
from robomem.records.grid import Grid
from robomem.records.maps import OccupancyMap, map_record_id
from robomem.store.store import Store


def store_map(store: Store, grid: Grid, time: datetime) -> OccupancyMap:
    """Replace this robot's map with the grid's map id. The same grid again changes nothing."""
    if not grid.free.any():
        raise BadInput("the map has no free cell")
    plan = floor_plan(grid)  # Outside the transaction, as a large map takes seconds.
    record = OccupancyMap.of(grid, store.fresh_id(map_record_id(store.robot, grid.map_id)), time)
    with store.transaction():
        earlier = store.get(record.id, OccupancyMap)
        if earlier is not None and earlier.fingerprint == record.fingerprint:
            record = replace(record, time=earlier.time)
        update_rooms(store, plan.rooms, time)
        record = with_doorway_places(store, replace(record, doorways=tuple(plan.doorways)))
        store.put(record)
    return record
