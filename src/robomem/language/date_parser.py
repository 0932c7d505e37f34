"""Patterns for date expressions, such as "last Friday", "in May 2023" and "2 hours ago".

`time_parser` combines them with clock times and with words such as "since".
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from typing import NamedTuple

from dateutil.easter import easter
from dateutil.relativedelta import relativedelta

from robomem.language.calendar_words import (
    CARDINAL,
    DAY_OF_MONTH,
    HOLIDAYS,
    MONTH,
    WEEKDAYS,
    any_of,
    month_number,
    number,
)
from robomem.language.parts_of_day import PARTS_OF_DAY

#: A start, and the first instant after the end. They are equal for an instant.
Span = tuple[datetime, datetime]
Fields = dict[str, str]

_DIRECTION = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1, "coming": 1}
_DAYS_FROM_TODAY = {"yesterday": -1, "last": -1, "tomorrow": 1}
_HOURS = {**PARTS_OF_DAY, "lunchtime": (11, 15)}
#: "Last night" and "Friday night" include the evening.
_HOURS["night"] = PARTS_OF_DAY["evening"][0], PARTS_OF_DAY["night"][1]

PART = any_of(_HOURS)
WEEKDAY = any_of(WEEKDAYS)
UNIT = "(?:minute|hour|day|week|fortnight|month|year)"
_WHICH = "(?P<which>last|next|this(?: past| coming)?)"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_OF_YEAR = rf"(?:(?:,| of| in)? ?{_YEAR}|(?: of)? (?P<which_year>last|this|next) year)"
_COUNT = rf"(?P<count>{CARDINAL}|an?)"
_DURING = "(?:in|during|throughout|over)"
_ON_WEEKDAY = rf"(?:{WEEKDAY},? )?"


class ReferenceTime(NamedTuple):
    """When the words were said, in the speaker's zone, and whether they speak of the past."""

    now: datetime
    past: bool

    @property
    def today(self) -> date:
        return self.now.date()

    def whole(self, unit: str, day: date) -> Span:
        """Return the calendar day, week, month or year that holds a day."""
        first = {
            "week": day - timedelta(days=day.weekday()),
            "month": day.replace(day=1),
            "year": day.replace(month=1, day=1),
        }.get(unit, day)
        start = datetime.combine(first, time.min, self.now.tzinfo)
        return start, start + length(1, unit)

    def nearest(self, unit: str, in_cycle: Callable[[int], date], which: str | None) -> Span:
        """Return the nearest occurrence of a recurring date, such as "Friday" or "3 May".

        For the past, that is the latest that has begun. For the future, it is the next that is not
        over. `in_cycle(n)` returns the occurrence's date n weeks, months or years from now, and may
        raise `ValueError`.
        """
        direction = _DIRECTION[which.split()[-1]] if which else 0
        step = direction or (-1 if self.past else 1)
        for cycle in range(0, 9 * step, step):  # 29 February can be eight years away.
            with suppress(ValueError):
                start, end = self.whole(unit, in_cycle(cycle))
                if start <= self.now < end:
                    if not direction:
                        return start, end
                elif (start > self.now) == (step > 0):
                    return start, end
        raise ValueError("no such day")


def length(count: int, unit: str) -> relativedelta:
    if unit == "fortnight":
        return relativedelta(weeks=2 * count)
    return relativedelta(**{f"{unit}s": count})  # type: ignore[arg-type]


def _from_now(now: datetime, count: int, unit: str) -> datetime:
    """Add a duration to `now`. Minutes and hours are elapsed time, even across a clock change."""
    if unit in ("minute", "hour"):
        return (now.astimezone(timezone.utc) + length(count, unit)).astimezone(now.tzinfo)
    return now + length(count, unit)


def _yearly(
    found: Fields, context: ReferenceTime, unit: str, in_year: Callable[[int], date]
) -> Span:
    this_year = context.today.year
    if "year" in found:
        return context.whole(unit, in_year(int(found["year"])))
    if "which_year" in found:
        return context.whole(unit, in_year(this_year + _DIRECTION[found["which_year"]]))
    return context.nearest(unit, lambda years: in_year(this_year + years), found.get("which"))


def _calendar(found: Fields, context: ReferenceTime) -> Span:
    unit = next(unit for unit in ("day", "month", "year") if unit in found)
    month, day = month_number(found.get("month", "1")), number(found.get("day", "1"))
    return _yearly(found, context, unit, lambda year: date(year, month, day))


def _holiday(found: Fields, context: ReferenceTime) -> Span:
    if fixed := HOLIDAYS.get(found["holiday"]):
        return _yearly(found, context, "day", lambda year: date(year, *fixed))
    return _yearly(found, context, "day", easter)


def _day_of_month(found: Fields, context: ReferenceTime) -> Span:
    def in_month(months: int) -> date:
        return (context.today + relativedelta(months=months)).replace(day=number(found["day"]))

    if "which" in found:
        return context.whole("day", in_month(_DIRECTION[found["which"].split()[-1]]))
    return context.nearest("day", in_month, None)


def _weekday(found: Fields, context: ReferenceTime) -> Span:
    day = context.today + timedelta(WEEKDAYS.index(found["weekday"]) - context.today.weekday())
    if "week" in found:
        return context.whole("day", day + timedelta(weeks=_DIRECTION[found["week"]]))
    return context.nearest("day", lambda weeks: day + timedelta(weeks=weeks), found.get("which"))


def _weekend(found: Fields, context: ReferenceTime) -> Span:
    saturday = context.whole("week", context.today)[0] + timedelta(days=5)
    weeks = _DIRECTION[found.get("which", "this").split()[-1]]
    if not weeks and context.past and saturday > context.now:
        weeks = -1
    return saturday + timedelta(weeks=weeks), saturday + timedelta(weeks=weeks, days=2)


def _near_day(found: Fields, context: ReferenceTime) -> Span:
    days = _DAYS_FROM_TODAY.get(found.get("near", ""), 0) * (2 if "twice" in found else 1)
    return context.whole("day", context.today + timedelta(days=days))


def _calendar_unit(found: Fields, context: ReferenceTime) -> Span:
    count = -2 if "twice" in found else _DIRECTION[found["which"].split()[-1]]
    return context.whole(found["unit"], context.today + length(count, found["unit"]))


def _ago(found: Fields, context: ReferenceTime) -> Span:
    count, unit = number(found.get("count", "a")), found.get("unit", "minute")
    if "fraction" in found:
        count = 30 if found["fraction"] == "half" else 15
    if unit in ("minute", "hour"):
        return (_from_now(context.now, -count, unit),) * 2
    day = context.today - length(count, unit)
    return context.whole("week" if unit == "fortnight" else unit, day)


def _ahead(found: Fields, context: ReferenceTime) -> Span:
    if context.past:
        # In the past, as in "she built it in two days", the words are a duration and not a date.
        raise ValueError("not a date")
    then = _from_now(context.now, number(found["count"]), found["unit"])
    if found["unit"] in ("minute", "hour"):
        return then, then
    return context.whole("year" if found["unit"] == "year" else "day", then.date())


def _rolling(found: Fields, context: ReferenceTime) -> Span:
    count = 30 if "fraction" in found else number(found.get("count", "a"))
    edge = _from_now(context.now, count * _DIRECTION[found["way"]], found.get("unit", "minute"))
    return min(edge, context.now), max(edge, context.now) + timedelta(microseconds=1)


def _part_alone(found: Fields, context: ReferenceTime) -> Span:
    """Return the day that a bare "in the morning" means: that of the latest or the next morning."""
    first, last = _HOURS[found["part"]]
    hour = context.now.hour
    days = -(hour < first) if context.past else int(hour >= last)
    return context.whole("day", context.today + timedelta(days=days))


class _DatePattern(NamedTuple):
    pattern: str
    read: Callable[[Fields, ReferenceTime], Span]
    #: The preposition that may precede the pattern, and whether it is required.
    preposition: str = "on"
    needs_preposition: bool = False
    is_named: bool = False


_HOLIDAY = rf"(?P<holiday>{any_of(HOLIDAYS)}|easter(?: sunday)?){_OF_YEAR}?"
_DAY, _MONTH = f"(?P<day>{DAY_OF_MONTH})", f"(?P<month>{MONTH})"
_NTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)"
_PATTERNS = (
    _DatePattern(rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)", _calendar),
    _DatePattern(rf"{_ON_WEEKDAY}(?:the )?{_DAY} ?(?:of )?{_MONTH}{_OF_YEAR}?", _calendar),
    _DatePattern(rf"{_ON_WEEKDAY}{_MONTH}\.? (?:the )?{_DAY}{_OF_YEAR}?", _calendar),
    _DatePattern(rf"{_ON_WEEKDAY}the {_NTH} of {_WHICH} month", _day_of_month),
    _DatePattern(
        rf"{_ON_WEEKDAY}the {_NTH}(?=\W*$|\W*(?:at|in|and|or|to|until|{PART})\b|,)", _day_of_month
    ),
    _DatePattern(
        r"(?:the )?(?P<twice>day) (?:before|after) (?P<near>yesterday|tomorrow)", _near_day
    ),
    _DatePattern(r"(?:earlier |later )?(?P<near>yesterday|today|tomorrow)", _near_day),
    _DatePattern(r"(?:(?P<near>last) |to)(?P<part>night)", _near_day),
    _DatePattern(rf"(?:earlier |later )?this (?P<part>{PART})", _near_day),
    _DatePattern(rf"(?:{_WHICH} )?(?P<weekday>{WEEKDAY})", _weekday),
    _DatePattern(rf"(?P<weekday>{WEEKDAY})(?: of)? (?P<week>last|next|this) week", _weekday),
    _DatePattern(rf"{_WHICH} weekend", _weekend, _DURING),
    _DatePattern("the weekend", _weekend, "(?:at|on|over|during)", needs_preposition=True),
    _DatePattern(
        rf"(?:earlier |later )?{_WHICH} (?P<unit>week|month|year)", _calendar_unit, _DURING
    ),
    _DatePattern(r"the (?P<unit>week|month|year) (?P<twice>before) last", _calendar_unit, _DURING),
    _DatePattern(rf"{_COUNT} (?P<unit>{UNIT})s? ago", _ago, "(?:about|around)"),
    _DatePattern(
        r"(?:a )?(?P<fraction>half|quarter)(?: of)? (?:an )?hour ago", _ago, "(?:about|around)"
    ),
    _DatePattern(rf"in {_COUNT} (?P<unit>{UNIT})s?", _ahead),
    _DatePattern(
        rf"the (?P<way>last|past|previous|next|coming) (?:(?:{_COUNT} )?(?P<unit>{UNIT})s?"
        r"|(?P<fraction>half)[- ](?:an )?hour)(?! (?:of|before|after)\b)",
        _rolling,
        f"(?:{_DURING}|within|for)",
    ),
    _DatePattern(rf"(?P<way>last|past|next) {_COUNT} (?P<unit>{UNIT})s?", _rolling, _DURING),
    _DatePattern(rf"{_MONTH}\.?{_OF_YEAR}", _calendar, _DURING, is_named=True),
    _DatePattern(rf"{_YEAR}-(?P<month>0\d|1[0-2])(?!-)", _calendar, _DURING, is_named=True),
    _DatePattern(rf"{_WHICH} {_MONTH}", _calendar, _DURING, is_named=True),
    _DatePattern(rf"{_MONTH}(?!'s)", _calendar, f"(?:{_DURING}|of)", True, True),
    _DatePattern(rf"(?:the year )?{_YEAR}(?![-/]\d)", _calendar, "(?:in|during|of)", True, True),
    _DatePattern(_HOLIDAY, _holiday, "(?:at|on|over|during)", True, True),
    _DatePattern(rf"{_WHICH} {_HOLIDAY}", _holiday, is_named=True),
    _DatePattern(
        rf"(?:the )?(?P<part>{PART})(?= *(?:[^\w ]|$))", _part_alone, "(?:in|at|during)", True, True
    ),
)
_PART_BEFORE = re.compile(rf"\b(?:on |in |during |at )?(?:the )?({PART}) (?:of )?$")
_PART_AFTER = re.compile(rf",? (?:in the |at |during the )?({PART})\b")


class DateMatch(NamedTuple):
    """A date expression found in a text. `span` is None for an impossible date, such as 31 June."""

    start: int
    end: int
    span: Span | None
    is_named: bool


def find_date(text: str, context: ReferenceTime, at: int | None = None) -> DateMatch | None:
    """Return the first and longest date expression in lower-case text, with its part of the day.

    With `at`, the expression must start at that index, and needs no preposition, as after "since".
    """
    matches = []
    for form in _PATTERNS:
        preposition = (
            f"(?:{form.preposition} ){'' if form.needs_preposition and at is None else '?'}"
        )
        pattern = re.compile(rf"\b{preposition}{form.pattern}\b")
        if match := pattern.search(text) if at is None else pattern.match(text, at):
            matches.append((match, form))
    if not matches:
        return None
    first_end = min((match.start(), match.end()) for match, _ in matches)[1]
    overlapping = [each for each in matches if each[0].start() < first_end]
    match, form = max(overlapping, key=lambda each: (each[0].end(), -each[0].start()))
    found = {name: value for name, value in match.groupdict().items() if value}
    start, end = match.span()
    try:
        since, until = form.read(found, context)
    except (ValueError, OverflowError):
        return DateMatch(start, end, None, form.is_named)
    part = found.get("part")
    if part is None and until - since == timedelta(days=1):
        if after := _PART_AFTER.match(text, end):
            part, end = after[1], after.end()
        elif before := _PART_BEFORE.search(text[:start]):
            part, start = before[1], before.start()
    if part:
        since, until = (since + timedelta(hours=hour) for hour in _HOURS[part])
    return DateMatch(start, end, (since, until), form.is_named)
