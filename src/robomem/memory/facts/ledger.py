"""Weighs a new statement against the stored facts, whatever order they arrive in.

Each entity id has its own history of facts, which no merge rewrites. A telling replays only the
part of that history from its own time on, so its cost does not grow with the past.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.facts.conflicts import PLACEMENTS, Judge
from robomem.memory.facts.reconciling import Reconciler
from robomem.memory.facts.related import Peers, fact_id
from robomem.memory.indexing import Indexer
from robomem.records.facts import Fact
from robomem.records.ids import make_id
from robomem.records.sensing import TextEmbedder
from robomem.records.summaries import Pin
from robomem.records.times import EPOCH
from robomem.store.store import Store

#: A record is written whole, so further tellings go into a new one that is its `duplicate_of`.
MOST_TELLINGS = 100
#: How many of the latest facts are tried before a long chain of successors is followed.
_LATEST = 8


class Ledger:
    def __init__(
        self, store: Store, indexer: Indexer, judge: Judge, embedder: Callable[[], TextEmbedder]
    ):
        self._store = store
        self._indexer = indexer
        self._judge = judge
        self._peers = Peers(store, embedder)
        self._reconciler = Reconciler(store, judge, self._peers)

    def enter(self, told: Fact) -> list[Fact]:
        """Store a statement that has one source. Return the facts that did not exist before."""
        new: list[Fact] = []
        while not self._is_entered(told):
            stored = self._affected_by(told)
            outcome = self._replay(list(map(self._reconciler.on_its_own, stored)), told)
            outcome = list(map(self._reconciler.reconciled, outcome))
            if self._save(stored, outcome):
                new = [fact for fact in outcome if all(fact.id != old.id for old in stored)]
                break
        self._reconcile(self._reconciler.rivals(told))
        return [fact for fact in new if not fact.duplicate_of]

    def reconsider(self, entity_id: str) -> None:
        """Weigh an entity's facts afresh after a merge, a split or news from another robot."""
        facts = [f for m in self._store.entity_index.members(entity_id) for f in self._peers.all(m)]
        self._reconcile(sorted(facts, key=lambda fact: (fact.time, fact.id)))

    def reorder(self, moved_id: str) -> None:
        """Replay a fact whose tellings have new times, with all the facts that it bears on."""
        entity_index, bearing = self._store.entity_index, self._judge.bearing
        while (moved := self._store.get(moved_id, Fact)) is not None:
            if not self._peers.is_told_of(moved, moved.subject_id):
                return
            if moved.kind in PLACEMENTS:
                peers = [f for f in self._peers.all(moved.subject_id) if f.kind == moved.kind]
            else:
                peers = self._peers.similar(moved.subject_id, moved)
                peers = [
                    f
                    for f in peers
                    if bearing(f, moved, entity_index) or bearing(moved, f, entity_index)
                ]
            stored = self._with_chains([moved, *peers], replace(moved, time=EPOCH))
            own = [
                fact.with_sources(tuple(sorted(fact.sources, key=lambda source: source.time)))
                for fact in map(self._reconciler.on_its_own, stored)
            ]
            first = min(own, key=lambda fact: fact.time)
            own = [replace(fact, id=fact_id(fact), **_OPEN) for fact in own]
            outcome = self._replay(own, first.with_sources(first.sources[:1]))
            if self._save(stored, list(map(self._reconciler.reconciled, outcome))):
                self._reconcile(self._reconciler.rivals(moved))
                return

    def release_folded_tellings(self, entity_id: str) -> list[str]:
        """Take away the tellings of someone who was split off. Return their observations' ids.

        In format 1, a merge moved what one person said of themselves into the other's fact.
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
            for fact in (f for member in members if others for f in self._peers.all(member)):
                theirs = [
                    source
                    for source in fact.sources[1:]
                    if source.teller_id in others and not (source.hearsay or source.summary_id)
                ]
                if theirs and others.isdisjoint(fact.object_ids):
                    store.put(fact.with_sources(tuple(s for s in fact.sources if s not in theirs)))
                    released += (source.observation_id for source in theirs)
            for observation_id in released:  # The job outlasts a crash before they are read again.
                store.jobs.add(job_kinds.FACTS, observation_id)
        return released

    def _reconcile(self, facts: Iterable[Fact]) -> None:
        for known in facts:
            while fact := self._store.get(known.id, Fact):
                outcome = self._reconciler.reconciled(self._reconciler.on_its_own(fact))
                if outcome == fact or self._save([fact], [outcome]):
                    break

    def _is_entered(self, told: Fact) -> bool:
        entity_index, observation_id = self._store.entity_index, told.sources[0].observation_id
        subjects = entity_index.members(told.subject_id) if told.subject_id else [None]
        return any(
            known.subject_id in subjects
            and any(source.observation_id == observation_id for source in known.sources)
            and self._judge.bearing(known, told, entity_index) == "repeats"
            for known in self._store.select(Fact, about=[observation_id])
        )

    def _affected_by(self, told: Fact) -> list[Fact]:
        """Return the subject's facts that the telling may change. None had ended by its time."""
        peers, subject_id = self._peers, told.subject_id
        if told.kind in PLACEMENTS:  # Each place repeats or replaces the one before it.
            last = peers.before(subject_id, told.kind, told.time, 1)
            following = peers.after(subject_id, told.kind, told.time, 1)
            return [*(fact for fact in last if not self._had_ended(fact, told.time)), *following]
        group = [fact for fact in peers.similar(subject_id, told) if self._bears(fact, told)]
        current = [fact for fact in group if not self._had_ended(fact, told.time)]
        if len(current) < len(group):
            latest = peers.before(subject_id, told.kind, told.time, _LATEST)
            latest = [f for f in latest if not self._had_ended(f, told.time)]
            if latest := [fact for fact in latest if self._bears(fact, told)]:
                group = [*current, *latest]
        return [f for f in self._with_chains(group, told) if not self._had_ended(f, told.time)]

    def _had_ended(self, fact: Fact, time: datetime) -> bool:
        until = self._reconciler.on_its_own(fact).valid_until
        return until is not None and until <= time

    def _bears(self, peer: Fact, told: Fact) -> bool:
        entity_index, bearing = self._store.entity_index, self._judge.bearing
        return bool(
            (peer.time <= told.time and bearing(peer, told, entity_index))
            or (told.time <= peer.last_told and bearing(told, peer, entity_index))
        )

    def _with_chains(self, facts: Sequence[Fact], told: Fact) -> list[Fact]:
        """Add the facts' successors, and the predecessors of those that are later than `told`."""
        group: dict[str, Fact] = {}
        predecessors: dict[str | None, list[Fact]] | None = None
        waiting = list(facts)
        while waiting:
            if (fact := waiting.pop()).id in group:
                continue
            group[fact.id] = fact
            if successor_id := self._reconciler.on_its_own(fact).superseded_by:
                waiting += self._store.get_many([successor_id], Fact)
            if fact.time > told.time:
                if predecessors is None:
                    predecessors = {}
                    for each in self._peers.all(told.subject_id):
                        successor_id = self._reconciler.on_its_own(each).superseded_by
                        predecessors.setdefault(successor_id, []).append(each)
                waiting += predecessors.get(fact.id, ())
        return sorted(group.values(), key=lambda fact: (fact.time, fact.id))

    def _replay(self, stored: Sequence[Fact], told: Fact) -> list[Fact]:
        """Return what becomes of `stored` when `told` and the later tellings are taken in order."""
        standing: list[Fact] = []
        later: list[tuple[Fact, Fact]] = []
        for fact in stored:
            if heard := tuple(source for source in fact.sources if source.time <= told.time):
                standing.append(replace(fact, **_OPEN).with_sources(heard))
            later += ((fact, fact.with_sources((s,))) for s in fact.sources[len(heard) :])
        former: list[Fact] = []
        stored_ids = {fact.id for fact in stored}
        for whole, telling in [(told, told), *sorted(later, key=lambda pair: pair[1].time)]:
            is_first = telling.sources[0] == whole.sources[0]
            index = self._take(telling, standing, former, may_continue=is_first)
            is_last = telling.sources[0] == whole.sources[-1]
            if is_last and whole.superseded_by and whole.superseded_by not in stored_ids:
                ended = {"superseded_by": whole.superseded_by, "valid_until": whole.valid_until}
                former.append(replace(standing.pop(index), **ended))
        return [*former, *standing]

    def _take(
        self, telling: Fact, standing: list[Fact], former: list[Fact], may_continue: bool
    ) -> int:
        """Apply one telling to the two lists. Return its fact's index in `standing`."""
        entity_index, source = self._store.entity_index, telling.sources[0]
        fact = replace(telling, id=fact_id(telling), duplicate_of=None, **_OPEN)
        bearings = [self._judge.bearing(earlier, telling, entity_index) for earlier in standing]
        outdated = [f for f, b in zip(standing, bearings, strict=True) if b == "replaces"]
        if "repeats" in bearings:
            known = standing[index := bearings.index("repeats")]
            if any(s.observation_id == source.observation_id for s in known.sources):
                return index
            checks = tuple(dict.fromkeys((*known.checks, *telling.checks)))
            if len(known.sources) < MOST_TELLINGS or not may_continue:
                known = replace(known, checks=checks)
                standing[index] = known.with_sources((*known.sources, source))
                return index
            checks = tuple(c for c in checks if c.retracts or c in telling.checks)
            fact = replace(fact, duplicate_of=known.id, checks=checks).with_sources(fact.sources)
            outdated = [known]
        former += (replace(f, superseded_by=fact.id, valid_until=fact.time) for f in outdated)
        standing[:] = [*(f for f in standing if f not in outdated), fact]
        return len(standing) - 1

    def _save(self, stored: Sequence[Fact], outcome: Sequence[Fact]) -> bool:
        """Return False, and write nothing, if someone has changed `stored` since it was read."""
        store = self._store
        self._indexer.prepare(outcome)
        kept = {fact.id for fact in outcome}
        heirs = {old.id: _heir(old, outcome) for old in stored if old.id not in kept}
        with store.transaction():
            if store.get_many(fact.id for fact in stored) != list(stored):
                return False
            store.delete(*heirs)
            self._indexer.save(*outcome)
            if heirs:
                self._redirect(stored[0].subject_id, heirs)
        return True

    def _redirect(self, subject_id: str | None, heirs: Mapping[str, str]) -> None:
        """A fact's id follows from its first telling, so an older telling gives it a new id."""
        store = self._store
        for pin in store.select(Pin, about=heirs.keys()):
            if pin.origin == store.robot:
                target_id = heirs[pin.target_id]
                pin_id = store.fresh_id(make_id("pin", store.robot, target_id))
                store.delete(pin.id)
                store.put(replace(pin, id=pin_id, target_id=target_id))
        members: Sequence[str | None] = (
            store.entity_index.members(subject_id) if subject_id else [None]
        )
        for fact in (fact for member in members for fact in self._peers.all(member)):
            links = {field: getattr(fact, field) for field in _LINKS}
            if moved := {field: heirs[i] for field, i in links.items() if i in heirs}:
                store.put(replace(fact, **moved))


_OPEN = {"superseded_by": None, "valid_until": None}
_LINKS = ("superseded_by", "own_successor_id", "duplicate_of")


def _heir(old: Fact, outcome: Sequence[Fact]) -> str:
    """Return the id of the fact that now holds the old one's first telling."""
    first = old.sources[0].observation_id
    return max(outcome, key=lambda f: any(s.observation_id == first for s in f.sources)).id
