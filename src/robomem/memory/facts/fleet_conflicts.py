"""Supersedes this robot's facts with conflicting facts that other robots learnt later."""

from collections.abc import Callable

from msgspec.structs import replace

from robomem.records.facts import Fact
from robomem.store.entity_index import EntityIndex
from robomem.store.store import Store

#: Only this many facts are compared, since each comparison may run a model. Facts of the same kind
#: are chosen first, and then the newest.
_MAX_CANDIDATES = 16
_LOCATION_KINDS = {"location", "belongs"}


def superseded_by_other_robots(
    store: Store, fact: Fact, relation: Callable[[Fact, Fact, EntityIndex], str | None]
) -> Fact:
    """Return the fact, marked as superseded if a later fact from another robot replaces it."""
    entity_index = store.entity_index
    subjects = entity_index.members(fact.subject_id) if fact.subject_id else None
    confirmed = fact.sources[-1].time if fact.sources else fact.time
    candidates = [
        other
        for other in store.select(Fact, about=subjects, since=confirmed, until=fact.valid_until)
        if other.origin != store.robot
        and other.time > confirmed
        and (other.subject_id in subjects if subjects else other.subject_id is None)
        and (other.kind == fact.kind or not {other.kind, fact.kind} & _LOCATION_KINDS)
    ]
    candidates.sort(key=lambda other: (other.kind == fact.kind, other.time), reverse=True)
    successors = [
        r for r in candidates[:_MAX_CANDIDATES] if relation(fact, r, entity_index) == "replaces"
    ]
    if not successors:
        return fact
    first = min(successors, key=lambda other: (other.time, other.id))
    return replace(fact, superseded_by=first.id, valid_until=first.time)
