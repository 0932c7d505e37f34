"""Retracts a fact that a user says is wrong. The fact is kept, so that this can be undone."""

from msgspec.structs import replace

from robomem.records.errors import BadInput
from robomem.records.facts import Check, Fact
from robomem.records.times import now
from robomem.store.duplicate_facts import with_duplicates
from robomem.store.store import Store


def retract(store: Store, fact_id: str) -> Fact:
    """Retract a fact and its duplicates. It becomes valid again if someone states it again."""
    with store.transaction():
        fact = _own_fact(store, fact_id)
        group = with_duplicates(store, fact)
        # Date the retraction no earlier than any source or check. The clock alone is not enough,
        # since a recording may be dated in the future.
        times = [time for f in group for time in (f.time, f.last_told, *(c.time for c in f.checks))]
        retraction = Check(max(now(), *times), held=False, retracts=True)
        for each in (each for each in group if not each.is_retracted):
            _store_reweighted(store, replace(each, weight=0.0, checks=(*each.checks, retraction)))
        return fact


def reinstate(store: Store, fact_id: str) -> Fact:
    with store.transaction():
        fact = _own_fact(store, fact_id)
        group = with_duplicates(store, fact)
        if not any(each.is_retracted for each in group):
            raise BadInput("that fact is not retracted")
        for each in group:
            checks = tuple(check for check in each.checks if not check.retracts)
            _store_reweighted(store, replace(each, weight=1.0, checks=checks))
        return fact


def _store_reweighted(store: Store, fact: Fact) -> None:
    store.put(replace(fact.with_sources(fact.sources), time=fact.time) if fact.sources else fact)


def _own_fact(store: Store, fact_id: str) -> Fact:
    fact = store.get(fact_id, Fact)
    if fact is None:
        raise BadInput(f"no fact has the id {fact_id!r}")
    if fact.origin != store.robot:
        raise BadInput(f"the robot {fact.origin} learnt that fact; retract it there")
    return fact
