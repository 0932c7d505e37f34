"""Weighs a fact against those of merged entities and of other robots, in a way that can be undone.

A fact keeps its id, subject, tellings and checks through a merge. Only `duplicate_of` and its
successor change, and `on_its_own` gives back what they were, so a split loses nothing.
"""

from datetime import datetime

from msgspec.structs import replace

from robomem.memory.facts.conflicts import PLACEMENTS, Judge
from robomem.memory.facts.fleet_conflicts import outdated_elsewhere
from robomem.memory.facts.related import Peers
from robomem.records.facts import Fact
from robomem.store.store import Store


class Reconciler:
    def __init__(self, store: Store, judge: Judge, peers: Peers):
        self._store = store
        self._judge = judge
        self._peers = peers

    def on_its_own(self, fact: Fact) -> Fact:
        """Return the fact as it would be with no merge and no other robot."""
        if fact.duplicate_of and not self._own(fact, fact.duplicate_of):
            fact = replace(fact, duplicate_of=None)
        if not fact.own_successor_id and (
            not fact.superseded_by or self._own(fact, fact.superseded_by)
        ):
            return fact
        successor = self._own(fact, fact.own_successor_id)
        return replace(
            fact,
            superseded_by=successor.id if successor else None,
            valid_until=successor.time if successor else None,
            own_successor_id=None,
        )

    def reconciled(self, own: Fact) -> Fact:
        """Return a fact that is on its own as the other members and robots leave it."""
        fact, entity_index, bearing = own, self._store.entity_index, self._judge.bearing
        for rival in self.rivals(own):
            told = _first_told_after(rival, own)
            is_sooner = told and (fact.valid_until is None or told < fact.valid_until)
            if is_sooner and bearing(own, rival, entity_index) == "replaces":
                fact = replace(fact, superseded_by=rival.id, valid_until=told)
            elif (
                fact.duplicate_of is None
                and (rival.time, rival.id) < (own.time, own.id)
                and (rival.valid_until is None or own.time < rival.valid_until)
                and bearing(rival, own, entity_index) == "repeats"
            ):
                fact = replace(fact, duplicate_of=rival.id)
        fact = outdated_elsewhere(self._store, fact, bearing)
        if fact.superseded_by == own.superseded_by:
            return fact
        return replace(fact, own_successor_id=own.superseded_by)

    def rivals(self, fact: Fact) -> list[Fact]:
        """Return the facts of the subject's other members that may bear on it, oldest first."""
        members = self._store.entity_index.members(fact.subject_id) if fact.subject_id else []
        found: list[Fact] = []
        for member in (member for member in members if member != fact.subject_id):
            if fact.kind not in PLACEMENTS:
                found += self._peers.similar(member, fact)
            for time in {fact.time, fact.last_told}:
                found += self._peers.before(member, fact.kind, time, 1)
                found += self._peers.after(member, fact.kind, time, 2)
        return sorted({f.id: f for f in found}.values(), key=lambda f: (f.time, f.id))

    def _own(self, fact: Fact, other_id: str | None) -> Fact | None:
        other = self._store.get(other_id, Fact) if other_id else None
        return other if other and self._peers.is_told_of(other, fact.subject_id) else None


def _first_told_after(rival: Fact, fact: Fact) -> datetime | None:
    """Of two tellings at one instant, the one whose fact has the greater id counts as later."""
    later = (s.time for s in rival.sources if (s.time, rival.id) > (fact.last_told, fact.id))
    return next(later, None)
