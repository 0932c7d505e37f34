"""Lowers confidence in unconfirmed facts over time, at a rate learnt for each kind of fact."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from robomem.recall.snapshot import Snapshot
from robomem.records.facts import Fact
from robomem.records.observations import Note, Sighting, Utterance

DAY_S = 86_400.0
#: The prior half-life of each kind of fact, which applies until changes have been observed.
_HALF_LIFE_DAYS = {"location": 3, "plan": 60, "habit": 365, "preference": 730, "instruction": 3650}
_DEFAULT_HALF_LIFE_DAYS = 1095
#: The prior counts as this many observed changes.
_PRIOR_STRENGTH = 0.5
_MAX_FACTS = 1000
#: The probability that a single statement of a fact is wrong.
_SOURCE_ERROR_RATE = 0.2
#: Freshness never falls below this, because an old fact is still better than none.
_MIN_FRESHNESS = 0.05


def rate_per_s(changes: float, observed_s: float, prior_per_s: float, strength: float) -> float:
    """Return a rate of change: the mean of a gamma posterior, with a prior of `strength` events."""
    return (changes + strength) / (observed_s + strength / prior_per_s)


@dataclass
class _ChangeStats:
    """Totals over the facts of one kind. They can be cached, as they do not depend on `now`."""

    changes: int = 0
    #: The total time for which the facts that have ended were valid.
    ended_s: float = 0.0
    #: The number of facts that still hold, and the sum of the times when they were learnt.
    open: int = 0
    open_starts_s: float = 0.0
    latest_s: float = -math.inf


class Decay:
    def __init__(self, snapshot: Snapshot):
        self._snapshot = snapshot

    @cached_property
    def _changes_by_kind(self) -> dict[str, tuple[int, float]]:
        """For each kind of fact, the number superseded and the total seconds observed."""
        snapshot = self._snapshot
        kinds = snapshot.store.derived("decay", [Fact], self._change_stats, snapshot.at)
        # Time counts only up to the latest record, because a robot that is off observes no changes.
        latest = [r for kind in (Sighting, Utterance, Note) for r in snapshot.latest(kind)]
        horizon_s = max(
            (*(r.time.timestamp() for r in latest), *(k.latest_s for k in kinds.values())),
            default=0.0,
        )
        return {
            kind: (stats.changes, stats.ended_s + stats.open * horizon_s - stats.open_starts_s)
            for kind, stats in kinds.items()
        }

    def _change_stats(self) -> dict[str, _ChangeStats]:
        kinds: dict[str, _ChangeStats] = defaultdict(_ChangeStats)
        for fact in self._snapshot.latest(Fact, limit=_MAX_FACTS):
            stats = kinds[fact.kind]
            stats.changes += bool(fact.superseded_by)
            stats.latest_s = max(stats.latest_s, fact.time.timestamp())
            if fact.valid_until:
                stats.ended_s += max(0.0, (fact.valid_until - fact.time).total_seconds())
            else:
                stats.open += 1
                stats.open_starts_s += fact.time.timestamp()
        return kinds

    def rate_per_s(self, kind: str) -> float:
        prior_per_s = math.log(2) / (_HALF_LIFE_DAYS.get(kind, _DEFAULT_HALF_LIFE_DAYS) * DAY_S)
        return rate_per_s(*self._changes_by_kind.get(kind, (0, 0.0)), prior_per_s, _PRIOR_STRENGTH)

    def freshness(self, fact: Fact) -> float:
        """Return the probability that the fact is unchanged since it was last confirmed."""
        times = [s.time for s in fact.sources] + [c.time for c in fact.checks if c.held]
        age_s = (self._snapshot.now - max([fact.time, *times])).total_seconds()
        return max(_MIN_FRESHNESS, math.exp(-self.rate_per_s(fact.kind) * max(age_s, 0.0)))

    def confidence(self, fact: Fact) -> float:
        if fact.superseded_by:
            return 0.0
        return round((1 - _SOURCE_ERROR_RATE**fact.weight) * self.freshness(fact), 3)

    def of_evidence(self, record_ids: Sequence[str]) -> float:
        """Return the highest freshness of the current facts that are, or cite, these records.

        If there is no such fact, return 1. The exception is a fact whose successor was retracted or
        disproved: that gives 0, because the superseded fact does not become true again.
        """
        snapshot = self._snapshot
        found = [*snapshot.get(record_ids), *snapshot.select(Fact, about=record_ids)]
        live = [fact for fact in found if isinstance(fact, Fact) and not fact.superseded_by]
        # Successors are read from the store directly, because the snapshot's filters may hide them.
        ids = (fact.superseded_by or "" for fact in found if isinstance(fact, Fact))
        successors = snapshot.store.get_many(ids, Fact)
        is_lost = any(f.is_retracted or f.as_of(snapshot.at).weight <= 0 for f in successors)
        return max(map(self.freshness, live), default=0.0 if is_lost else 1.0)
