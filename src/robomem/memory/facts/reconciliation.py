"""Reconciles a fact with the facts of merged entities and other robots, reversibly.

A fact keeps its id, subject, sources and checks through a merge. Only its `duplicate_of`,
`superseded_by` and `valid_until` change. `unreconciled` restores those, so a split loses nothing.
"""

from datetime import datetime

from msgspec.structs import replace

from robomem.memory.facts.conflicts import relation
from robomem.memory.facts.fleet_conflicts import superseded_by_other_robots
from robomem.memory.facts.related import RelatedFacts
from robomem.records.facts import Fact
from robomem.records.predicates import PLACEMENTS
from robomem.store.store import Store


class Reconciler:
    def __init__(self, store: Store, related: RelatedFacts):
        self._store = store
        self._related = related

    def unreconciled(self, fact: Fact) -> Fact:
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
        """Mark a fact as a duplicate or superseded, given merged entities and other robots.

        `own` must be the result of `unreconciled`.
        """
        fact, entity_index = own, self._store.entity_index
        for candidate in self.merged_candidates(own):
            stated_at = _first_source_after(candidate, own)
            is_sooner = stated_at and (fact.valid_until is None or stated_at < fact.valid_until)
            if is_sooner and relation(own, candidate, entity_index) == "replaces":
                fact = replace(fact, superseded_by=candidate.id, valid_until=stated_at)
            elif (
                fact.duplicate_of is None
                and (candidate.time, candidate.id) < (own.time, own.id)
                and (candidate.valid_until is None or own.time < candidate.valid_until)
                and relation(candidate, own, entity_index) == "repeats"
            ):
                fact = replace(fact, duplicate_of=candidate.id)
        fact = superseded_by_other_robots(self._store, fact)
        if fact.superseded_by == own.superseded_by:
            return fact
        return replace(fact, own_successor_id=own.superseded_by)

    def merged_candidates(self, fact: Fact) -> list[Fact]:
        """Return possibly related facts of the entities merged with the subject, oldest first."""
        members = self._store.entity_index.members(fact.subject_id) if fact.subject_id else []
        found: list[Fact] = []
        for member in (member for member in members if member != fact.subject_id):
            if fact.kind not in PLACEMENTS:
                found += self._related.similar(member, fact)
            for time in {fact.time, fact.last_told}:
                found += self._related.before(member, fact.kind, time, 1)
                found += self._related.after(member, fact.kind, time, 2)
        return sorted({f.id: f for f in found}.values(), key=lambda f: (f.time, f.id))

    def _own(self, fact: Fact, other_id: str | None) -> Fact | None:
        other = self._store.get(other_id, Fact) if other_id else None
        return other if other and self._related.is_stated_about(other, fact.subject_id) else None


def _first_source_after(candidate: Fact, fact: Fact) -> datetime | None:
    """Return the time of the first source of `candidate` after the last source of `fact`.

    At equal times, the fact with the greater id counts as later.
    """
    later = (
        s.time for s in candidate.sources if (s.time, candidate.id) > (fact.last_told, fact.id)
    )
    return next(later, None)
