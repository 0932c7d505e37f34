"""Applies a user's corrections: renaming, merging and splitting entities."""

from datetime import datetime, timedelta

from robomem.memory.merge_links import link, retract
from robomem.memory.naming import checked_name, give_name
from robomem.records.entities import Link
from robomem.records.errors import BadInput
from robomem.records.times import now
from robomem.store.entity_index import name_key
from robomem.store.store import Store


def find_entity(store: Store, name_or_id: str, *, by_label: bool = False) -> str:
    """Return the id of the entity with this name or id or, with `by_label`, this label.

    Raise `BadInput` unless exactly one fits.
    """
    entity_index = store.entity_index
    if entity_index.get(name_or_id):
        return name_or_id
    key = name_key(name_or_id)
    found = entity_index.named(name_or_id) or [
        entity.id
        for entity in entity_index.entities()
        if name_key(entity_index.display(entity.id)) == key
    ]
    if not found and "_" in name_or_id.rstrip("_"):
        found = entity_index.with_id_prefix(name_or_id)
    if not found and (alike := [e.id for e in entity_index.entities() if name_key(e.label) == key]):
        if by_label and len(alike) == 1:
            return alike[0]
        raise BadInput(f"{name_or_id!r} is a label and no name; give an id: {', '.join(alike[:5])}")
    if not found:
        raise BadInput(f"nobody and nothing is called {name_or_id!r}; see `robomem entities`")
    if len(found) > 1:
        raise BadInput(f"{name_or_id!r} could be {' or '.join(found[:5])}; give the id")
    return found[0]


def _after_earlier_corrections(store: Store, *entity_ids: str) -> datetime:
    """Return the time for a new correction to these entities.

    The time is later than their earlier corrections even if the clock has gone back, so that the
    newest correction wins.
    """
    entity_index = store.entity_index
    members = [member for entity_id in entity_ids for member in entity_index.members(entity_id)]
    times = [
        merge_link.time
        for member in members
        for merge_link in entity_index.links(member)
        if merge_link.reason == "user"
    ]
    times += [
        name.time for i in entity_ids for name in entity_index.names(i) if name.source == "user"
    ]
    return max([now(), *(time + timedelta(microseconds=1) for time in times)])


def rename(store: Store, entity_id: str, name: str) -> None:
    """Give an entity a new name. Its earlier names remain as aliases."""
    with store.transaction():
        time = _after_earlier_corrections(store, entity_id)
        give_name(store, store.entity_index.canonical(entity_id), checked_name(name), "user", time)


def unname(store: Store, entity_id: str, name: str) -> None:
    """Remove a wrong name, whatever its source. The next most trusted name is then shown."""
    key = name_key(checked_name(name))
    with store.transaction():
        entity_index = store.entity_index
        given = [each for each in entity_index.names(entity_id) if name_key(each.name) == key]
        if not given:
            raise BadInput(f"{entity_index.display(entity_id)} has no name {name!r}")
        own = [each.id for each in given if each.origin == store.robot]
        if not own:
            raise BadInput(f"the robot {given[0].origin} learnt that name; remove it there")
        store.delete(*own)


def merge(store: Store, keep_id: str, other_id: str) -> None:
    with store.transaction():
        entity_index = store.entity_index
        keep, other = entity_index[keep_id], entity_index[other_id]
        if keep.kind != other.kind:
            raise BadInput(f"{keep.id} and {other.id} are different kinds of entity")
        time = _after_earlier_corrections(store, keep_id, other_id)
        # An object that was taken for a taught one by its looks is confirmed by a user's merge.
        for guess in entity_index.active_links(other_id):
            is_kept = entity_index.canonical(keep_id) == entity_index.canonical(other_id)
            if guess.taught and guess.entity_id == other_id and is_kept:
                retract(store, guess, guess.time)
        if link(store, other_id, keep_id, "user", time) is None:
            raise BadInput(f"{entity_index.display(keep_id)} is one entity already")


def split(store: Store, entity_id: str, *, veto: bool = True) -> Link:
    """Undo the merge that absorbed this entity id, or else the latest merge in its group.

    Returns the retracted link. With `veto`, the two are never merged automatically again.
    """
    with store.transaction():
        entity_index = store.entity_index
        links = [
            merge_link
            for member in entity_index.members(entity_id)
            for merge_link in entity_index.active_links(member)
        ]
        if not links:
            raise BadInput(f"{entity_index.display(entity_id)} was not merged from anything")
        undone = max(
            links,
            key=lambda merge_link: (
                merge_link.entity_id == entity_id,
                merge_link.reason == "user",
                merge_link.time,
            ),
        )
        retract(store, undone, now(), veto=veto)
        return undone
