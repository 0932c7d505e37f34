"""Updates what refers to a place, after its region was drawn or changed."""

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
    regions, doorways = RegionIndex(store), []
    for doorway in stored.doorways:
        one, other = (
            regions.place_containing(Position(stored.frame, stored.map_id, x, y, 0.0))
            for x, y in doorway.sides
        )
        doorways.append(replace(doorway, place_ids=(one, other)))
    return replace(stored, doorways=tuple(doorways))


def reconnect_doorways(store: Store) -> None:
    own = (each for each in own_maps(store) if each.origin == store.robot)
    store.put(*(with_doorway_places(store, each) for each in own))
