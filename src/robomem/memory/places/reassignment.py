"""Updates what refers to a place, after its region was drawn or changed."""

import numpy as np
from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.places.regions import RegionIndex
from robomem.memory.places.stored_maps import own_maps
from robomem.records.episodes import Episode, Evidence
from robomem.records.geometry import Position
from robomem.records.maps import OccupancyMap
from robomem.records.observations import Absence, Observation, Sighting
from robomem.store.store import Store


def own_position(store: Store, record: Observation | Evidence) -> Position | None:
    """Return the point that decides a record's place, if this robot sensed it with a pose."""
    pose = record.viewpoint.pose
    if pose is None or record.origin != store.robot:
        return None
    return getattr(record, "position", None) or pose.position


def move_to_place(store: Store, record: Observation | Evidence, place_id: str | None) -> None:
    store.put(replace(record, place_id=place_id))
    if isinstance(record, Sighting | Absence):
        store.jobs.add(job_kinds.TEXT_INDEX, record.id)
    episode = store.get(getattr(record, "episode_id", None), Episode)
    if episode is not None and episode.keyframe_ids[:1] == (record.id,):
        store.put(replace(episode, place_id=place_id))


def with_doorway_places(store: Store, stored: OccupancyMap) -> OccupancyMap:
    """Return the map with the places that are now on each side of its doorways."""
    sides = np.array([doorway.sides for doorway in stored.doorways]).reshape(-1, 2)
    winners, index = RegionIndex(store).places_at(stored.frame, stored.map_id, sides)
    place_ids = [*winners, None]
    doorways = (
        replace(doorway, place_ids=(place_ids[one], place_ids[other]))
        for doorway, (one, other) in zip(stored.doorways, index.reshape(-1, 2), strict=True)
    )
    return replace(stored, doorways=tuple(doorways))


def reconnect_doorways(store: Store) -> None:
    own = (each for each in own_maps(store) if each.origin == store.robot)
    store.put(*(with_doorway_places(store, each) for each in own))
