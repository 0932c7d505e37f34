"""Tells of a stranger, a person or an object where, or when, none is usual."""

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

#: How far back it looks. People's ways change faster than the spots where a thing may turn up.
WINDOW_DAYS, _PEOPLE_DAYS = 365, 120
#: Nothing is unusual before this many days are on record.
_LEAST_DAYS = 5
#: One person is in fewer places than a household, so it takes longer to know where never.
_LEAST_OWN_DAYS = 14
#: Rare is what happened on no more than this share of the days.
_RARE = 0.03
#: An intruder who comes back is still one, so strangers are usual only from a greater share.
_RARE_STRANGERS = 0.06
#: Whoever does something rare on a greater share of days has no habit to depart from.
_ERRATIC = 0.1
#: In the first days all is new, which says nothing of that.
_SETTLING_DAYS = 3
#: A newly known thing that roams, and lately found a new spot, has not yet shown all its haunts.
_YOUNG_DAYS, _EXPLORING_DAYS = 35, 14
#: An unnamed person who has come on this many days is no stranger.
_FAMILIAR_DAYS = 3
_ONE_VISIT = timedelta(hours=1)
#: Someone who is about at one hour makes those this near usual too. Strangers keep looser hours.
_NEAR_HOURS, _NEAR_STRANGERS_HOURS = 1, 2
#: By day, people turn up in every room at some hour or other.
_SMALL_HOURS = range(6)
#: A day of the week is one of rest if people came on at most this share of so many or more.
_REST_SHARE, _LEAST_WEEKS = 0.1, 3
#: With no place's name to go by, positions this near are one spot.
_NEAR_M = 1.5
#: All the people whom a log gives no name are one entity.
ANYONE = make_id("person", "any in a log")
_PEOPLE, _STRANGERS, _ACTIVE = "people", "strangers", "active"


class _Sign(NamedTuple):
    """One way to be unusual: `key` is rare among the days of `among`."""

    key: tuple[Hashable, ...]
    among: Hashable
    least_days: int
    share: float
    reason: str


class AnomalyDetector:
    """Give it what is seen and heard in order of time. It judges each by the days before."""

    def __init__(self, store: StoreReader, zone: tzinfo):
        self._store = store
        self._zone = zone
        #: The days on which each thing happened, as ordinals in rising order.
        self._days: dict[Hashable, list[int]] = defaultdict(list)
        self._spots: dict[str, dict[Hashable, str]] = defaultdict(dict)
        self._last_spot: dict[str, Hashable] = {}
        self._raised: dict[str, datetime] = {}
        self._entity_index = store.entity_index

    def catch_up(self) -> None:
        """With the names and merges that were stored since."""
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

    def _count(self, key: Hashable, day: int, window: int = _PEOPLE_DAYS) -> int:
        """On how many of the days before."""
        days = self._days.get(key, ())
        return bisect_left(days, day) - bisect_left(days, day - window)

    def _is_new_today(self, key: Hashable, day: int) -> bool:
        days = self._days.get(key)
        return not days or days[-1] < day

    def _departs(self, sign: _Sign, day: int, window: int = _PEOPLE_DAYS) -> tuple[int, int] | None:
        """On how few of how many days it happened before, if that makes it unusual."""
        seen, total = self._count(sign.key, day, window), self._count(sign.among, day, window)
        if seen > sign.share * total or total < _SETTLING_DAYS:
            return None
        novelty = ("novel", *sign.key[:2])
        is_erratic = self._count(novelty, day, window) > _ERRATIC * total
        self._mark(novelty, day)
        return None if is_erratic or total < sign.least_days else (seen, total)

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
        if is_stranger:
            reason = self._why_no_stranger(place_id, there, hour, day)
        else:
            reason = self._why_not_them(who.id, place_id, there, hour, day)
        if reason is None and self._is_new_today(who.id, day):
            reason = self._why_not_today(local, is_stranger)

        end = min(record.end, record.time + timedelta(days=1)).astimezone(self._zone)
        last_hour = end.hour + 24 * (end.toordinal() - day)
        near = _NEAR_STRANGERS_HOURS if is_stranger else _NEAR_HOURS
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

        raised = self._raised.get(who.id)
        if reason is None or (raised is not None and abs(record.time - raised) < _ONE_VISIT):
            return None
        self._raised[who.id] = record.time
        shown = self._entity_index.display(who.id, record.time)
        shown = (f"A stranger, {shown}," if names else "A stranger") if is_stranger else shown
        what = f"{shown} was {there or 'here'} at {local:%H:%M}"
        return self._event("unusual_person", record, who, what, reason)

    def _why_no_stranger(self, place_id: str | None, there: str, hour: int, day: int) -> str | None:
        total = self._count(_ACTIVE, day)
        if total < _LEAST_DAYS:
            return None
        seen, where = min(
            (self._count(("in", _STRANGERS, place_id), day), there or "here"),
            (self._count(("at", _STRANGERS, hour), day), "here at this hour"),
            key=lambda counted: counted[0],
        )
        # The household's own people were strangers on the first day.
        if seen > max(min(2, total // _LEAST_DAYS), _RARE_STRANGERS * total):
            return None
        return f"a stranger was {where} on {_of(seen, total)}"

    def _why_not_today(self, local: datetime, is_stranger: bool) -> str | None:
        """A workplace that has people on most days is empty on some days of the week."""
        day, weekday = local.toordinal(), local.weekday()
        weeks = self._count(("on", _ACTIVE, weekday), day)
        if weeks < _LEAST_WEEKS or 2 * self._count(_PEOPLE, day) < self._count(_ACTIVE, day):
            return None
        seen = self._count(("on", _PEOPLE, weekday), day)
        strangers = self._count(("on", _STRANGERS, weekday), day) if is_stranger else 0
        if max(seen, strangers) > _REST_SHARE * weeks:
            return None
        return _reason("anyone was here", seen, weeks, f"{local:%A}s")

    def _why_not_them(
        self, who: str, place_id: str | None, there: str, hour: int, day: int
    ) -> str | None:
        name = self._entity_index.display(who)
        signs = [
            _Sign(
                ("at", _PEOPLE, hour), _PEOPLE, _LEAST_DAYS, _RARE, "anyone was about at this hour"
            ),
            _Sign(("at", who, hour), who, _LEAST_OWN_DAYS, 0, f"{name} was about at this hour"),
        ]
        if place_id is not None:
            signs += [
                _Sign(
                    ("in", _PEOPLE, place_id), _PEOPLE, _LEAST_DAYS, _RARE, f"anyone was {there}"
                ),
                _Sign(("in", who, place_id), who, _LEAST_OWN_DAYS, 0, f"{name} was {there}"),
            ]
        if place_id is not None and hour in _SMALL_HOURS:
            claim = f"anyone was {there} at this hour"
            signs.append(_Sign(("then", place_id, hour), _PEOPLE, _LEAST_DAYS, _RARE / 3, claim))
        found = [
            (sign, self._departs(sign, day)) for sign in signs if self._is_new_today(sign.key, day)
        ]
        return next((_reason(sign.reason, *counts) for sign, counts in found if counts), None)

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
            # A thing that roams has its haunts, so only a new spot is news. One that stays put is
            # out of place the second time too.
            roams = self._count(("away", thing.id), day, WINDOW_DAYS) > max(1, _RARE * total)
            if days_in.get(spot, 0) <= _ERRATIC * total:
                sign = _Sign(key, thing.id, _LEAST_DAYS, 0 if roams else _ERRATIC, "")
                is_young = roams and total < _YOUNG_DAYS
                is_exploring = (
                    is_young and self._count(("novel", *key[:2]), day, _EXPLORING_DAYS) > 0
                )
                counts = self._departs(sign, day, WINDOW_DAYS)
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
        reason = f"the usual place is {home}, and I saw it here on {_of(*counts)}"
        return self._event("unusual_object", record, thing, f"I saw the {name} {there}", reason)

    def _spot(self, seen: Sighting, thing_id: str) -> tuple[Hashable, str]:
        """A log's word for the support is steady. A camera's varies, so there the place decides."""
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
    return distance_m is not None and distance_m <= _NEAR_M


def _of(seen: int, total: int, days: str = "days") -> str:
    return f"{seen or 'none'} of the {total} {days} before"


def _reason(claim: str, seen: int, total: int, days: str = "days") -> str:
    if not claim.startswith("anyone"):
        return f"{claim} on {_of(seen, total)}"
    if seen:
        return f"{claim.replace('anyone', 'someone I know', 1)} on only {_of(seen, total, days)}"
    return f"{claim.replace('anyone', 'nobody I know', 1)} on any of the {total} {days} before"


def unusual_events(
    store: StoreReader, zone: tzinfo, since: datetime | None = None, until: datetime | None = None
) -> Iterator[Event]:
    """What a watch would have raised, oldest first."""
    watch = AnomalyDetector(store, zone)
    start = since and since - timedelta(days=WINDOW_DAYS)
    for record in presence(store, start, until):
        event = watch.see(record)
        if event is not None and event.time >= (since or event.time):
            yield event
