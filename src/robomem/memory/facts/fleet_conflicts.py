"""Lets a robot's own facts yield to what another robot learnt later."""

from collections.abc import Callable

from msgspec.structs import replace

from robomem.records.facts import Fact
from robomem.store.entity_index import EntityIndex
from robomem.store.store import Store

#: Each comparison may run a model, so only the latest facts of the same kind are weighed.
_MOST_RIVALS = 16
_WHERE = {"location", "belongs"}


def outdated_elsewhere(
    store: Store, fact: Fact, bearing: Callable[[Fact, Fact, EntityIndex], str | None]
) -> Fact:
    """The fact, superseded by the first of the others' facts that replaces it, if any does."""
    entity_index = store.entity_index
    subjects = entity_index.members(fact.subject_id) if fact.subject_id else None
    confirmed = fact.sources[-1].time if fact.sources else fact.time
    rivals = [
        other
        for other in store.select(Fact, about=subjects, since=confirmed, until=fact.valid_until)
        if other.origin != store.robot
        and other.time > confirmed
        and (other.subject_id in subjects if subjects else other.subject_id is None)
        and (other.kind == fact.kind or not {other.kind, fact.kind} & _WHERE)
    ]
    rivals.sort(key=lambda other: (other.kind == fact.kind, other.time), reverse=True)
    successors = [r for r in rivals[:_MOST_RIVALS] if bearing(fact, r, entity_index) == "replaces"]
    if not successors:
        return fact
    first = min(successors, key=lambda other: (other.time, other.id))
    return replace(fact, superseded_by=first.id, valid_until=first.time)
