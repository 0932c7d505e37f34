"""How fast unconfirmed beliefs go stale, learnt from how often their kind has changed."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from robomem.recall.snapshot import Snapshot
from robomem.records.facts import Fact
from robomem.records.observations import Note, Sighting, Utterance

DAY_S = 86_400.0
#: What is assumed of a kind of fact until some have been watched.
_HALF_LIFE_DAYS = {"location": 3, "plan": 60, "habit": 365, "preference": 730, "instruction": 3650}
_OTHER_HALF_LIFE_DAYS = 1095
#: The assumption counts as this many changes.
_ASSUMED_CHANGES = 0.5
_LATEST_FACTS = 1000
#: The chance that one telling is wrong.
_DOUBT = 0.2
#: However old, the last word on something is better than none.
_LEAST = 0.05


def rate_per_s(changes: float, watched_s: float, assumed_per_s: float, strength: float) -> float:
    """The mean of a gamma posterior whose prior is worth `strength` changes."""
    return (changes + strength) / (watched_s + strength / assumed_per_s)


@dataclass
class _Tally:
    """One kind's facts, summed up so that the sums hold until a fact changes."""

    changes: int = 0
    #: How long those that have ended held.
    ended_s: float = 0.0
    #: How many still hold, and the sum of the times when they were learnt.
    open: int = 0
    open_starts_s: float = 0.0
    latest_s: float = -math.inf


class Decay:
    def __init__(self, snapshot: Snapshot):
        self._snapshot = snapshot

    @cached_property
    def _record(self) -> dict[str, tuple[int, float]]:
        """For each kind: how many facts were superseded, in how long a time."""
        snapshot = self._snapshot
        kinds = snapshot.store.derived("decay", [Fact], self._tally, snapshot.at)
        # While the robot is off, it cannot learn of changes.
        latest = [r for kind in (Sighting, Utterance, Note) for r in snapshot.latest(kind)]
        horizon_s = max(
            (*(r.time.timestamp() for r in latest), *(k.latest_s for k in kinds.values())),
            default=0.0,
        )
        return {
            kind: (tally.changes, tally.ended_s + tally.open * horizon_s - tally.open_starts_s)
            for kind, tally in kinds.items()
        }

    def _tally(self) -> dict[str, _Tally]:
        kinds: dict[str, _Tally] = defaultdict(_Tally)
        for fact in self._snapshot.latest(Fact, limit=_LATEST_FACTS):
            tally = kinds[fact.kind]
            tally.changes += bool(fact.superseded_by)
            tally.latest_s = max(tally.latest_s, fact.time.timestamp())
            if fact.valid_until:
                tally.ended_s += max(0.0, (fact.valid_until - fact.time).total_seconds())
            else:
                tally.open += 1
                tally.open_starts_s += fact.time.timestamp()
        return kinds

    def rate_per_s(self, kind: str) -> float:
        assumed = math.log(2) / (_HALF_LIFE_DAYS.get(kind, _OTHER_HALF_LIFE_DAYS) * DAY_S)
        return rate_per_s(*self._record.get(kind, (0, 0.0)), assumed, _ASSUMED_CHANGES)

    def freshness(self, fact: Fact) -> float:
        """The chance that it has not changed since it was last told, or held for a planner."""
        times = [s.time for s in fact.sources] + [c.time for c in fact.checks if c.held]
        age_s = (self._snapshot.now - max([fact.time, *times])).total_seconds()
        return max(_LEAST, math.exp(-self.rate_per_s(fact.kind) * max(age_s, 0.0)))

    def confidence(self, fact: Fact) -> float:
        if fact.superseded_by:
            return 0.0
        return round((1 - _DOUBT**fact.weight) * self.freshness(fact), 3)

    def of_evidence(self, record_ids: Sequence[str]) -> float:
        """The freshness of the freshest live fact among these records, or resting on them.

        It is 0 for a former fact whose successor proved wrong: that does not bring it back.
        """
        snapshot = self._snapshot
        found = [*snapshot.get(record_ids), *snapshot.select(Fact, about=record_ids)]
        live = [fact for fact in found if isinstance(fact, Fact) and not fact.superseded_by]
        # The store has them also when the read's filters hide them.
        ids = (fact.superseded_by or "" for fact in found if isinstance(fact, Fact))
        successors = snapshot.store.get_many(ids, Fact)
        is_lost = any(f.is_retracted or f.as_of(snapshot.at).weight <= 0 for f in successors)
        return max(map(self.freshness, live), default=0.0 if is_lost else 1.0)
