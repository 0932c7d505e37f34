"""Reads the time that English words name: "yesterday at 3", "in May", "since Monday".

Questions, facts, searches and `--since` all read time here. In every function, `now` is when the
words were said, in the memory's time zone, and `past` says which way a bare "Friday" points.
"""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from robomem.language.calendar_words import CARDINAL, DAY_OF_MONTH, HOUR_WORD, MONTH, number
from robomem.language.date_parser import (
    PART,
    UNIT,
    WEEKDAY,
    DateMatch,
    ReferenceTime,
    Span,
    find_date,
    length,
)
from robomem.records.times import EPOCH

_TICK, _DAY = timedelta(microseconds=1), timedelta(days=1)
#: Substitutes for a period's missing start (`_ALWAYS`) and missing end (`_NEVER`).
_ALWAYS, _NEVER = EPOCH, EPOCH.replace(year=2200)

#: The words that may follow a time. A noun may not, so "at 3 Mill Lane" and "in the night stand"
#: are not times.
_PHRASE_END = (
    r"(?= *(?:[^\w ']|$)| (?:on|in|at|of|to|and|or|with|for|when|until|this|last|next|the|did|was"
    rf"|were|i|you|he|she|we|they|today|tonight|yesterday|tomorrow|{WEEKDAY})\b)"
)
_CLOCK = (
    rf"(?:noon|midday|midnight|(?:half past |(?:a )?quarter (?:past|to) )?(?:\d\d?|{HOUR_WORD})"
    rf"(?:(?:[:.][0-5]\d)?(?: ?[ap]\.?m\b| o'clock)|[:.][0-5]\d(?::[0-5]\d)?\b"
    rf"|(?![-/:.]\d| of\b){_PHRASE_END}))"
)
_AT_CLOCK = re.compile(rf"\b(?P<word>at|(?:at )?(?:around|about)) (?P<first>{_CLOCK})")
_CLOCK_BOUND = re.compile(
    rf"\b(?:(?:between|from) (?P<first>{_CLOCK})(?: (?:and|to|until|till) | ?- ?)(?P<last>{_CLOCK})"
    rf"|(?P<word>since|after|before|until|till|by) (?P<only>{_CLOCK}))(?! {MONTH}\b)"
)
_BOUND = re.compile(
    rf"\b(?:(?:in |on |during )?(?P<count>{CARDINAL}|an?|the) (?P<unit>day|week|month|year)s? "
    r"(?=before|after))?(?P<word>between|from|since|after|before|until|till|by|up to|prior to) "
)
_RANGE_JOINT = re.compile(r" (?:and|to|until|till|through) | ?[-\u2013] ?")
_RANGE_TO = re.compile(r" (?:to|until|till|through) ")
#: The first day of "between 3 and 5 March", which has no month of its own.
_FIRST_DAY = re.compile(
    rf"(?:the )?({DAY_OF_MONTH})(?:{_RANGE_JOINT.pattern})"
    rf"(?=(?:the )?{DAY_OF_MONTH} (?:of )?{MONTH})"
)

_TIME_NOUN = (
    rf"(?:{UNIT}s?|{PART}|{WEEKDAY}|weekend|decade|quarter|term|semester|season|spring|summer"
    r"|autumn|fall|winter|holidays?|(?:breakfast|brunch|lunch|dinner|supper)(?: ?time)?|teatime"
    r"|bedtime|dawn|dusk|sunrise|sunset|daybreak|noon|midday|midnight|eve|birthday|christmas"
    r"|easter|thanksgiving|diwali|ramadan|eid|hanukkah|passover|o'clock|\d+0s|\d\d?(?:st|nd|rd|th)"
    r"|\d\d?[:/]\d\d?(?:[:/]\d+)?|\d\d?\.\d\d?\.\d+|\d+ ?[ap]m)"
)
_TIME_WORD = (
    r"(?:the|a|an|that|this|these|those|my|your|our|his|her|their|[\w-]+'s|last|past|next|previous"
    rf"|following|same|other|new|first|second|third|early|mid|late|few|couple|of|several|{CARDINAL})"
)
_PREPOSITION = "(?:in|on|at|during|over|around|within|before|after|since|until|till|by|between)"
#: Words that speak of a time, whether or not it can be worked out.
_ANY_TIME = re.compile(
    rf"\b(?:(?:{_PREPOSITION} (?:{_TIME_WORD} ){{0,4}}|(?:last|next|this|that|the other) )"
    rf"{_TIME_NOUN}\b{_PHRASE_END}"
    rf"|(?:early|mid|late)[- ](?:in )?(?:{MONTH}|\d{{4}})\b"
    rf"|(?:{_TIME_WORD} ){{0,3}}\w+ ago\b|(?:while|{UNIT}s?) back\b|overnight\b)"
)
#: Words just before a time that change its meaning, as in "the end of March".
_QUALIFIER = re.compile(
    r"\b(?:(?:start|beginning|middle|end|half|rest)(?: of)?|early|mid|late|except|other than"
    rf"|(?:more|less) than|{UNIT}s? and)[- ]$"
)
#: Matches the start of an offset that the parser cannot work out, as in "the night before Monday"
#: or "some days after Easter".
_DISTANCE = re.compile(rf"\b(?:{PART}|{UNIT}s?|weekend) $")
_ASKS_HOW_LONG_AGO = re.compile(r"\bhow (?:long|many \w+) ago\b")
_MONTH_OR_WEEKDAY = re.compile(rf"\b(?:{MONTH}|{WEEKDAY})\b")


@dataclass(frozen=True)
class Period:
    #: The words that name the period, and the text without them.
    phrase: str
    rest: str
    #: The period's first and last instants, which are equal for a clock time.
    since: datetime
    until: datetime
    #: True for a month, a year, a holiday or a bare part of the day. A record about such a period
    #: may contain the same words, which is not so for "yesterday".
    is_named: bool = False

    @property
    def has_start(self) -> bool:
        """Whether the period has a start, which "before Monday" does not."""
        return self.since != _ALWAYS

    @property
    def has_end(self) -> bool:
        """Whether the period has an end, which "after Monday" does not."""
        return self.until != _NEVER

    @property
    def day(self) -> date | None:
        """The period's date, or None if it is longer than a day."""
        return self.since.date() if self.until - self.since < _DAY else None


class TimeReading(NamedTuple):
    period: Period | None
    #: Words about time that could not be read. If set, `period` is at best a part of the time.
    unread: str | None


class _TimeParser:
    """Extracts times from one text. Parsed words are blanked out, so that indexes stay valid."""

    def __init__(self, text: str, context: ReferenceTime):
        self.original = " ".join(text.split())
        self.text = "".join(c.lower()[0] for c in self.original).replace("\u2019", "'")
        self.context = context
        self.taken: list[tuple[int, int]] = []
        self.is_named = False
        self.unread: str | None = None

    def take(self, start: int, end: int) -> None:
        if qualifier := _QUALIFIER.search(self.text[:start]):
            self.unread = self.original[qualifier.start() : end]
        self.taken.append((start, end))
        self.text = self.text[:start] + "," * (end - start) + self.text[end:]

    def take_date(self, found: DateMatch | None, start: int | None = None) -> Span | None:
        if found is None:
            return None
        if found.span is None:
            self.unread = self.original[found.start : found.end]
            return None
        self.is_named = found.is_named
        self.take(found.start if start is None else start, found.end)
        return found.span

    def period(self, span: Span | None) -> Period | None:
        if span is None:
            return None
        rest, parts = self.original, sorted(self.taken)
        for start, end in reversed(parts):
            rest = rest[:start] + rest[end:]
        phrase = " ".join(self.original[start:end] for start, end in parts)
        since, end_time = span
        return Period(
            phrase, " ".join(rest.split()), since, max(since, end_time - _TICK), self.is_named
        )

    def single(self, *, with_clock: bool) -> Span | None:
        """Read one date, one clock time, or both."""
        span = self.take_date(find_date(self.text, self.context))
        return self.at_clock(span) if with_clock and not self.unread else span

    def at_clock(self, span: Span | None) -> Span | None:
        if clock := _AT_CLOCK.search(self.text):
            instant = self._instant(clock, "first", span)
            return (instant, instant) if instant else None
        return span

    def _instant(self, clock: re.Match[str], group: str, day: Span | None) -> datetime | None:
        now, past = self.context
        try:
            if day and day[1] - day[0] > _DAY:
                raise ValueError("a clock time needs one day")
            instant = _clock_time(clock[group], day or self.context.whole("day", now.date()))
        except ValueError:
            self.unread = self.original[clock.start() : clock.end()]
            return None
        if clock.span() not in self.taken:
            self.take(*clock.span())
        self.is_named = False
        if day is None and (instant > now if past else instant < now):
            return instant + (-_DAY if past else _DAY)
        return instant

    def clock_range(self) -> Span | None:
        """Read "between 10 and 12", "before noon" or "since 3 pm", on the day that is named."""
        if not (clock := _CLOCK_BOUND.search(self.text)):
            return None
        now = self.context.now
        day = self.take_date(find_date(self.text, self.context))
        word = clock["word"]
        if word is None:
            if (start := self._instant(clock, "first", day)) is None:
                return None
            day = day or self.context.whole("day", start.date())
            if (end := self._instant(clock, "last", day)) is None:
                return None
            # In "between 7 and 9 pm" both are in the evening; "from 10 pm to 2" ends the next day.
            if not re.search(r"m\b|noon|mid|^0", clock["first"]) and end - start > _DAY / 2:
                start += _DAY / 2
            while end <= start:
                end += _DAY if re.search(r"m\b|noon|mid", clock["last"]) else _DAY / 2
            return start, end + _TICK
        if day is None and word not in ("since", "after"):
            day = self.context.whole("day", now.date())
        if (instant := self._instant(clock, "only", day)) is None:
            return None
        first, end = day or self.context.whole("day", instant.date())
        if word == "since":
            return instant, max(instant, now) + _TICK
        return (instant, end) if word == "after" else (first, instant)

    def date_range(self) -> Span | None:
        """Read "since Monday", "the week before 3 May" or "from March to May"."""
        for bound in _BOUND.finditer(self.text):
            word, at = bound["word"], bound.end()
            if word in ("between", "from"):
                if span := self._both_ends(bound.start(), at, _RANGE_JOINT):
                    return span
                continue
            found = find_date(self.text, self.context, at)
            if found is None:
                continue
            earlier = find_date(self.text[:at], self.context)
            if earlier and _RANGE_TO.match(self.text, earlier.end):  # "Monday until Friday"
                break
            if distance := _DISTANCE.search(self.text[: bound.start()]):
                self.unread = self.original[distance.start() : found.end]
            if (span := self.take_date(found, bound.start())) and (span := self.at_clock(span)):
                return self._bounded(bound, span)
            return None
        first = find_date(self.text, self.context)
        return first and self._both_ends(first.start, first.start, _RANGE_TO)

    def _bounded(self, bound: re.Match[str], span: Span) -> Span:
        word, (start, end), now = bound["word"], span, self.context.now
        if unit := bound["unit"]:
            self.is_named = False
            if bound["count"] == "the":  # "The week before" is the seven days up to then.
                step = length(1, unit)
                return (start - step, start) if word == "before" else (end, end + step)
            step = length(number(bound["count"]), unit)
            day = start - step if word == "before" else end - _TICK + step
            return self.context.whole(unit, day.date())
        if word in ("since", "after"):
            start = start if word == "since" else end
            is_up_to_now = start <= now and (self.context.past or word == "since")
            return start, now + _TICK if is_up_to_now else _NEVER
        return _ALWAYS, start if word in ("before", "prior to") else end

    def _both_ends(self, start: int, at: int, joint: re.Pattern[str]) -> Span | None:
        text, context = self.text, self.context
        if shared := _FIRST_DAY.match(text, at):
            last = find_date(text, context, shared.end())
            if last is None or last.span is None or not 0 < number(shared[1]) <= last.span[0].day:
                return None
            self.take_date(last, start)
            return last.span[0].replace(day=number(shared[1])), last.span[1]
        first = find_date(text, context, at)
        between = first and joint.match(text, first.end)
        if not (first and first.span and between):
            return None
        if up_to_now := re.compile(r"now\b").match(text, between.end()):
            self.take(start, up_to_now.end())
            return first.span[0], context.now + _TICK
        last = find_date(text, context, between.end())
        if not (last and last.span):
            return None
        since, until = first.span[0], last.span[1]
        # An end that has no week or year of its own takes that of the other end.
        has_year = [re.search(r"\d{4}", text[end.start : end.end]) for end in (first, last)]
        if (has_year[0] and not has_year[1]) or (since >= until and not context.past):
            if _MONTH_OR_WEEKDAY.search(text[last.start : last.end]):
                until = _reread(text, last, ReferenceTime(since, past=False))[1]
        elif since >= until or (has_year[1] and _MONTH_OR_WEEKDAY.search(text[at : first.end])):
            since = _reread(text, first, ReferenceTime(until - _TICK, past=True))[0]
        if since >= until:
            self.unread = self.original[start : last.end]
            return None
        self.take_date(last, start)
        return since, until


def _reread(text: str, found: DateMatch, context: ReferenceTime) -> Span:
    again = find_date(text, context, found.start)
    return (again and again.span) or (_NEVER, _ALWAYS)


def _clock_time(words: str, span: Span) -> datetime:
    """Return the clock time within a day or a part of one. Raises `ValueError` for 25 o'clock."""
    midnight = span[0].replace(hour=0, minute=0, second=0, microsecond=0)
    if words in ("noon", "midday", "midnight"):
        return midnight + timedelta(hours=24 if words == "midnight" else 12)
    parts = re.search(rf"\b(\d\d?|{HOUR_WORD})(?:[:.](\d\d))?(?::\d\d)? ?(?:([ap])\.?m)?", words)
    if parts is None or (hour := number(parts[1])) > (12 if parts[3] else 23):
        raise ValueError(words)
    minutes = int(parts[2] or 0) + 30 * ("half" in words)
    minutes += (-15 if " to " in words else 15) * ("quarter" in words)
    if parts[3]:
        hours = [hour % 12 + 12 * (parts[3] == "p")]
    elif hour > 12 or parts[1].startswith("0"):
        hours = [hour]
    else:  # With no "am" or "pm", 7 to 11 is the morning, unless a part of the day is named.
        hours = [hour + 12, hour] if hour < 7 else [hour, hour + 12]
    times = [midnight + timedelta(d, hours=h, minutes=minutes) for h in hours for d in (0, 1)]
    return next((time for time in times if span[0] <= time < span[1]), times[0])


def find_time(text: str, now: datetime, past: bool) -> Period | None:
    """Return the first date that a statement names, ignoring any "since" or "before" around it.

    A clock time is read only if `past` is true. For a plan, the hour stays in the period's `rest`.
    """
    parser = _TimeParser(text, ReferenceTime(now, past))
    return parser.period(parser.single(with_clock=past))


def read_time(
    text: str, now: datetime, past: bool = True, *, with_clock: bool = True
) -> TimeReading:
    """Return the period that a question is about, and any words of time that were not read."""
    parser = _TimeParser(text, ReferenceTime(now, past))
    span = parser.clock_range() if with_clock else None
    if not (span or parser.unread):
        span = parser.date_range()
    if not (span or parser.unread):
        span = parser.single(with_clock=with_clock)
    left = _ASKS_HOW_LONG_AGO.sub(lambda asked: "," * len(asked[0]), parser.text)
    if second := find_date(left, parser.context):
        parser.unread = parser.unread or parser.original[second.start : second.end]
    elif vague := _ANY_TIME.search(left):
        parser.unread = parser.unread or parser.original[vague.start() : vague.end()]
    return TimeReading(parser.period(span), parser.unread)


def parse_period(words: str, now: datetime) -> Period | None:
    """Return the past period that the words name, if they are one time and nothing else."""
    # A bare number may be a year, but is not taken for an hour.
    for text in (words, f"during {words}", f"at {words}")[: 2 if words.strip().isdigit() else 3]:
        period, unread = read_time(text, now)
        if period and not unread and period.rest.strip(" .") in ("", "during", "at"):
            return period
    return None
