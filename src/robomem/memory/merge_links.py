"""Merges, as links that can be retracted."""

from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.records.entities import Link
from robomem.records.ids import make_id
from robomem.records.observations import Sighting
from robomem.store.entity_index import EntityIndex, name_key
from robomem.store.store import Store

Reason = Literal["user", "voice", "likeness", "name"]

_SIGHTINGS_COMPARED = 50


def link(store: Store, entity_id: str, into_id: str, reason: Reason, time: datetime) -> Link | None:
    """Join the group of `entity_id` to that of `into_id`, unless they are one already."""
    entity_index = store.entity_index
    root = entity_index.canonical(entity_id)
    if root == entity_index.canonical(into_id):
        return None
    made = Link(
        id=make_id("link", root, into_id, reason, time),
        time=time,
        entity_id=root,
        into_id=into_id,
        reason=reason,
    )
    store.put(made)
    store.jobs.add(job_kinds.RECONSIDER, into_id)
    return made


def fleet_link_id(first: str, second: str) -> str:
    """The same on every robot that finds two robots' entities to be one."""
    return make_id("link", "fleet", sorted((first, second)))


def retract(store: Store, made: Link, time: datetime, *, veto: bool = False) -> None:
    """Robots that were apart may each have made the merge, and then all their links go."""
    entity_index, ends = store.entity_index, {made.entity_id, made.into_id}
    group = set(entity_index.members(made.into_id))
    twins = [
        other
        for other in entity_index.active_links(made.entity_id)
        if other.id != made.id
        and {other.entity_id, other.into_id}
        <= (group if other.entity_id == made.entity_id else ends)
    ]
    for each in (made, *twins):
        undone = replace(each, retracted=max(time, each.time), vetoed=veto)
        if each.origin not in ("", store.robot):  # only its own robot may change it
            own_id = make_id("link", "undoes", each.id, store.robot)
            undone = replace(undone, id=own_id, origin="", undoes=each.id)
        store.put(undone)
    for entity_id in (made.entity_id, made.into_id):
        store.jobs.add(job_kinds.RECONSIDER, entity_id)


def may_link(store: Store, first: str, second: str) -> bool:
    """Whether evidence alone may join two entities: nothing known says that they are two."""
    entity_index = store.entity_index
    ours, theirs = entity_index.members(first), entity_index.members(second)
    vetoed = any(
        made.vetoed and {made.entity_id, made.into_id} & set(theirs)
        for member in ours
        for made in entity_index.links(member)
    )
    return not (
        ours[0] == theirs[0]
        or vetoed
        or _names_differ(entity_index, first, second)
        or _seen_together(store, ours, theirs)
    )


def _names_differ(entity_index: EntityIndex, first: str, second: str) -> bool:
    ours, theirs = (
        {name_key(name.name) for name in entity_index.names(entity) if name.source != "guessed"}
        for entity in (first, second)
    )
    return bool(ours and theirs and not ours & theirs)


def _seen_together(store: Store, ours: list[str], theirs: list[str]) -> bool:
    return any(
        other.camera == sighting.camera
        and max(other.time, sighting.time) < min(other.end, sighting.end)
        for sighting in store.select(
            Sighting, about=ours, newest_first=True, limit=_SIGHTINGS_COMPARED
        )
        for other in store.select(Sighting, about=theirs, since=sighting.time, until=sighting.end)
    )
