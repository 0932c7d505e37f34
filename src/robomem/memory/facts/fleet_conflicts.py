"""Supersedes this robot's facts with conflicting facts that other robots learnt later."""

from msgspec.structs import replace

from robomem.memory.facts.conflicts import relation
from robomem.records.facts import Fact
from robomem.store.store import Store


def superseded_by_other_robots(store: Store, fact: Fact) -> Fact:
    """Return the fact, marked as superseded if a later fact from another robot replaces it."""
    entity_index = store.entity_index
    subjects = entity_index.members(fact.subject_id) if fact.subject_id else None
    confirmed = fact.sources[-1].time if fact.sources else fact.time
    successors = [
        other
        for other in store.select(Fact, about=subjects, since=confirmed, until=fact.valid_until)
        if other.origin != store.robot
        and other.time > confirmed
        and (other.subject_id in subjects if subjects else other.subject_id is None)
        and relation(fact, other, entity_index) == "replaces"
    ]
    if not successors:
        return fact
    first = min(successors, key=lambda other: (other.time, other.id))
    return replace(fact, superseded_by=first.id, valid_until=first.time)
