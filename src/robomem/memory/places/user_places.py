"""Defines the places that a user draws on the map, and marks places as private."""

from msgspec.structs import replace

from robomem.memory.merge_links import link
from robomem.memory.naming import checked_name, give_name, new_entity
from robomem.memory.places.reassignment import move_to_place, own_position, reconnect_doorways
from robomem.memory.places.regions import RegionIndex
from robomem.records.entities import Entity, Region
from robomem.records.episodes import Evidence
from robomem.records.errors import BadInput
from robomem.records.ids import make_id
from robomem.records.observations import OBSERVATION_TYPES, Observation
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
        _draw(store, place, name, region, private)
    return place.id


def redraw_place(store: Store, place_id: str, region: Region | None, private: bool | None) -> None:
    """Redraw exactly this place, whichever others share its name."""
    with store.transaction():
        place = _place(store, place_id)
        name = store.entity_index.name(place_id)
        _draw(store, _editable_copy(store, place, place.id), name, region, private)


def _draw(
    store: Store, place: Entity, name: str | None, region: Region | None, private: bool | None
) -> None:
    redrawn = store.put(replace(place, region=region or place.region))
    names = store.entity_index.names(place.id)
    if name and not any(n.source == "user" and n.name == name for n in names):
        give_name(store, place.id, name, "user", now())
    if redrawn:
        _reassign_records(store, place.id)
        reconnect_doorways(store)
    if private is not None:
        mark_private(store, place.id, private)


def _place(store: Store, place_id: str) -> Entity:
    if (place := store.entity_index[place_id]).kind != "place":
        raise BadInput(f"{store.entity_index.display(place_id)} is not a place")
    return place


def drawn_place_id(name: str, robot: str) -> str:
    """Return the id that `define_place` gives to a new place."""
    return make_id("place", name_key(name), robot)


def mark_private(store: Store, place_id: str, private: bool) -> None:
    with store.transaction():
        place = _place(store, place_id)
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
        if (position := own_position(store, record)) is None:
            continue
        containing_id = region_index.place_containing(position)
        if containing_id != record.place_id and place_id in (containing_id, record.place_id):
            move_to_place(store, record, containing_id)
