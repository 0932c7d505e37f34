"""How likely a thing is to be in each of its spots now, from its moves and from past searches."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from robomem.recall.decay import DAY_S, rate_per_s
from robomem.recall.placements import described, placements
from robomem.recall.presence import RECENT
from robomem.recall.snapshot import Snapshot, cached_per_snapshot
from robomem.records.observations import Absence
from robomem.records.outcomes import Outcome
from robomem.records.profiles import Placement
from robomem.store.entity_index import name_key

#: How many of the latest sightings and outcomes are weighed.
SIGHTINGS, _OUTCOMES = 200, 60
#: What is assumed of a thing until it, or others of its class, have been watched.
HALF_LIFE_S = {"person": 1800.0, "object": 3 * DAY_S}
#: With fewer moves than this of its own, an object borrows from so many of its class.
_ENOUGH_MOVES, _PEERS = 5, 4
#: A stay of the first age counts half. Past the second it loses no more, as the robot may be off.
_MEMORY_S, _OLDEST_S = 45 * DAY_S, 135 * DAY_S
#: The weight of "somewhere new", beside that of one stay.
_ELSEWHERE = 0.5
#: A stay counts this much more if it followed one in the spot where the thing was last.
_SAME_START = 2.0
#: And if a planner found the thing there: searches show where it is when it is wanted.
_FOUND = 4.0
#: The chance that a look misses what is there.
_OVERLOOKED = 0.05


class LocationBelief:
    """It is still in its last spot, or else it has moved as it did before."""

    def __init__(self, snapshot: Snapshot, entity_id: str, history: Sequence[Placement]):
        self._snapshot = snapshot
        self._entity_id = entity_id
        self._history = history
        self._stays = [stay for stay in history if stay.state != "gone"]
        members = snapshot.members(entity_id)
        self._outcomes = snapshot.latest(
            Outcome, about=members, limit=_OUTCOMES, keep=lambda o: o.sought_id in members
        )
        self._rate_per_s = self._own_rate()

    def by_spot(self) -> dict[str, float]:
        """The keys are `described`. What is left of 1 is the chance of somewhere new."""
        if not self._stays:
            return {}
        last, now = self._stays[-1], self._snapshot.now
        stay = math.exp(-self._leaving_rate(last) * _seconds(last.end, now))
        weights = self._weights(last)
        total = sum(weights.values()) + _ELSEWHERE
        chances = {spot: (1 - stay) * weight / total for spot, weight in weights.items()}
        chances[described(last)] += stay
        elsewhere = (1 - stay) * _ELSEWHERE / total
        if self._history[-1].state == "gone":  # so it has moved, however lately it was seen
            chances = {spot: weight / total for spot, weight in weights.items()}
            elsewhere = _ELSEWHERE / total
        for spot, factor in self._looked_in(last).items():
            chances[spot] *= factor
        total = sum(chances.values()) + elsewhere
        return {spot: chance / total for spot, chance in chances.items()}

    def _own_rate(self) -> float:
        snapshot = self._snapshot
        entity = snapshot.entity_index[self._entity_id]
        rate = math.log(2) / HALF_LIFE_S.get(entity.kind, HALF_LIFE_S["object"])
        if entity.kind != "object":
            return rate  # A person is mostly out of sight, so few of their moves are seen.
        moves, watched_s = _moves(self._history)
        if moves < _ENOUGH_MOVES and entity.label != "object":
            peers = [
                other.id
                for other in snapshot.entity_index.entities(
                    "object", snapshot.at, snapshot.entity_index.labelled(entity.label)
                )
                if other.label == entity.label and other.id != entity.id
            ]
            counts = [_recent_moves(snapshot, i) for i in peers[-_PEERS:]]
            rate = rate_per_s(sum(m for m, _ in counts), sum(s for _, s in counts), rate, 1.0)
        return rate_per_s(moves, watched_s, rate, 1.0)

    def _leaving_rate(self, last: Placement) -> float:
        """A thing rests longest in its home. Failed searches show the moves that went unseen."""
        rate = self._rate_per_s
        if self._snapshot.entity_index[self._entity_id].kind == "object":
            left = [pair for pair in pairwise(self._history) if _same(pair[0], last)]
            stayed_s = sum(_seconds(a.time, a.end) + _seconds(a.end, b.time) / 2 for a, b in left)
            rate = rate_per_s(len(left), stayed_s + _seconds(last.time, last.end), rate, 2.0)
        tried = [(o.held, o.age_s) for o in self._outcomes if o.age_s is not None]
        waited_s = sum(age_s if held else age_s / 2 for held, age_s in tried)
        return rate_per_s(sum(not held for held, _ in tried), waited_s, rate, 3.0)

    def _weights(self, last: Placement) -> dict[str, float]:
        weights: dict[str, float] = defaultdict(float)
        finds = [outcome.time for outcome in self._outcomes if outcome.held or outcome.found]
        before, last_spot = None, described(last)
        for stay in self._stays:
            weight = 1.0 + min(3.0, _seconds(stay.time, stay.end) / DAY_S)
            if finds:
                weight += _FOUND * sum(stay.time <= time <= stay.end for time in finds)
            if before == last_spot:
                weight *= _SAME_START
            age_s = min(_seconds(stay.end, last.end), _OLDEST_S)
            before = described(stay)
            weights[before] += weight * 0.5 ** (age_s / _MEMORY_S)
        return weights

    def _looked_in(self, last: Placement) -> dict[str, float]:
        """For each spot that was found empty since: the chance that this misleads by now."""
        snapshot, factors = self._snapshot, {}
        members = snapshot.members(self._entity_id)
        spots = {described(stay): stay for stay in self._stays}
        for absence in snapshot.select(Absence, about=members, since=last.end):
            is_back = 1 - math.exp(-self._rate_per_s * _seconds(absence.end, snapshot.now))
            for spot, stay in spots.items():
                if not (absence.end == last.end and _same(stay, last)) and covers(
                    snapshot.place_name(absence.place_id), absence.on, stay
                ):
                    factors[spot] = _OVERLOOKED + (1 - _OVERLOOKED) * is_back / 2
        return factors


def covers(place: str | None, on: str | None, stay: Placement) -> bool:
    """Whether a look in a place, or at one support in it, takes in a stay's spot."""
    if on and stay.on:
        return name_key(on) == name_key(stay.on) and place in (None, stay.place)
    return place is not None and place == stay.place


def _same(one: Placement, other: Placement) -> bool:
    return one.state != "gone" and described(one) == described(other)


@cached_per_snapshot
def _recent_moves(snapshot: Snapshot, entity_id: str) -> tuple[int, float]:
    return _moves(placements(snapshot, entity_id, limit=RECENT, cited=0))


def _moves(history: Sequence[Placement]) -> tuple[int, float]:
    """How often a spot was left, in how long a time."""
    if not history:
        return 0, 0.0
    moves = sum(a.state != "gone" and not _same(b, a) for a, b in pairwise(history))
    return moves, _seconds(history[0].time, history[-1].end)


def _seconds(start: datetime, end: datetime) -> float:
    return (end - start).total_seconds() if end > start else 0.0
