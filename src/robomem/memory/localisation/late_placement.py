"""Gives positions to the records that were stored without one while localisation was poor."""

from msgspec.structs import replace

from robomem.memory.indexing import Indexer
from robomem.memory.localisation.held_percepts import Recovery, recovered
from robomem.memory.localisation.reanchoring import is_same_spot, merge_coincident
from robomem.memory.objects.known_objects import KnownObjects
from robomem.memory.places.regions import RegionIndex
from robomem.records.episodes import Evidence
from robomem.records.observations import Sighting
from robomem.records.times import from_ns
from robomem.store.store import Store

#: How many of an object's sightings are searched for its last known position.
_RECENT_SIGHTINGS = 50


def place_late(store: Store, indexer: Indexer, recovery: Recovery) -> None:
    """Place the sightings and keyframes of a poor spell. Open sightings must be stored first."""
    since, regions, placed = from_ns(recovery.since_ns), RegionIndex(store), set()
    for record in store.select(Sighting, Evidence, since=since):
        assert isinstance(record, Sighting | Evidence)
        viewpoint = recovered(record.viewpoint, recovery.odom_to_map)
        if viewpoint is record.viewpoint or record.time < since or record.origin != store.robot:
            continue
        record = replace(record, viewpoint=viewpoint)
        if isinstance(record, Sighting) and record.camera_xyz and viewpoint.camera:
            position = viewpoint.camera.to_frame(record.camera_xyz)
            place_id = regions.place_containing(position) or record.place_id
            indexer.save(_reconciled(store, replace(record, position=position, place_id=place_id)))
            placed.add(record.id)
        else:
            store.put(record)
    # An object that was not recognised by its looks alone has become a second one.
    objects = KnownObjects(store).present()
    late = [known for known in objects if known.last.id in placed]
    if late:
        merge_coincident(store, late, objects, max(known.last.end for known in late))


def _reconciled(store: Store, sighting: Sighting) -> Sighting:
    """Compare an object's sighting, which was identified by looks alone, with known positions."""
    entity = store.entity_index.get(sighting.entity_id)
    if entity is None or entity.kind != "object":
        return sighting
    before = _last_placed(store, entity.id, sighting)
    if before is None or is_same_spot(before, sighting):
        return sighting
    for other in store.entity_index.entities("object"):
        there = _last_placed(store, other.id, sighting) if other.label == entity.label else None
        if there and is_same_spot(there, sighting):
            return replace(sighting, entity_id=there.entity_id)
    return replace(sighting, moved_from=before.id)


def _last_placed(store: Store, entity_id: str, sighting: Sighting) -> Sighting | None:
    """Return the entity's last sighting before this one that has a position in the same map."""
    index, here = store.entity_index, sighting.position
    members = index.members(index.canonical(entity_id))
    for earlier in store.select(
        Sighting, about=members, until=sighting.time, newest_first=True, limit=_RECENT_SIGHTINGS
    ):
        there = earlier.position if earlier.id != sighting.id else None
        if here and there and here.distance_m(there) is not None:
            return earlier
    return None
