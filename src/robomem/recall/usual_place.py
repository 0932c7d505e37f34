"""Finds where an entity usually is.

The answer rests on thousands of sightings. For speed, those that differ only in time are read as
one group.
"""

from collections.abc import Callable, Hashable
from datetime import date, datetime, time, tzinfo
from functools import lru_cache
from typing import cast

import numpy as np
from msgspec.structs import replace

from robomem.recall import placements
from robomem.recall.presence import RECENT_SIGHTINGS, subject_of
from robomem.recall.snapshot import Snapshot
from robomem.records.geometry import Position
from robomem.records.observations import ROBOT, Observation, Sighting, Utterance
from robomem.records.profiles import Placement
from robomem.records.times import from_ns, to_us
from robomem.store.entity_index import name_key
from robomem.store.queries import Repeats

#: The number of latest sightings that decide the usual place.
USUAL_PLACE_SIGHTINGS = 2000
#: Sightings in one spot on this many days override a statement that the entity belongs elsewhere.
_MIN_DAYS_TO_OVERRIDE = 3
_HOUR_US = 3600 * 10**6


def usual_placement(snapshot: Snapshot, entity_id: str) -> tuple[Placement, float] | None:
    """Return the spot where the entity was seen on most days, and its share of the days seen."""
    members, is_person = (
        snapshot.members(entity_id),
        snapshot.entity_index[entity_id].kind == "person",
    )
    types: tuple[type[Observation], ...] = (Sighting, Utterance) if is_person else (Sighting,)
    repeats = snapshot.repeats(
        *types,
        about=members,
        among=USUAL_PLACE_SIGHTINGS,
        keep=lambda observation: (
            subject_of(observation) in members
            and observation.is_located
            and getattr(observation, "on", None) != ROBOT
        ),
    )
    rules = placements.facts_of_kind(snapshot, entity_id, "belongs", None)
    current = (fact for fact in rules if not fact.superseded_by)
    rule = max(current, key=lambda fact: placements.stated_at(fact, None), default=None)
    if not repeats or (not is_person and snapshot.entity_index.is_hidden(entity_id)):
        return (placements.stated_placement(snapshot, rule, None), 1.0) if rule else None
    seen = _Sightings(snapshot, repeats)
    in_place = seen.commonest(seen.all, lambda o: o.place_id and snapshot.canonical(o.place_id))
    in_spot = in_place if is_person else seen.commonest(in_place, _SpotKeys())
    if (
        rule
        and seen.days(in_spot[seen.starts_us[in_spot] > to_us(rule.time)]) < _MIN_DAYS_TO_OVERRIDE
    ):
        return placements.stated_placement(snapshot, rule, None), 1.0
    return seen.placement(in_spot), seen.days(in_spot) / seen.days(seen.all)


class _Sightings:
    """An entity's sightings as parallel arrays. A subset is an array of indexes, oldest first."""

    def __init__(self, snapshot: Snapshot, repeats: list[Repeats]):
        self._snapshot = snapshot
        self._examples = [cast(Observation, each.example) for each in repeats]
        counts = [len(each.rows) for each in repeats]
        self._repeat_indexes: np.ndarray = np.repeat(np.arange(len(repeats)), counts)
        self._keys, self.starts_us, self._ends_us = np.concatenate([r.rows for r in repeats]).T
        self.all = np.lexsort((self._keys, self.starts_us))[-USUAL_PLACE_SIGHTINGS:]
        bounds_us = self.starts_us.min(), self._ends_us.max()
        first, last = (snapshot.date_of(from_ns(int(us) * 1000)).year for us in bounds_us)
        midnights = np.concatenate(
            [_midnights_us(snapshot.zone, y) for y in range(first, last + 1)]
        )
        self._first_days = midnights.searchsorted(np.asarray(self.starts_us), "right")
        self._last_days = midnights.searchsorted(np.asarray(self._ends_us), "right")

    def days(self, indexes: np.ndarray) -> int:
        firsts, lasts = self._first_days[indexes], self._last_days[indexes]
        # Each sighting adds only the days that earlier ones have not covered.
        reached = np.maximum.accumulate(np.concatenate(([-1], lasts[:-1])))
        return int(np.maximum(lasts - np.maximum(firsts - 1, reached), 0).sum())

    def commonest(self, indexes: np.ndarray, key: Callable[[Observation], Hashable]) -> np.ndarray:
        """Group the sightings by `key`, and return the group that was seen on the most days.

        Days count before duration, so that one long observation does not outweigh a habit.
        """
        repeat_indexes, numbers = self._repeat_indexes[indexes], dict[Hashable, int]()
        group_of_repeat = np.zeros(len(self._examples), np.intp)
        for repeat_index in dict.fromkeys(repeat_indexes.tolist()):
            group_of_repeat[repeat_index] = numbers.setdefault(
                key(self._examples[repeat_index]), len(numbers)
            )
        groups = group_of_repeat[repeat_indexes]
        max_days = np.bincount(groups, self._last_days[indexes] - self._first_days[indexes] + 1)
        best, best_weight = indexes, (0, 0, 0, 0)
        for number in np.argsort(-max_days, kind="stable"):
            if max_days[number] < best_weight[0]:
                break
            if (weight := self._rank_key(group := indexes[groups == number])) > best_weight:
                best, best_weight = group, weight
        return best

    def _rank_key(self, indexes: np.ndarray) -> tuple[int, int, int, int]:
        hours = len(set((self.starts_us[indexes] // _HOUR_US).tolist()))
        return (
            self.days(indexes),
            hours,
            int((self._ends_us - self.starts_us)[indexes].sum()),
            len(indexes),
        )

    def placement(self, indexes: np.ndarray) -> Placement:
        snapshot, latest = self._snapshot, indexes[-RECENT_SIGHTINGS:]
        keys, repeat_indexes = self._keys[latest].tolist(), self._repeat_indexes[latest].tolist()
        stored = snapshot.store.hits.get(keys)
        run = [
            stored.get(key, self._examples[repeat_index])
            for key, repeat_index in zip(keys, repeat_indexes, strict=True)
        ]
        seen = snapshot.visible(cast(list[Observation], run), words=False)
        stay = placements.observed_placement(snapshot, "seen", seen)
        start_us, end_us = int(self.starts_us[indexes].min()), int(self._ends_us[indexes].max())
        return replace(stay, time=from_ns(start_us * 1000), end=from_ns(end_us * 1000))


@lru_cache(maxsize=128)
def _midnights_us(zone: tzinfo, year: int) -> np.ndarray:
    days = range(date(year, 1, 1).toordinal(), date(year, 12, 31).toordinal() + 1)
    return np.array([to_us(datetime.combine(date.fromordinal(d), time.min, zone)) for d in days])


class _SpotKeys:
    """A grouping key that is the same for all sightings in one spot.

    The key is the support label ("desk") if a log gave one or there is no position. Otherwise it is
    a position, which nearby sightings share.
    """

    def __init__(self) -> None:
        self._centres: list[Position] = []

    def __call__(self, observation: Observation) -> Hashable:
        if not isinstance(observation, Sighting):
            return None
        if observation.position is None or (observation.on and observation.camera is None):
            return name_key(observation.on or "")
        for centre in self._centres:
            if placements.are_close(centre, observation.position):
                return centre
        self._centres.append(observation.position)
        return observation.position
