"""Applies a user's word on what an object is: another class, or no object at all."""

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.corrections import rename
from robomem.memory.episodes.description import queue_descriptions
from robomem.memory.naming import checked_name
from robomem.records.entities import UNDECIDED_VOICE, Entity
from robomem.records.errors import BadInput
from robomem.records.facts import Fact
from robomem.records.observations import Absence, Sighting
from robomem.store.entity_index import name_key
from robomem.store.store import Store

#: Entities of other kinds have these labels, and much of the memory tells them apart by that.
RESERVED_LABELS = ("person", "place", UNDECIDED_VOICE)


def checked_label(label: str) -> str:
    if not label.strip():
        raise BadInput("a label cannot be blank")
    label = checked_name(label).lower()
    if label in RESERVED_LABELS:
        raise BadInput(f"{label!r} is no class of object")
    return label


def relabel(store: Store, entity_id: str, label: str) -> None:
    """Give an object a class that no detection changes. A dismissed object comes back."""
    label = checked_label(label)
    with store.transaction():
        members = _own_members(store, entity_id)
        store.put(*(replace(m, label=label, label_fixed=True, dismissed=False) for m in members))
        # A log calls an object that has no name by its label, and that name would still be shown.
        shown = store.entity_index.names(entity_id)[:1]
        old = name_key(members[0].label)
        if old != name_key(label) and any(name_key(name.name) == old for name in shown):
            rename(store, entity_id, label)
        reindex_records_of(store, entity_id)


def dismiss(store: Store, entity_id: str) -> None:
    """Hide an object that is none. It goes on absorbing its detections, so it cannot return."""
    with store.transaction():
        store.put(*(replace(member, dismissed=True) for member in _own_members(store, entity_id)))
        queue_descriptions(store, entity_id)


def reindex_records_of(store: Store, entity_id: str) -> None:
    """Queue the records that are indexed under an object's former label or name."""
    members = store.entity_index.members(entity_id)
    for record in store.select(Sighting, Absence, Fact, about=members):
        store.jobs.add(job_kinds.TEXT_INDEX, record.id)
    queue_descriptions(store, entity_id)


def _own_members(store: Store, entity_id: str) -> list[Entity]:
    """Return the entities of an object's merged group that this robot may change."""
    entity_index = store.entity_index
    members = list(filter(None, map(entity_index.get, entity_index.members(entity_id))))
    shown = entity_index.display(entity_id)
    if members[0].kind != "object":
        raise BadInput(f"{shown} is a {members[0].kind}; only an object has a label to correct")
    if members[0].origin != store.robot:
        raise BadInput(f"the robot {members[0].origin} first saw {shown}; relabel it there")
    return [m for m in members if m.origin == store.robot and not _is_lookalike(store, m.id)]


def _is_lookalike(store: Store, entity_id: str) -> bool:
    """Return whether only its looks, which may mislead, merge an entity into a taught object."""
    return any(
        link.taught and link.entity_id == entity_id
        for link in store.entity_index.active_links(entity_id)
    )
