"""Defines the places that a user draws on the map, and marks places as private."""

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.merge_links import link
from robomem.memory.naming import checked_name, give_name, new_entity
from robomem.memory.places.regions import RegionIndex
from robomem.records.entities import Entity, Region
from robomem.records.episodes import Episode, Evidence
from robomem.records.errors import BadInput
from robomem.records.observations import OBSERVATION_TYPES, Absence, Observation, Sighting
from robomem.records.times import now
from robomem.store.entity_index import name_key
from robomem.store.peers import belongs_to_a_peer
from robomem.store.store import Store


def define_place(
    store: Store, name: str, region: Region | None, private: bool | None = None
) -> str:
    """Add a place, or redraw the one with this name, and return its id."""
    name, time = checked_name(name), now()
    with store.transaction():
        entity_index = store.entity_index
        known = [
            p
            for p in entity_index.named(name, "place")
            if entity_index.names(p)[0].source != "guessed"
        ]
        place = (
            _editable_copy(store, entity_index[known[0]], name_key(name))
            if known
            else new_entity(store, "place", "place", time, name_key(name), store.robot)
        )
        redrawn = store.put(replace(place, region=region or place.region))
        if not any(
            n.source == "user" and n.name == name for n in store.entity_index.names(place.id)
        ):
            give_name(store, place.id, name, "user", time)
        if redrawn:
            _reassign_records(store, place.id)
        if private is not None:
            mark_private(store, place.id, private)
    return place.id


def mark_private(store: Store, place_id: str, private: bool) -> None:
    with store.transaction():
        place = store.entity_index[place_id]
        if place.kind != "place":
            raise BadInput(f"{store.entity_index.display(place_id)} is not a place")
        if private:
            store.put(replace(_editable_copy(store, place, place.id), private=True))
            return
        for member in store.get_many(store.entity_index.members(place_id), Entity):
            if member.private and belongs_to_a_peer(store, member):
                raise BadInput(
                    f"the robot {member.origin} made it private, and alone can undo that"
                )
            if member.private:
                store.put(replace(member, private=False))


def _editable_copy(store: Store, place: Entity, cause: str) -> Entity:
    """Return a record of the place that this robot may change.

    For another robot's place, a new entity is created, merged into that place, and returned.
    """
    if not belongs_to_a_peer(store, place):
        return place
    own = new_entity(store, "place", "place", now(), cause, store.robot)
    link(store, own.id, place.id, "user", now())
    return own


def _reassign_records(store: Store, place_id: str) -> None:
    """Update the place of past records after a place's region was drawn or changed."""
    region_index = RegionIndex(store)
    for record in store.scan(*OBSERVATION_TYPES, Evidence):
        assert isinstance(record, Observation | Evidence)
        pose = record.viewpoint.pose
        if pose is None or record.origin != store.robot:
            continue
        containing_id = region_index.place_containing(
            getattr(record, "position", None) or pose.position
        )
        if containing_id == record.place_id or place_id not in (containing_id, record.place_id):
            continue
        store.put(replace(record, place_id=containing_id))
        if isinstance(record, Sighting | Absence):
            store.jobs.add(job_kinds.TEXT_INDEX, record.id)
        episode = store.get(getattr(record, "episode_id", None), Episode)
        if episode is not None and episode.keyframe_ids[:1] == (record.id,):
            store.put(replace(episode, place_id=containing_id))
