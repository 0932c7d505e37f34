"""Adds statements to the stored facts, with the same result in any order of arrival.

A statement is a fact with a single source. It may repeat a stored fact, supersede one, or be new.
Each entity id has its own history of facts, which a merge never rewrites. Adding a statement
replays that history only from the statement's time on, so the cost does not grow with the past.
"""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.facts.conflicts import relation
from robomem.memory.facts.reconciliation import Reconciler
from robomem.memory.facts.related import RelatedFacts, fact_id
from robomem.memory.indexing import Indexer
from robomem.records.facts import Fact
from robomem.records.ids import make_id
from robomem.records.perception_models import TextEmbedder
from robomem.records.predicates import PLACEMENTS
from robomem.records.summaries import Pin
from robomem.records.times import EPOCH
from robomem.store.store import Store

log = logging.getLogger(__name__)

#: The most sources in one fact record, limited because each change rewrites the whole record.
#: Further sources go into a new record that is marked `duplicate_of` the full one.
MAX_SOURCES = 100
#: When a search finds superseded facts, this many of the latest facts are checked for the current
#: version. That avoids walking a long chain of successors.
_MAX_RECENT_FACTS = 8


class Ledger:
    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        embedder: Callable[[], TextEmbedder],
    ):
        self._store = store
        self._indexer = indexer
        self._related = RelatedFacts(store, embedder)
        self._reconciler = Reconciler(store, self._related)
        self._has_warned = False

    def enter(self, statement: Fact) -> list[Fact]:
        """Store a statement, which is a fact with one source, and return the facts that are new."""
        new: list[Fact] = []
        while not self._is_stored(statement):
            stored = self._affected_by(statement)
            outcome = self._replay(list(map(self._reconciler.unreconciled, stored)), statement)
            outcome = list(map(self._reconciler.reconciled, outcome))
            if self._save(stored, outcome):
                new = [fact for fact in outcome if all(fact.id != old.id for old in stored)]
                break
        self._reconcile(self._reconciler.merged_candidates(statement))
        return [fact for fact in new if not fact.duplicate_of]

    def reconsider(self, entity_id: str) -> None:
        """Reconcile an entity's facts after a merge, a split or an update from another robot."""
        facts = [
            f for m in self._store.entity_index.members(entity_id) for f in self._related.all(m)
        ]
        self._reconcile(sorted(facts, key=lambda fact: (fact.time, fact.id)))

    def reorder(self, moved_id: str) -> None:
        """Replay a fact whose sources have new times, along with the facts related to it."""
        entity_index = self._store.entity_index
        while (moved := self._store.get(moved_id, Fact)) is not None:
            if not self._related.is_stated_about(moved, moved.subject_id):
                return
            if moved.kind in PLACEMENTS:
                related = [f for f in self._related.all(moved.subject_id) if f.kind == moved.kind]
            else:
                related = self._related.similar(moved.subject_id, moved)
                related = [
                    f
                    for f in related
                    if relation(f, moved, entity_index) or relation(moved, f, entity_index)
                ]
            stored = self._with_chains([moved, *related], replace(moved, time=EPOCH))
            own = [
                fact.with_sources(tuple(sorted(fact.sources, key=lambda source: source.time)))
                for fact in map(self._reconciler.unreconciled, stored)
            ]
            first = min(own, key=lambda fact: fact.time)
            own = [replace(fact, id=fact_id(fact), **_NOT_SUPERSEDED) for fact in own]
            outcome = self._replay(own, first.with_sources(first.sources[:1]))
            if self._save(stored, list(map(self._reconciler.reconciled, outcome))):
                self._reconcile(self._reconciler.merged_candidates(moved))
                return

    def release_split_sources(self, entity_id: str) -> list[str]:
        """Remove from an entity's facts the sources spoken by a person who was split off from it.

        Such sources come from store format 1, in which a merge moved one person's statements about
        themselves into the other's facts. Returns the ids of their observations, which are queued
        to be learnt from again.
        """
        store, entity_index = self._store, self._store.entity_index
        members = entity_index.members(entity_id)
        undone = [
            link for member in members for link in entity_index.links(member) if link.retracted
        ]
        ends = {end for link in undone for end in (link.entity_id, link.into_id)}
        others = {member for end in ends for member in entity_index.members(end)} - set(members)
        released: list[str] = []
        with store.transaction():
            for fact in (f for member in members if others for f in self._related.all(member)):
                theirs = [
                    source
                    for source in fact.sources[1:]
                    if source.teller_id in others and not (source.hearsay or source.summary_id)
                ]
                if theirs and others.isdisjoint(fact.object_ids):
                    store.put(fact.with_sources(tuple(s for s in fact.sources if s not in theirs)))
                    released += (source.observation_id for source in theirs)
            # Queue a job, so that the observations are learnt from again even after a crash.
            for observation_id in released:
                store.jobs.add(job_kinds.FACTS, observation_id)
        return released

    def _reconcile(self, facts: Iterable[Fact]) -> None:
        for known in facts:
            while fact := self._store.get(known.id, Fact):
                outcome = self._reconciler.reconciled(self._reconciler.unreconciled(fact))
                if outcome == fact or self._save([fact], [outcome]):
                    break

    def _is_stored(self, statement: Fact) -> bool:
        entity_index, observation_id = self._store.entity_index, statement.sources[0].observation_id
        subjects = entity_index.members(statement.subject_id) if statement.subject_id else [None]
        return any(
            known.subject_id in subjects
            and any(source.observation_id == observation_id for source in known.sources)
            and relation(known, statement, entity_index) == "repeats"
            for known in self._store.select(Fact, about=[observation_id])
        )

    def _affected_by(self, statement: Fact) -> list[Fact]:
        """Return the facts that a statement may change, except those that ended by its time."""
        related, subject_id = self._related, statement.subject_id
        # A location always repeats or replaces the previous one, so only its neighbours in time
        # matter.
        if statement.kind in PLACEMENTS:
            last = related.before(subject_id, statement.kind, statement.time, 1)
            following = related.after(subject_id, statement.kind, statement.time, 1)
            return [
                *(fact for fact in last if not self._had_ended(fact, statement.time)),
                *following,
            ]
        similar = related.similar(subject_id, statement)
        self._warn_of_untyped(similar, statement)
        group = [fact for fact in similar if self._is_related(fact, statement)]
        current = [fact for fact in group if not self._had_ended(fact, statement.time)]
        if len(current) < len(group):
            latest = related.before(subject_id, statement.kind, statement.time, _MAX_RECENT_FACTS)
            latest = [f for f in latest if not self._had_ended(f, statement.time)]
            if latest := [fact for fact in latest if self._is_related(fact, statement)]:
                group = [*current, *latest]
        return [
            f for f in self._with_chains(group, statement) if not self._had_ended(f, statement.time)
        ]

    def _warn_of_untyped(self, similar: Sequence[Fact], statement: Fact) -> None:
        """Warn once if the statement may contradict a fact of format 1, which it cannot replace."""
        untyped = [f for f in similar if not f.predicate and f.stands and f.kind == statement.kind]
        if untyped and statement.predicate and not self._has_warned:
            self._has_warned = True
            log.warning(
                "new facts cannot replace those of an earlier release, such as %s; run "
                "`robomem learn --again` once, and retract any that is then still out of date",
                untyped[0].id,
            )

    def _had_ended(self, fact: Fact, time: datetime) -> bool:
        until = self._reconciler.unreconciled(fact).valid_until
        return until is not None and until <= time

    def _is_related(self, other_fact: Fact, statement: Fact) -> bool:
        entity_index = self._store.entity_index
        return bool(
            (other_fact.time <= statement.time and relation(other_fact, statement, entity_index))
            or (
                statement.time <= other_fact.last_told
                and relation(statement, other_fact, entity_index)
            )
        )

    def _with_chains(self, facts: Sequence[Fact], statement: Fact) -> list[Fact]:
        """Return the facts with their chains of successors, oldest first.

        For each fact that is newer than the statement, the facts that it superseded are added too.
        """
        group: dict[str, Fact] = {}
        predecessors: dict[str | None, list[Fact]] | None = None
        waiting = list(facts)
        while waiting:
            if (fact := waiting.pop()).id in group:
                continue
            group[fact.id] = fact
            if successor_id := self._reconciler.unreconciled(fact).superseded_by:
                waiting += self._store.get_many([successor_id], Fact)
            if fact.time > statement.time:
                if predecessors is None:
                    predecessors = {}
                    for each in self._related.all(statement.subject_id):
                        successor_id = self._reconciler.unreconciled(each).superseded_by
                        predecessors.setdefault(successor_id, []).append(each)
                waiting += predecessors.get(fact.id, ())
        return sorted(group.values(), key=lambda fact: (fact.time, fact.id))

    def _replay(self, stored: Sequence[Fact], statement: Fact) -> list[Fact]:
        """Apply the statement, then all later sources in order, and return the resulting facts."""
        active: list[Fact] = []
        later: list[tuple[Fact, Fact]] = []
        for fact in stored:
            if earlier_sources := tuple(
                source for source in fact.sources if source.time <= statement.time
            ):
                active.append(replace(fact, **_NOT_SUPERSEDED).with_sources(earlier_sources))
            later += ((fact, fact.with_sources((s,))) for s in fact.sources[len(earlier_sources) :])
        superseded: list[Fact] = []
        stored_ids = {fact.id for fact in stored}
        for whole, entry in [(statement, statement), *sorted(later, key=lambda pair: pair[1].time)]:
            is_first = entry.sources[0] == whole.sources[0]
            index = self._apply(entry, active, superseded, may_overflow=is_first)
            is_last = entry.sources[0] == whole.sources[-1]
            if is_last and whole.superseded_by and whole.superseded_by not in stored_ids:
                ended = {"superseded_by": whole.superseded_by, "valid_until": whole.valid_until}
                superseded.append(replace(active.pop(index), **ended))
        return [*superseded, *active]

    def _apply(
        self, entry: Fact, active: list[Fact], superseded: list[Fact], may_overflow: bool
    ) -> int:
        """Apply one statement to the current and superseded facts, changing both lists in place.

        Returns the index in `active` of the fact that now holds the statement.
        """
        entity_index, source = self._store.entity_index, entry.sources[0]
        fact = replace(entry, id=fact_id(entry), duplicate_of=None, **_NOT_SUPERSEDED)
        relations = [relation(earlier, entry, entity_index) for earlier in active]
        outdated = [f for f, b in zip(active, relations, strict=True) if b == "replaces"]
        if "repeats" in relations:
            known = active[index := relations.index("repeats")]
            if any(s.observation_id == source.observation_id for s in known.sources):
                return index
            checks = tuple(dict.fromkeys((*known.checks, *entry.checks)))
            if len(known.sources) < MAX_SOURCES or not may_overflow:
                known = replace(known, checks=checks)
                active[index] = known.with_sources((*known.sources, source))
                return index
            checks = tuple(c for c in checks if c.retracts or c in entry.checks)
            fact = replace(fact, duplicate_of=known.id, checks=checks).with_sources(fact.sources)
            outdated = [known]
        superseded += (replace(f, superseded_by=fact.id, valid_until=fact.time) for f in outdated)
        active[:] = [*(f for f in active if f not in outdated), fact]
        return len(active) - 1

    def _save(self, stored: Sequence[Fact], outcome: Sequence[Fact]) -> bool:
        """Replace `stored` with `outcome`. Write nothing and return False if `stored` is stale."""
        store = self._store
        self._indexer.prepare(outcome)
        kept = {fact.id for fact in outcome}
        new_ids = {old.id: _new_id(old, outcome) for old in stored if old.id not in kept}
        with store.transaction():
            if store.get_many(fact.id for fact in stored) != list(stored):
                return False
            store.delete(*new_ids)
            self._indexer.save(*outcome)
            if new_ids:
                self._redirect(stored[0].subject_id, new_ids)
        return True

    def _redirect(self, subject_id: str | None, new_ids: Mapping[str, str]) -> None:
        """Point pins and links between facts at the facts' new ids.

        A fact's id is derived from its first source, so the id changes when an older source
        arrives.
        """
        store = self._store
        for pin in store.select(Pin, about=new_ids.keys()):
            if pin.origin == store.robot:
                target_id = new_ids[pin.target_id]
                pin_id = store.fresh_id(make_id("pin", store.robot, target_id))
                store.delete(pin.id)
                store.put(replace(pin, id=pin_id, target_id=target_id))
        members: Sequence[str | None] = (
            store.entity_index.members(subject_id) if subject_id else [None]
        )
        for fact in (fact for member in members for fact in self._related.all(member)):
            links = {field: getattr(fact, field) for field in _LINK_FIELDS}
            if moved := {field: new_ids[i] for field, i in links.items() if i in new_ids}:
                store.put(replace(fact, **moved))


_NOT_SUPERSEDED = {"superseded_by": None, "valid_until": None}
_LINK_FIELDS = ("superseded_by", "own_successor_id", "duplicate_of")


def _new_id(old: Fact, outcome: Sequence[Fact]) -> str:
    """Return the id of the fact that now holds the old fact's first source."""
    first = old.sources[0].observation_id
    return max(outcome, key=lambda f: any(s.observation_id == first for s in f.sources)).id
