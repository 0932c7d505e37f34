"""Mines routines from the summaries: where people are at each time of day, and what recurs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from functools import lru_cache
from typing import get_args

from msgspec.structs import replace

from robomem.consolidation.anomalies import ANYONE
from robomem.language.parts_of_day import part_of_day
from robomem.language.routine_sentences import routine_sentence
from robomem.language.stems import content_stems, lemmas, topic_stems
from robomem.language.time_parser import find_time
from robomem.memory.facts.derived import Phase, chain
from robomem.records.facts import Fact, Source
from robomem.records.ids import ENTITY_TAG, tag
from robomem.records.routines import ROUTINE_PREFIX, Pace, Routine, Weekday
from robomem.records.summaries import Interval, Summary
from robomem.records.times import EPOCH
from robomem.store.entity_index import EntityIndex
from robomem.store.store import Store

#: A routine of being in a place on most days is judged over a sliding window of recorded days. It
#: starts when it holds on `_START_SHARE` of them, and on at least `_MIN_DAYS`. It stops when it
#: holds on less than `_STOP_SHARE`.
_WINDOW_DAYS, _MIN_DAYS, _START_SHARE, _STOP_SHARE = 28, 5, 0.65, 0.35
_MIN_OCCURRENCES, _MAX_OCCURRENCES = 4, 13
#: The range of the mean gap between occurrences, in days, for each frequency phrase.
_GAP_DAYS: dict[Pace, tuple[float, float]] = {
    "most days": (0.0, 1.7),
    "every few days": (1.7, 4.9),
    "about weekly": (4.9, 10.0),
    "about every two weeks": (10.0, 21.0),
    "about monthly": (21.0, 45.0),
}
#: A frequency phrase is kept until the gap leaves its range by this factor.
_HYSTERESIS = 1.4
_LAPSE_GAPS = 6
_MAX_CITED = 3
_SENTENCE_END = re.compile(r"(?<!\b[DM]r)(?<!\bMs)(?<!\bMrs)[.!?;]+(?:\s|$)|\n")
_NEGATIONS = frozenset({"not", "no", "never"})


@dataclass
class _Pattern:
    subject_id: str | None
    object_ids: tuple[str, ...]
    routine: Routine
    #: The first occurrence on each day.
    days: dict[date, Source] = field(default_factory=dict)

    def add(self, day: date, summary: Summary, time: datetime) -> None:
        if day not in self.days or time < self.days[day].time:
            self.days[day] = Source(summary.id, time)

    def phase(self, routine: Routine, time: datetime, cited: list[Source]) -> Phase:
        return Phase(routine_sentence(routine, self.subject_id), time, cited, routine=routine)


class RoutineMiner:
    """Replays the days in order, so that a routine is dated to the day on which it became one."""

    def __init__(self, store: Store, zone: tzinfo):
        self._store = store
        self._zone = zone
        self._entity_index = store.entity_index
        #: The last interval of each recorded day. A routine that stops is dated to one of these.
        self._active: dict[date, Source] = {}
        self._stays: dict[tuple[str, str, str], _Pattern] = {}
        self._visits: dict[str, _Pattern] = {}
        self._events: dict[tuple[str, ...], _Pattern] = {}

    def read(self, summary: Summary) -> None:
        entity_index = self._entity_index
        who = (
            entity_index.get(entity_index.canonical(summary.entity_id))
            if summary.entity_id
            else None
        )
        person_id = who.id if who and who.kind == "person" and who.id != ANYONE else None
        for interval in summary.intervals():
            local = interval.start.astimezone(self._zone)
            day = local.date()
            if day not in self._active or interval.start > self._active[day].time:
                self._active[day] = Source(summary.id, interval.start)
            if interval.spot.sort == "noted" and interval.spot.text:
                self._note(summary, interval, day)
            elif person_id and interval.spot.sort in ("seen", "said"):
                self._presence(person_id, summary, interval, local)

    def _presence(self, who: str, summary: Summary, interval: Interval, local: datetime) -> None:
        part = part_of_day(local.hour)
        if who not in self._visits:
            self._visits[who] = _Pattern(who, (), Routine(kind="visit"))
        self._visits[who].add(local.date(), summary, interval.start)
        if interval.spot.place_id is None:
            return
        place_id = self._entity_index.canonical(interval.spot.place_id)
        if (key := (who, place_id, part)) not in self._stays:
            stay = Routine(kind="stay", place_id=place_id, part_of_day=part)
            self._stays[key] = _Pattern(who, (place_id,), stay)
        self._stays[key].add(local.date(), summary, interval.start)

    def _note(self, summary: Summary, interval: Interval, day: date) -> None:
        entity_index = self._entity_index
        named = [
            i
            for i in dict.fromkeys(map(entity_index.canonical, summary.named_ids))
            if entity_index.get(i)
        ]
        text = _event_text(_with_person_tags(interval.spot.text or "", named, entity_index))
        if not (key := _event_key(text)):
            return
        if key not in self._events:
            subject_id = _subject(text, named, entity_index)
            others = tuple(i for i in named if i != subject_id)
            self._events[key] = _Pattern(subject_id, others, Routine(kind="event", activity=text))
        self._events[key].add(day, summary, interval.start)

    def facts(self) -> Iterator[Fact]:
        active = sorted(self._active.items())
        for key, pattern in self._stays.items():
            yield from self._chain(key, pattern, _stay_phases(pattern, active))
        for who, pattern in self._visits.items():
            yield from self._chain(who, pattern, _frequency_phases(pattern, active))
        for event, pattern in self._events.items():
            yield from self._chain(event, pattern, _frequency_phases(pattern, active))

    def _chain(self, key: object, pattern: _Pattern, phases: list[Phase]) -> list[Fact]:
        about = pattern.subject_id, pattern.object_ids
        return chain(self._store, ROUTINE_PREFIX, key, "habit", *about, phases)


def _with_person_tags(text: str, named: Sequence[str], entity_index: EntityIndex) -> str:
    """Replace people's names with tags, so that a routine outlasts a change of name."""
    people = {
        name.name.lower(): i
        for i in named
        if entity_index[i].kind == "person"
        for name in entity_index.names(i)
    }
    for name in sorted(people, key=len, reverse=True):
        # "Will" and "Rose" are people only with a capital.
        capital = "(?![a-z])" if lemmas(name) else ""
        text = re.sub(rf"(?<!\w){capital}(?i:{re.escape(name)})(?!\w)", tag(people[name]), text)
    return text


@lru_cache(maxsize=4096)
def _event_text(note: str) -> str:
    """Return a note's first sentence without its date and time, which differ on each occasion."""
    text = _SENTENCE_END.split(note.strip())[0]
    period = find_time(text, EPOCH, past=True)
    return (period.rest if period else text).strip(" ,:")


@lru_cache(maxsize=4096)
def _event_key(text: str) -> tuple[str, ...]:
    """Return the stems that alike notes share. It is empty if the text reports no event."""
    stems = {*map(tag, ENTITY_TAG.findall(text)), *topic_stems(ENTITY_TAG.sub("", text))}
    is_event = len(stems) > 1 and _NEGATIONS.isdisjoint(content_stems(text))
    return tuple(sorted(stems)) if is_event else ()


def _subject(text: str, named: Sequence[str], entity_index: EntityIndex) -> str | None:
    """Return the entity that opens the text. "A parcel came for Ana" is not a routine of Ana's."""
    opening = next(filter(None, map(topic_stems, text.split())))
    for entity_id in named:
        names = (entity_id, *(name.name for name in entity_index.names(entity_id)))
        if opening <= content_stems(" ".join(names)):
            return entity_id
    return None


def _stay_phases(pattern: _Pattern, active: Sequence[tuple[date, Source]]) -> list[Phase]:
    phases: list[Phase] = []
    if len(pattern.days) < _MIN_DAYS:
        return phases
    holds, count, seen = False, 0, []
    first = min(pattern.days)
    start = next(index for index, (day, _) in enumerate(active) if day >= first)
    # Start the window some days before the first occurrence, so that five chance days in a row do
    # not make a routine.
    start = max(0, start - _MIN_DAYS)
    for index in range(start, len(active)):
        day, last = active[index]
        if index - _WINDOW_DAYS >= start:
            count -= active[index - _WINDOW_DAYS][0] in pattern.days
        source = pattern.days.get(day)
        count += source is not None
        share = count / min(index - start + 1, _WINDOW_DAYS)
        if source is not None:
            seen.append(source)
            if holds:
                phases[-1].confirm(source)
            elif count >= _MIN_DAYS and share >= _START_SHARE:
                holds = True
                phases.append(pattern.phase(pattern.routine, source.time, seen[-_MAX_CITED:]))
        elif holds and share < _STOP_SHARE:
            holds = False
            stopped = replace(pattern.routine, stopped=True)
            phases.append(pattern.phase(stopped, last.time, seen[-1:]))
    return phases


def _frequency_phases(pattern: _Pattern, active: Sequence[tuple[date, Source]]) -> list[Phase]:
    phases: list[Phase] = []
    if len(pattern.days) < _MIN_OCCURRENCES:
        return phases
    days: list[date] = []
    pace: Pace | None = None
    current: Routine | None = None
    silent_days, gap = 0, 0.0
    for day, last in active:
        source = pattern.days.get(day)
        if source is None:
            silent_days += 1
            if current and silent_days > _LAPSE_GAPS * gap + 7:
                cited = [pattern.days[days[-1]]]
                phases.append(pattern.phase(replace(current, stopped=True), last.time, cited))
                days, pace, current = [], None, None
            continue
        days, silent_days = [*days, day][-_MAX_OCCURRENCES:], 0
        if len(days) < _MIN_OCCURRENCES:
            continue
        gap = (days[-1] - days[0]).days / (len(days) - 1)
        if (
            pace is None
            or not _GAP_DAYS[pace][0] / _HYSTERESIS <= gap < _GAP_DAYS[pace][1] * _HYSTERESIS
        ):
            pace = next(
                (name for name, (low, high) in _GAP_DAYS.items() if low <= gap < high), pace
            )
        if pace is None or (
            pattern.routine.kind == "visit" and pace == "most days" and not current
        ):
            continue  # Someone who is here most days is not a visitor.
        weekday, count = Counter(each.weekday() for each in days).most_common(1)[0]
        on = get_args(Weekday)[weekday] if count >= 0.8 * len(days) else None
        routine = replace(pattern.routine, pace=pace, weekday=on)
        if current == routine:
            phases[-1].confirm(source)
        else:
            current = routine
            cited = [pattern.days[each] for each in days[-_MAX_CITED:]]
            phases.append(pattern.phase(routine, source.time, cited))
    return phases
