"""Erases unnamed people who have not been seen or heard for a set time."""

from collections.abc import Callable
from datetime import datetime

from robomem.privacy.erasure import forgetting
from robomem.records.entities import Entity, Sample
from robomem.records.observations import OBSERVATION_TYPES
from robomem.records.secrecy import Trust
from robomem.records.summaries import Pin, Summary
from robomem.store.reader import StoreReader
from robomem.store.scope import Scope
from robomem.store.store import Store


def expire_strangers(store: Store, unseen_since: datetime, fleet: Callable[[], StoreReader]) -> int:
    """Erase unnamed people who were not seen or heard after `unseen_since`, and return how many.

    `fleet` gives the store with the other robots' history, which is read before locking it.
    """
    entity_index = store.entity_index
    people = (e for e in store.select(Entity, until=unseen_since) if e.kind == "person")
    groups = sorted({entity_index.canonical(person.id) for person in people})
    if not (groups := [group for group in groups if _has_expired(store, group, unseen_since)]):
        return 0
    everywhere = fleet()
    groups = [
        group
        for group in groups
        if not everywhere.select(
            *OBSERVATION_TYPES,
            Summary,
            about=entity_index.members(group),
            since=unseen_since,
            limit=1,
        )
    ]
    with store.transaction():
        expired = [
            g for g in groups if store.entity_index.get(g) and _has_expired(store, g, unseen_since)
        ]
        if expired:
            forgetting.expire(store, expired)
    if expired:
        store.purge()
    return len(expired)


def _has_expired(store: Store, person_id: str, unseen_since: datetime) -> bool:
    members = store.entity_index.members(person_id)
    return not (
        store.entity_index.names(person_id)
        or any(member.origin != store.robot for member in store.get_many(members))
        or store.count(Scope([Pin, Trust], members))
        or store.count(Scope([*OBSERVATION_TYPES, Sample, Summary], members, unseen_since))
        or any(sample.enrolled for sample in store.select(Sample, about=members))
    )
