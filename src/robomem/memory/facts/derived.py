"""Stores derived facts, such as routines, which are recomputed from records and never stated."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.records.facts import Fact, Source
from robomem.records.ids import make_id
from robomem.records.routines import Routine
from robomem.store.store import Store


@dataclass
class Phase:
    """One version of a derived fact, which is valid from `time` until the next phase starts."""

    text: str
    time: datetime
    sources: list[Source]
    latest: Source | None = None
    routine: Routine | None = None

    def confirm(self, source: Source) -> None:
        """Cite `source` as a confirmation. Only the latest is kept, to limit the sources."""
        self.latest = source


def chain(
    store: Store,
    prefix: str,
    key: object,
    kind: str,
    subject_id: str | None,
    object_ids: tuple[str, ...],
    phases: Sequence[Phase],
) -> list[Fact]:
    """Return one fact for each phase, each superseded by the next."""
    facts: list[Fact] = []
    for phase in phases:
        fact = Fact(
            id=store.fresh_id(make_id(prefix, store.robot, key, phase.time)),
            time=phase.time,
            origin=store.robot,
            text=phase.text,
            kind=kind,
            subject_id=subject_id,
            object_ids=object_ids,
            routine=phase.routine,
        )
        sources = (*phase.sources, *filter(None, [phase.latest]))
        if facts:
            facts[-1] = replace(facts[-1], superseded_by=fact.id, valid_until=phase.time)
        facts.append(replace(fact.with_sources(sources), time=phase.time))
    return facts


def is_derived(fact: Fact, store: Store, prefix: str) -> bool:
    return fact.origin == store.robot and fact.id.startswith(f"{prefix}_")


def replace_derived(store: Store, facts: Sequence[Fact], before: Iterable[Fact]) -> list[Fact]:
    """Replace the facts in `before` with `facts`, and return the ones that are new.

    A queued `TEXT_INDEX` job makes each new or reworded fact searchable.
    """
    stale, new = {fact.id: fact for fact in before}, []
    with store.transaction():
        for fact in _with_known_ids(facts, stale):
            known = stale.pop(fact.id, None)
            if known is not None and known.checks:
                checked = replace(fact, checks=known.checks).with_sources(fact.sources)
                fact = replace(checked, time=fact.time)
            if store.put(fact) and (known is None or known.text != fact.text):
                store.jobs.add(job_kinds.TEXT_INDEX, fact.id)
                new += [fact] if known is None else []
        # Keep retracted facts. A merge may hide a routine for a while, and it must still be
        # retracted if it comes back.
        store.delete(*(fact.id for fact in stale.values() if not fact.is_retracted))
    return new


def _with_known_ids(facts: Sequence[Fact], known: Mapping[str, Fact]) -> list[Fact]:
    """Keep the id of a stored fact whose key has changed, and with it its pins and retraction."""

    def start(fact: Fact) -> tuple[object, ...]:
        return fact.subject_id, fact.object_ids, fact.time, fact.sources[:1]

    ids = {fact.id for fact in facts}
    unmatched = {start(fact): fact.id for fact in known.values() if fact.id not in ids}
    kept = {f.id: unmatched.pop(start(f), f.id) for f in facts if f.id not in known}
    return [
        replace(
            fact,
            id=kept.get(fact.id, fact.id),
            superseded_by=kept.get(fact.superseded_by or "", fact.superseded_by),
        )
        for fact in facts
    ]
