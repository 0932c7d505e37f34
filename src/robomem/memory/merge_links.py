"""Merges entities by storing a link between them, which can later be retracted."""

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
    """Merge the group of `entity_id` into that of `into_id`. Return None if already merged."""
    entity_index = store.entity_index
    root = entity_index.canonical(entity_id)
    if root == entity_index.canonical(into_id):
        return None
    merge_link = Link(
        id=make_id("link", root, into_id, reason, time),
        time=time,
        entity_id=root,
        into_id=into_id,
        reason=reason,
    )
    store.put(merge_link)
    store.jobs.add(job_kinds.RECONSIDER, into_id)
    return merge_link


def fleet_link_id(first: str, second: str) -> str:
    """Return the id of a link between two robots' entities, which is the same on every robot."""
    return make_id("link", "fleet", sorted((first, second)))


def retract(store: Store, merge_link: Link, time: datetime, *, veto: bool = False) -> None:
    """Undo a merge. With `veto`, the entities are never merged automatically again.

    Several robots may each have stored the same merge while offline, so equivalent links are
    retracted too.
    """
    entity_index, ends = store.entity_index, {merge_link.entity_id, merge_link.into_id}
    group = set(entity_index.members(merge_link.into_id))
    equivalents = [
        other
        for other in entity_index.active_links(merge_link.entity_id)
        if other.id != merge_link.id
        and {other.entity_id, other.into_id}
        <= (group if other.entity_id == merge_link.entity_id else ends)
    ]
    for each in (merge_link, *equivalents):
        undone = replace(each, retracted=max(time, each.time), vetoed=veto)
        # Only a link's origin robot may change it, so store a record that undoes it instead.
        if each.origin not in ("", store.robot):
            own_id = make_id("link", "undoes", each.id, store.robot)
            undone = replace(undone, id=own_id, origin="", undoes=each.id)
        store.put(undone)
    for entity_id in (merge_link.entity_id, merge_link.into_id):
        store.jobs.add(job_kinds.RECONSIDER, entity_id)


def may_link(store: Store, first: str, second: str) -> bool:
    """Return whether two entities may be merged automatically.

    They may not if a user split them, their names differ, or they were seen at the same time.
    """
    entity_index = store.entity_index
    ours, theirs = entity_index.members(first), entity_index.members(second)
    return not (
        ours[0] == theirs[0]
        or are_kept_apart(store, first, second)
        or seen_together(store, ours, theirs)
    )


def are_kept_apart(store: Store, first: str, second: str) -> bool:
    """Return whether a user split two entities, or their names differ."""
    entity_index = store.entity_index
    theirs = set(entity_index.members(second))
    return _names_differ(entity_index, first, second) or any(
        merge_link.vetoed and {merge_link.entity_id, merge_link.into_id} & theirs
        for member in entity_index.members(first)
        for merge_link in entity_index.links(member)
    )


def _names_differ(entity_index: EntityIndex, first: str, second: str) -> bool:
    ours, theirs = (
        {name_key(name.name) for name in entity_index.names(entity) if name.source != "guessed"}
        for entity in (first, second)
    )
    return bool(ours and theirs and not ours & theirs)


def seen_together(store: Store, ours: list[str], theirs: list[str]) -> bool:
    return any(
        other.camera == sighting.camera and _overlap(sighting, other)
        for sighting in store.select(
            Sighting, about=ours, newest_first=True, limit=_SIGHTINGS_COMPARED
        )
        for other in store.select(Sighting, about=theirs, since=sighting.time, until=sighting.end)
    )


def _overlap(one: Sighting, other: Sighting) -> bool:
    start, end = max(one.time, other.time), min(one.end, other.end)
    # A sighting in a single keyframe has no length, and is beside whatever is in view then.
    is_in_one_frame = any(seen.keyframe_id and seen.time == seen.end for seen in (one, other))
    return start <= end if is_in_one_frame else start < end
