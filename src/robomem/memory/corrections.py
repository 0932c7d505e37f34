"""What a user sets right: names, merges and splits."""

from datetime import datetime, timedelta

from robomem.memory.merge_links import link, retract
from robomem.memory.naming import checked_name, give_name
from robomem.records.entities import Link
from robomem.records.errors import BadInput
from robomem.records.times import now
from robomem.store.entity_index import name_key
from robomem.store.store import Store


def find_entity(store: Store, name_or_id: str) -> str:
    """The one entity that a correction means. It never guesses."""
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
        raise BadInput(f"{name_or_id!r} is a label and no name; give an id: {', '.join(alike[:5])}")
    if not found:
        raise BadInput(f"nobody and nothing is called {name_or_id!r}; see `robomem entities`")
    if len(found) > 1:
        raise BadInput(f"{name_or_id!r} could be {' or '.join(found[:5])}; give the id")
    return found[0]


def _after_earlier_corrections(store: Store, *entity_ids: str) -> datetime:
    """Now, unless the clock has gone back: the later of two corrections must win."""
    entity_index = store.entity_index
    members = [member for entity_id in entity_ids for member in entity_index.members(entity_id)]
    times = [
        made.time
        for member in members
        for made in entity_index.links(member)
        if made.reason == "user"
    ]
    times += [
        name.time for i in entity_ids for name in entity_index.names(i) if name.source == "user"
    ]
    return max([now(), *(time + timedelta(microseconds=1) for time in times)])


def rename(store: Store, entity_id: str, name: str) -> None:
    """The earlier names stay, as other ways to ask for the entity."""
    with store.transaction():
        time = _after_earlier_corrections(store, entity_id)
        give_name(store, store.entity_index.canonical(entity_id), checked_name(name), "user", time)


def unname(store: Store, entity_id: str, name: str) -> None:
    """Take back a wrong name, whoever gave it. The next most trusted one is then shown."""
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
        if link(store, other_id, keep_id, "user", time) is None:
            raise BadInput(f"{entity_index.display(keep_id)} is one entity already")


def split(store: Store, entity_id: str) -> Link:
    """Undo the merge that took this very entity in, or else the group's latest.

    Returns the retracted link. No evidence will join the two again.
    """
    with store.transaction():
        entity_index = store.entity_index
        links = [
            made
            for member in entity_index.members(entity_id)
            for made in entity_index.active_links(member)
        ]
        if not links:
            raise BadInput(f"{entity_index.display(entity_id)} was not merged from anything")
        undone = max(
            links, key=lambda made: (made.entity_id == entity_id, made.reason == "user", made.time)
        )
        retract(store, undone, now(), veto=True)
        return undone
