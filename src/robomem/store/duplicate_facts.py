"""Finds the stored duplicates of a fact."""

from robomem.records.facts import Fact, duplicate_groups
from robomem.store.reader import StoreReader


def with_duplicates(store: StoreReader, fact: Fact) -> list[Fact]:
    """Return this fact and its stored duplicates, oldest first. A profile shows them as one."""
    about = store.entity_index.members(fact.subject_id) if fact.subject_id else None
    groups = duplicate_groups(store.select(Fact, about=about))
    return next((group for group in groups if any(f.id == fact.id for f in group)), [fact])
