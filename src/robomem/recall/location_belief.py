"""Estimates where an entity is now, from its past moves and from past searches for it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from robomem.recall.decay import DAY_S, rate_per_s
from robomem.recall.placements import are_close, described, placements
from robomem.recall.presence import RECENT_SIGHTINGS
from robomem.recall.snapshot import Snapshot, cached_per_snapshot
from robomem.records.observations import Absence
from robomem.records.outcomes import Outcome
from robomem.records.profiles import Placement
from robomem.store.entity_index import name_key

#: The number of latest sightings and outcomes that the estimate uses.
MAX_SIGHTINGS, _MAX_OUTCOMES = 200, 60
#: The prior half-life of a location, until the entity or its class has been observed moving.
HALF_LIFE_S = {"person": 1800.0, "object": 3 * DAY_S}
#: An object with fewer moves than `_MIN_OWN_MOVES` takes its prior rate of moving from other
#: objects with its label, at most `_MAX_PEERS` of them.
_MIN_OWN_MOVES, _MAX_PEERS = 5, 4
#: A past stay's weight halves with each half-life. It stops falling at the maximum age, because the
#: robot may have been off.
_STAY_HALF_LIFE_S, _MAX_STAY_AGE_S = 45 * DAY_S, 135 * DAY_S
#: The weight of a spot where the entity was never seen. One past stay weighs about 1.
_NEW_SPOT_WEIGHT = 0.5
#: A past stay's weight is multiplied by this if it directly followed a stay in the spot where the
#: entity was last seen.
_TRANSITION_WEIGHT = 2.0
#: Added to a stay's weight for each time a planner found the entity there, because searches show
#: where it is when it is wanted.
_FOUND_WEIGHT = 4.0
#: The probability that a search of a spot misses an entity that is there.
_MISS_PROBABILITY = 0.05


class LocationBelief:
    """The probability that an entity is in each of its known spots.

    The model is that the entity has either stayed put, or moved as it did in the past.
    """

    def __init__(self, snapshot: Snapshot, entity_id: str, history: Sequence[Placement]):
        self._snapshot = snapshot
        self._entity_id = entity_id
        self._history = history
        self._stays = [stay for stay in history if stay.state != "gone"]
        members = snapshot.members(entity_id)
        self._outcomes = snapshot.latest(
            Outcome, about=members, limit=_MAX_OUTCOMES, keep=lambda o: o.sought_id in members
        )
        self._rate_per_s = self._move_rate()

    def by_spot(self) -> dict[str, float]:
        """Return each known spot's probability, keyed by the text from `described`.

        The sum is below 1. The rest is the probability of a spot where the entity was never seen.
        """
        if not self._stays:
            return {}
        last, now = self._stays[-1], self._snapshot.now
        stay = math.exp(-self._leaving_rate(last) * _seconds(last.end, now))
        weights = self._weights(last)
        total = sum(weights.values()) + _NEW_SPOT_WEIGHT
        probabilities = {spot: (1 - stay) * weight / total for spot, weight in weights.items()}
        probabilities[described(last)] += stay
        elsewhere = (1 - stay) * _NEW_SPOT_WEIGHT / total
        # An entity that was found gone has certainly moved, however recently it was seen.
        if self._history[-1].state == "gone":
            probabilities = {spot: weight / total for spot, weight in weights.items()}
            elsewhere = _NEW_SPOT_WEIGHT / total
        for spot, factor in self._empty_spot_factors(last).items():
            probabilities[spot] *= factor
        total = sum(probabilities.values()) + elsewhere
        return {spot: probability / total for spot, probability in probabilities.items()}

    def _move_rate(self) -> float:
        snapshot = self._snapshot
        entity = snapshot.entity_index[self._entity_id]
        rate = math.log(2) / HALF_LIFE_S.get(entity.kind, HALF_LIFE_S["object"])
        if entity.kind != "object":
            # People keep the prior rate, because the robot sees too few of their moves to learn
            # one.
            return rate
        moves, observed_s = _moves(self._history)
        if moves < _MIN_OWN_MOVES and entity.label != "object":
            peers = [
                other.id
                for other in snapshot.entity_index.entities(
                    "object", snapshot.at, snapshot.entity_index.labelled(entity.label)
                )
                if other.label == entity.label and other.id != entity.id
            ]
            counts = [_recent_moves(snapshot, i) for i in peers[-_MAX_PEERS:]]
            rate = rate_per_s(sum(m for m, _ in counts), sum(s for _, s in counts), rate, 1.0)
        return rate_per_s(moves, observed_s, rate, 1.0)

    def _leaving_rate(self, last: Placement) -> float:
        """Return the rate per second at which the entity leaves its last spot.

        The rate is per spot, because things stay longest where they belong. Failed searches count
        as moves that the robot did not see.
        """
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
                weight += _FOUND_WEIGHT * sum(stay.time <= time <= stay.end for time in finds)
            if before == last_spot:
                weight *= _TRANSITION_WEIGHT
            age_s = min(_seconds(stay.end, last.end), _MAX_STAY_AGE_S)
            before = described(stay)
            weights[before] += weight * 0.5 ** (age_s / _STAY_HALF_LIFE_S)
        return weights

    def _empty_spot_factors(self, last: Placement) -> dict[str, float]:
        """Return a probability multiplier for each spot found empty since the last stay ended."""
        snapshot, factors = self._snapshot, {}
        members = snapshot.members(self._entity_id)
        spots = {described(stay): stay for stay in self._stays}
        for absence in snapshot.select(Absence, about=members, since=last.end):
            return_probability = 1 - math.exp(
                -self._rate_per_s * _seconds(absence.end, snapshot.now)
            )
            for spot, stay in spots.items():
                is_covered = covers(snapshot.place_name(absence.place_id), absence.on, stay) or (
                    absence.position
                    and stay.position
                    and are_close(absence.position, stay.position)
                )
                if is_covered and not (absence.end == last.end and _same(stay, last)):
                    factors[spot] = (
                        _MISS_PROBABILITY + (1 - _MISS_PROBABILITY) * return_probability / 2
                    )
        return factors


def covers(place: str | None, on: str | None, stay: Placement) -> bool:
    """Return whether a search of a place, or of one support in it, covers a stay's spot."""
    if on and stay.on:
        return name_key(on) == name_key(stay.on) and place in (None, stay.place)
    return place is not None and place == stay.place


def _same(one: Placement, other: Placement) -> bool:
    return one.state != "gone" and described(one) == described(other)


@cached_per_snapshot
def _recent_moves(snapshot: Snapshot, entity_id: str) -> tuple[int, float]:
    return _moves(placements(snapshot, entity_id, limit=RECENT_SIGHTINGS, cited=0))


def _moves(history: Sequence[Placement]) -> tuple[int, float]:
    """Return the number of moves in the history, and the seconds that it spans."""
    if not history:
        return 0, 0.0
    moves = sum(a.state != "gone" and not _same(b, a) for a, b in pairwise(history))
    return moves, _seconds(history[0].time, history[-1].end)


def _seconds(start: datetime, end: datetime) -> float:
    return (end - start).total_seconds() if end > start else 0.0
