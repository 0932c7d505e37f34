"""Where an entity usually is. Thousands of sightings count, so one of each kind is read."""

from collections.abc import Callable, Hashable
from datetime import date, datetime, time, tzinfo
from functools import lru_cache
from typing import cast

import numpy as np
from msgspec.structs import replace

from robomem.recall import placements
from robomem.recall.presence import RECENT, subject_of
from robomem.recall.snapshot import Snapshot
from robomem.records.geometry import Position
from robomem.records.observations import Observation, Sighting, Utterance
from robomem.records.profiles import Placement
from robomem.records.times import from_ns, to_us
from robomem.store.entity_index import name_key
from robomem.store.queries import Repeats

#: How many of the latest sightings count.
HABITUAL = 2000
#: Being seen in one spot on this many days outweighs having been told that it belongs in another.
_DAYS_OF_HABIT = 3
_HOUR_US = 3600 * 10**6


def usual_placement(snapshot: Snapshot, entity_id: str) -> tuple[Placement, float] | None:
    """The spot where it was seen on most days, and the share of the days seen that this is."""
    members, is_person = (
        snapshot.members(entity_id),
        snapshot.entity_index[entity_id].kind == "person",
    )
    types: tuple[type[Observation], ...] = (Sighting, Utterance) if is_person else (Sighting,)
    repeats = snapshot.repeats(
        *types,
        about=members,
        among=HABITUAL,
        keep=lambda observation: subject_of(observation) in members and observation.is_located,
    )
    rules = placements.facts_of_kind(snapshot, entity_id, "belongs", None)
    standing = (fact for fact in rules if not fact.superseded_by)
    rule = max(standing, key=lambda fact: placements.told_at(fact, None), default=None)
    if not repeats:
        return (placements.told(snapshot, rule, None), 1.0) if rule else None
    seen = _Sightings(snapshot, repeats)
    in_place = seen.commonest(seen.all, lambda o: o.place_id and snapshot.canonical(o.place_id))
    in_spot = in_place if is_person else seen.commonest(in_place, _SpotKeys())
    if rule and seen.days(in_spot[seen.starts_us[in_spot] > to_us(rule.time)]) < _DAYS_OF_HABIT:
        return placements.told(snapshot, rule, None), 1.0
    return seen.placement(in_spot), seen.days(in_spot) / seen.days(seen.all)


class _Sightings:
    """An array for each of their fields. A set of them is an array of indexes, oldest first."""

    def __init__(self, snapshot: Snapshot, repeats: list[Repeats]):
        self._snapshot = snapshot
        self._examples = [cast(Observation, each.example) for each in repeats]
        counts = [len(each.rows) for each in repeats]
        self._kinds: np.ndarray = np.repeat(np.arange(len(repeats)), counts)
        self._keys, self.starts_us, self._ends_us = np.concatenate([r.rows for r in repeats]).T
        self.all = np.lexsort((self._keys, self.starts_us))[-HABITUAL:]
        bounds_us = self.starts_us.min(), self._ends_us.max()
        first, last = (snapshot.date_of(from_ns(int(us) * 1000)).year for us in bounds_us)
        midnights = np.concatenate(
            [_midnights_us(snapshot.zone, y) for y in range(first, last + 1)]
        )
        self._first_days = midnights.searchsorted(np.asarray(self.starts_us), "right")
        self._last_days = midnights.searchsorted(np.asarray(self._ends_us), "right")

    def days(self, some: np.ndarray) -> int:
        firsts, lasts = self._first_days[some], self._last_days[some]
        # Each adds the days that those before it have not reached.
        reached = np.maximum.accumulate(np.concatenate(([-1], lasts[:-1])))
        return int(np.maximum(lasts - np.maximum(firsts - 1, reached), 0).sum())

    def commonest(self, some: np.ndarray, key: Callable[[Observation], Hashable]) -> np.ndarray:
        """Days count first, so that one long look does not outweigh a habit."""
        kinds, numbers = self._kinds[some], dict[Hashable, int]()
        number_of_kind = np.zeros(len(self._examples), np.intp)
        for kind in dict.fromkeys(kinds.tolist()):
            number_of_kind[kind] = numbers.setdefault(key(self._examples[kind]), len(numbers))
        groups = number_of_kind[kinds]
        most_days = np.bincount(groups, self._last_days[some] - self._first_days[some] + 1)
        best, best_weight = some, (0, 0, 0, 0)
        for number in np.argsort(-most_days, kind="stable"):
            if most_days[number] < best_weight[0]:
                break
            if (weight := self._weight(group := some[groups == number])) > best_weight:
                best, best_weight = group, weight
        return best

    def _weight(self, some: np.ndarray) -> tuple[int, int, int, int]:
        hours = len(set((self.starts_us[some] // _HOUR_US).tolist()))
        return self.days(some), hours, int((self._ends_us - self.starts_us)[some].sum()), len(some)

    def placement(self, some: np.ndarray) -> Placement:
        snapshot, latest = self._snapshot, some[-RECENT:]
        keys, kinds = self._keys[latest].tolist(), self._kinds[latest].tolist()
        stored = snapshot.store.hits.get(keys)
        run = [stored.get(key, self._examples[kind]) for key, kind in zip(keys, kinds, strict=True)]
        seen = snapshot.visible(cast(list[Observation], run), words=False)
        stay = placements.stay(snapshot, "seen", seen)
        start_us, end_us = int(self.starts_us[some].min()), int(self._ends_us[some].max())
        return replace(stay, time=from_ns(start_us * 1000), end=from_ns(end_us * 1000))


@lru_cache(maxsize=128)
def _midnights_us(zone: tzinfo, year: int) -> np.ndarray:
    days = range(date(year, 1, 1).toordinal(), date(year, 12, 31).toordinal() + 1)
    return np.array([to_us(datetime.combine(date.fromordinal(d), time.min, zone)) for d in days])


class _SpotKeys:
    """One key for the sightings of one spot: a log's word for it, else its position."""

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
