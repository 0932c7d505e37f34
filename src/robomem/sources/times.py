"""Parses time stamps: Unix times, and calendar dates with a time of day."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from zoneinfo import ZoneInfo

from dateutil import parser

from robomem.records.errors import BadInput
from robomem.records.times import EPOCH

_EXAMPLE = "write it like 2026-03-02T08:05:00+00:00"
_LAST = datetime(2200, 1, 1, tzinfo=timezone.utc)
_NUMBER = re.compile(r"\d{1,20}(\.\d+)?(e\+?\d{1,2})?", re.IGNORECASE | re.ASCII)
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])(\d{4}|\d{6})?")
#: What nearly every program writes. `fromisoformat` reads it a hundred times as fast as dateutil.
_PLAIN_ISO = re.compile(
    r"\d{4}-\d\d-\d\dT([01]\d|2[0-3]):\d\d:\d\d(\.\d{3}|\.\d{6})?(Z|[+-]\d\d:[0-5]\d)?", re.ASCII
)
#: Three numbers of which the first is not a four-digit year, as in 25/03/2026.
_YEAR_NOT_FIRST = re.compile(r"(?<![\d:./-])(\d\d?)[-/. ](\d\d?)[-/. ](\d{4}|\d\d)(?![\d:])")
#: dateutil reads "GMT+1" as POSIX does, with the sign reversed, so the "GMT" is removed first.
_NAME_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)", re.IGNORECASE)
_NAMED_ZONE = re.compile(r"[ \[]((?:[A-Z][a-z]+)(?:/[A-Z][\w+-]+)+|(?<=\[)UTC)\]?$")
#: Each zone abbreviation's offset in hours. Ambiguous ones, such as IST and CST, are left out.
_ABBREVIATIONS = {
    **{"UTC": 0, "UT": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2},
    **{"EET": 2, "EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10},
    **{"AEDT": 11, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}


def parse_time(text: str | float, zone: tzinfo) -> datetime:
    """Return the time in UTC. One that names no zone is in `zone`; a date alone is its midnight."""
    return possible_times(text, zone)[0]


def possible_times(text: str | float, zone: tzinfo) -> tuple[datetime, datetime]:
    """Return the earlier and the later meaning of a time stamp, in UTC.

    They differ only for a local time in the hour that repeats when summer time ends.
    """
    written = " ".join(str(text).replace("\N{MINUS SIGN}", "-").split())
    try:
        if len(written) > 100:
            raise ValueError(written)
        if _NUMBER.fullmatch(written) and not _COMPACT_DATE.fullmatch(written):
            time = later = _from_epoch(written)
        else:
            local = _from_calendar(written, zone)
            time = local.astimezone(timezone.utc)
            later = max(time, local.replace(fold=1).astimezone(timezone.utc))
    except (ValueError, ArithmeticError, KeyError) as error:
        raise BadInput(f"{written[:60]!r} is not a time: {_EXAMPLE}") from error
    if not EPOCH <= time < _LAST:
        raise BadInput(f"the time {written!r} is not between the years 1970 and {_LAST.year}")
    return time, later


def _from_epoch(written: str) -> datetime:
    """Parse a Unix time in s, ms, us or ns. After 1973, the magnitude tells which unit it is."""
    seconds = Decimal(written)
    if seconds < 10**8:
        raise BadInput(f"{written} is too small to be a Unix time: {_EXAMPLE}")
    while seconds >= 10**11:
        seconds /= 1000
    return EPOCH + timedelta(microseconds=round(seconds * 10**6))


def _from_calendar(written: str, zone: tzinfo) -> datetime:
    if _PLAIN_ISO.fullmatch(written):
        time = datetime.fromisoformat(written.replace("Z", "+00:00"))
        return time if time.tzinfo else time.replace(tzinfo=zone)
    text = _NAME_BEFORE_OFFSET.sub("", written)
    if named := _NAMED_ZONE.search(text):
        zone, text = ZoneInfo(named[1]), text[: named.start()]

    def offset(name: str | None, seconds: int | None) -> tzinfo | None:
        if seconds is not None:
            return timezone(timedelta(seconds=seconds))
        return _abbreviated_zone(name, zone) if name else None

    def read(default: datetime) -> datetime:
        return parser.parse(text, default=default, tzinfos=offset)  # type: ignore[arg-type]

    time = read(datetime(2000, 1, 1))
    # dateutil silently fills a missing year, month or day from the default. Parsing again with
    # another default reveals that.
    may_be_filled = time.year == 2000 or 1 in (time.month, time.day)
    if may_be_filled and time != read(datetime(2004, 3, 3)):
        raise BadInput(f"{written!r} lacks its year, month or day: {_EXAMPLE}")
    if numbers := _YEAR_NOT_FIRST.search(text):
        if len(numbers[3]) == 2:
            raise BadInput(f"{written!r} is ambiguous, as any part could be the year: {_EXAMPLE}")
        if time.day <= 12 and time.day != time.month:
            raise BadInput(
                f"{written!r} is ambiguous: write its date as {time:%Y-%m-%d} or {time:%Y-%d-%m}"
            )
    return time if time.tzinfo else time.replace(tzinfo=zone)


def _abbreviated_zone(name: str, zone: tzinfo) -> tzinfo:
    for month in (1, 7):
        local = datetime(2026, month, 1, tzinfo=zone)
        if local.tzname() == name:
            return timezone(local.utcoffset() or timedelta())
    if name not in _ABBREVIATIONS:
        raise BadInput(f"the time zone {name!r} is not clear: give its offset, like +01:00")
    return timezone(timedelta(hours=_ABBREVIATIONS[name]))
