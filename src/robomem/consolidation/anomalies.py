"""Detects strangers, and people or objects in an unusual place or at an unusual time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

from robomem.records.entities import UNDECIDED_VOICE, Entity
from robomem.records.events import Event, EventKind
from robomem.records.geometry import Position
from robomem.records.ids import make_id
from robomem.records.observations import Sighting, Utterance
from robomem.records.summaries import cited_id
from robomem.store.entity_index import name_key
from robomem.store.reader import StoreReader
from robomem.store.summarised import presence

#: The days of history used for objects, and for people, whose habits change faster.
WINDOW_DAYS, _PEOPLE_WINDOW_DAYS = 365, 120
#: Nothing is unusual before this many days are on record.
_MIN_DAYS = 5
#: The days on record that a person needs before being judged against their own habits. One person
#: visits fewer places than a household, so their pattern takes longer to learn.
_MIN_PERSON_DAYS = 14
#: An event is rare if it happened on at most this share of days.
_RARE_SHARE = 0.03
#: Strangers must be seen on a larger share of days to be usual, as an intruder may come back.
_RARE_STRANGER_SHARE = 0.06
#: An entity that does something rare on more than this share of days is erratic, and raises no
#: alert.
_ERRATIC_SHARE = 0.1
#: Until this many days are on record, rare events do not count towards being erratic, because
#: everything is new at first.
_WARM_UP_DAYS = 3
#: An object that moves around raises no alert if it was seen on fewer than `_YOUNG_DAYS` days, and
#: already turned up in a new spot within the last `_EXPLORING_DAYS`.
_YOUNG_DAYS, _EXPLORING_DAYS = 35, 14
#: An unnamed person who has come on this many days is no stranger.
_FAMILIAR_DAYS = 3
_ALERT_COOLDOWN = timedelta(hours=1)
#: Presence at one hour also makes this many hours on each side usual. Strangers get a wider margin.
_HOUR_TOLERANCE, _STRANGER_HOUR_TOLERANCE = 1, 2
#: Place and hour are tested together only at night. By day, people enter any room at any hour.
_NIGHT_HOURS = range(6)
#: A weekday is a day off if people were present on at most this share of its occurrences. It is
#: judged only once `_MIN_WEEKS` of them are on record.
_DAY_OFF_SHARE, _MIN_WEEKS = 0.1, 3
#: When no place is known, positions within this distance are one spot.
_SAME_SPOT_M = 1.5
#: The one entity that stands for all the people who have no name in an observation log.
ANYONE = make_id("person", "any in a log")
_PEOPLE, _STRANGERS, _ACTIVE = "people", "strangers", "active"


class _RarityTest(NamedTuple):
    """Tests whether `key` happened on at most `share` of the days on which `among` happened."""

    key: tuple[Hashable, ...]
    among: Hashable
    min_days: int
    share: float
    reason: str


class AnomalyDetector:
    """Judges each sighting or utterance against the days before. Feed it records in time order."""

    def __init__(self, store: StoreReader, zone: tzinfo):
        self._store = store
        self._zone = zone
        #: For each kind of event, the days on which it happened, as date ordinals in rising order.
        self._days: dict[Hashable, list[int]] = defaultdict(list)
        self._spots: dict[str, dict[Hashable, str]] = defaultdict(dict)
        self._last_spot: dict[str, Hashable] = {}
        self._last_alert: dict[str, datetime] = {}
        #: For each person, the circumstances of their latest presence, if it was usual.
        self._last_usual: dict[str, tuple[Hashable, ...] | None] = {}
        self._entity_index = store.entity_index

    def catch_up(self) -> None:
        """Pick up the names and merges that were stored since the last call."""
        self._entity_index = self._store.entity_index

    def see(self, record: Sighting | Utterance) -> Event | None:
        entity_index = self._entity_index
        subject = record.entity_id if isinstance(record, Sighting) else record.speaker_id
        entity = entity_index.get(entity_index.canonical(subject, record.time)) if subject else None
        if entity is None or entity.kind == "place":
            return None
        local = record.time.astimezone(self._zone)
        self._mark(_ACTIVE, local.toordinal())
        self._mark(("on", _ACTIVE, local.weekday()), local.toordinal())
        if entity.kind == "person":
            return self._person(record, entity, local)
        return self._object(record, entity, local) if isinstance(record, Sighting) else None

    def _mark(self, key: Hashable, day: int) -> None:
        days = self._days[key]
        if not days or day > days[-1]:
            days.append(day)

    def _count(self, key: Hashable, day: int, window: int = _PEOPLE_WINDOW_DAYS) -> int:
        """Return on how many of the `window` days before `day` the event happened."""
        days = self._days.get(key, ())
        return bisect_left(days, day) - bisect_left(days, day - window)

    def _is_new_today(self, key: Hashable, day: int) -> bool:
        days = self._days.get(key)
        return not days or days[-1] < day

    def _rare_counts(
        self, test: _RarityTest, day: int, window: int = _PEOPLE_WINDOW_DAYS
    ) -> tuple[int, int] | None:
        """If the event is unusual, return (days on which it happened, days observed)."""
        seen, total = self._count(test.key, day, window), self._count(test.among, day, window)
        if seen > test.share * total or total < _WARM_UP_DAYS:
            return None
        novelty = ("novel", *test.key[:2])
        is_erratic = self._count(novelty, day, window) > _ERRATIC_SHARE * total
        self._mark(novelty, day)
        return None if is_erratic or total < test.min_days else (seen, total)

    def _place(self, record: Sighting | Utterance) -> tuple[str | None, str]:
        if record.place_id is None:
            return None, ""
        place_id = self._entity_index.canonical(record.place_id, record.time)
        return place_id, f"in the {self._entity_index.display(place_id, record.time)}"

    def _person(self, record: Sighting | Utterance, who: Entity, local: datetime) -> Event | None:
        day, hour = local.toordinal(), local.hour
        names = self._entity_index.names(who.id, record.time)
        if who.label == UNDECIDED_VOICE and not names:
            return None
        if names:
            is_new = who.time.astimezone(self._zone).toordinal() >= day
            is_stranger = is_new and all(name.source == "log" for name in names)
        else:
            is_stranger = who.id == ANYONE or self._count(who.id, day) < _FAMILIAR_DAYS
        place_id, there = self._place(record)
        end = min(record.end, record.time + timedelta(days=1)).astimezone(self._zone)
        last_hour = end.hour + 24 * (end.toordinal() - day)
        # Only earlier days count, so the next sentence of a conversation is as usual as the last.
        circumstances = day, hour, last_hour, place_id, is_stranger, bool(names)
        if self._last_usual.get(who.id) == circumstances:
            return None
        if is_stranger:
            reason = self._stranger_reason(place_id, there, hour, day)
        else:
            reason = self._known_person_reason(who.id, place_id, there, hour, day)
        if reason is None and self._is_new_today(who.id, day):
            reason = self._day_off_reason(local, is_stranger)
        self._last_usual[who.id] = None if reason else circumstances

        near = _STRANGER_HOUR_TOLERANCE if is_stranger else _HOUR_TOLERANCE
        hours = {each % 24 for each in range(hour - near, last_hour + near + 1)}
        groups = [who.id, *[_STRANGERS] * is_stranger, *[_PEOPLE] * bool(names or not is_stranger)]
        for group in groups:
            self._mark(group, day)
            self._mark(("on", group, local.weekday()), day)
            self._mark(("in", group, place_id), day)
            for each in hours:
                self._mark(("at", group, each), day)
        for each in hours:
            self._mark(("then", place_id, each), day)

        last_alert = self._last_alert.get(who.id)
        if reason is None or (
            last_alert is not None and abs(record.time - last_alert) < _ALERT_COOLDOWN
        ):
            return None
        self._last_alert[who.id] = record.time
        shown = self._entity_index.display(who.id, record.time)
        shown = (f"A stranger, {shown}," if names else "A stranger") if is_stranger else shown
        what = f"{shown} was {there or 'here'} at {local:%H:%M}"
        return self._event("unusual_person", record, who, what, reason)

    def _stranger_reason(self, place_id: str | None, there: str, hour: int, day: int) -> str | None:
        total = self._count(_ACTIVE, day)
        if total < _MIN_DAYS:
            return None
        seen, where = min(
            (self._count(("in", _STRANGERS, place_id), day), there or "here"),
            (self._count(("at", _STRANGERS, hour), day), "here at this hour"),
            key=lambda counted: counted[0],
        )
        # Strangers on up to two earlier days do not make strangers usual, because the household's
        # own people were strangers at first.
        if seen > max(min(2, total // _MIN_DAYS), _RARE_STRANGER_SHARE * total):
            return None
        return f"a stranger was {where} on {_days_phrase(seen, total)}"

    def _day_off_reason(self, local: datetime, is_stranger: bool) -> str | None:
        """Return a reason if people are present on most days, but rarely on this weekday."""
        day, weekday = local.toordinal(), local.weekday()
        weeks = self._count(("on", _ACTIVE, weekday), day)
        if weeks < _MIN_WEEKS or 2 * self._count(_PEOPLE, day) < self._count(_ACTIVE, day):
            return None
        seen = self._count(("on", _PEOPLE, weekday), day)
        strangers = self._count(("on", _STRANGERS, weekday), day) if is_stranger else 0
        if max(seen, strangers) > _DAY_OFF_SHARE * weeks:
            return None
        return _reason("anyone was here", seen, weeks, f"{local:%A}s")

    def _known_person_reason(
        self, who: str, place_id: str | None, there: str, hour: int, day: int
    ) -> str | None:
        name = self._entity_index.display(who)
        tests = [
            _RarityTest(
                ("at", _PEOPLE, hour),
                _PEOPLE,
                _MIN_DAYS,
                _RARE_SHARE,
                "anyone was about at this hour",
            ),
            _RarityTest(
                ("at", who, hour), who, _MIN_PERSON_DAYS, 0, f"{name} was about at this hour"
            ),
        ]
        if place_id is not None:
            tests += [
                _RarityTest(
                    ("in", _PEOPLE, place_id),
                    _PEOPLE,
                    _MIN_DAYS,
                    _RARE_SHARE,
                    f"anyone was {there}",
                ),
                _RarityTest(("in", who, place_id), who, _MIN_PERSON_DAYS, 0, f"{name} was {there}"),
            ]
        if place_id is not None and hour in _NIGHT_HOURS:
            claim = f"anyone was {there} at this hour"
            tests.append(
                _RarityTest(("then", place_id, hour), _PEOPLE, _MIN_DAYS, _RARE_SHARE / 3, claim)
            )
        found = [
            (test, self._rare_counts(test, day))
            for test in tests
            if self._is_new_today(test.key, day)
        ]
        return next((_reason(test.reason, *counts) for test, counts in found if counts), None)

    def _object(self, record: Sighting, thing: Entity, local: datetime) -> Event | None:
        spot, there = self._spot(record, thing.id)
        if spot is None:
            return None
        day, key = local.toordinal(), ("came", thing.id, spot)
        has_come = self._last_spot.get(thing.id) != spot
        counts = usual = None
        if has_come and self._is_new_today(key, day):
            total = self._count(thing.id, day, WINDOW_DAYS)
            days_in = {
                each: self._count(("in", thing.id, each), day, WINDOW_DAYS)
                for each in self._spots[thing.id]
            }
            usual = max(days_in, key=days_in.__getitem__, default=None)
            # For an object that moves around, only a new spot is unusual. For one that normally
            # stays put, a spot where it has seldom been is unusual too.
            roams = self._count(("away", thing.id), day, WINDOW_DAYS) > max(1, _RARE_SHARE * total)
            if days_in.get(spot, 0) <= _ERRATIC_SHARE * total:
                test = _RarityTest(key, thing.id, _MIN_DAYS, 0 if roams else _ERRATIC_SHARE, "")
                is_young = roams and total < _YOUNG_DAYS
                is_exploring = (
                    is_young and self._count(("novel", *key[:2]), day, _EXPLORING_DAYS) > 0
                )
                counts = self._rare_counts(test, day, WINDOW_DAYS)
                counts = None if is_exploring else counts
            if usual not in (None, spot):
                self._mark(("away", thing.id), day)
            counts = counts and (days_in.get(spot, 0), total)
            self._mark(key, day)
        self._last_spot[thing.id] = spot
        self._spots[thing.id][spot] = there
        for each in range(day, record.end.astimezone(self._zone).toordinal() + 1):
            self._mark(thing.id, each)
            self._mark(("in", thing.id, spot), each)
        if counts is None or usual is None:
            return None
        name = self._entity_index.display(thing.id, record.time)
        home = self._spots[thing.id][usual]
        reason = f"the usual place is {home}, and I saw it here on {_days_phrase(*counts)}"
        return self._event("unusual_object", record, thing, f"I saw the {name} {there}", reason)

    def _spot(self, seen: Sighting, thing_id: str) -> tuple[Hashable, str]:
        """Return a key and a phrase for the spot of a sighting.

        A support label ("desk") from a log is reliable, so it is part of the key. A camera's label
        varies with the view, so camera sightings are keyed by place, or else by position.
        """
        known = self._spots[thing_id]
        place_id, there = self._place(seen)
        spot: Hashable = None
        if seen.on and seen.camera is None and (place_id, None) not in known:
            spot, there = (place_id, name_key(seen.on)), f"on the {seen.on} {there}".strip()
        elif place_id is not None:
            in_it = (each for each in known if isinstance(each, tuple) and each[0] == place_id)
            spot = next(in_it, (place_id, None))
        elif (position := seen.position) is not None:
            centres = (each for each in known if isinstance(each, Position))
            spot = next((each for each in centres if _is_near(each, position)), position)
            there = f"near ({position.x:.1f}, {position.y:.1f})"
        return spot, known.get(spot, there)

    def _event(
        self, kind: EventKind, record: Sighting | Utterance, entity: Entity, what: str, reason: str
    ) -> Event:
        entity_index = self._entity_index
        return Event(
            kind=kind,
            time=record.time,
            text=f"{what}: {reason}.",
            record_id=cited_id(record),
            entity=entity_index.ref(entity.id, record.time),
            place=entity_index.name(record.place_id, record.time) if record.place_id else None,
            position=getattr(record, "position", None),
            reason=reason,
        )


def _is_near(one: Position, other: Position) -> bool:
    distance_m = one.distance_m(other)
    return distance_m is not None and distance_m <= _SAME_SPOT_M


def _days_phrase(seen: int, total: int, days: str = "days") -> str:
    return f"{seen or 'none'} of the {total} {days} before"


def _reason(claim: str, seen: int, total: int, days: str = "days") -> str:
    if not claim.startswith("anyone"):
        return f"{claim} on {_days_phrase(seen, total)}"
    if seen:
        claim = claim.replace("anyone", "someone I know", 1)
        return f"{claim} on only {_days_phrase(seen, total, days)}"
    return f"{claim.replace('anyone', 'nobody I know', 1)} on any of the {total} {days} before"


def unusual_events(
    store: StoreReader, zone: tzinfo, since: datetime | None = None, until: datetime | None = None
) -> Iterator[Event]:
    """Replay the history through an `AnomalyDetector`, and yield its events, oldest first."""
    detector = AnomalyDetector(store, zone)
    start = since and since - timedelta(days=WINDOW_DAYS)
    for record in presence(store, start, until):
        event = detector.see(record)
        if event is not None and event.time >= (since or event.time):
            yield event
