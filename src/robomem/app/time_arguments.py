"""Converts the time arguments of the API, such as `at`, `since` and `until`, to datetimes."""

import re
from collections.abc import Callable
from datetime import date, datetime, tzinfo

from robomem.recall.operator_table import When
from robomem.recall.snapshot import Snapshot
from robomem.records.errors import BadInput

_MAX_CHARACTERS = 100
#: A date with no time of day, such as 25/03/2026 or 20260325.
_NUMERIC_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d{8}")


def instant(when: When, zone: tzinfo) -> datetime | None:
    """Return a time argument as a datetime, in `zone` if it states none. Empty gives None."""
    if when is None or when == "":
        return None
    if isinstance(when, bool) or not isinstance(when, date | str | int | float):
        raise BadInput(f"{when!r} is not a time: write it like 2026-03-02T08:05:00+00:00")
    from robomem.sources.times import parse_time

    return parse_time(when.isoformat() if isinstance(when, date) else when, zone)


def window(since: When, until: When, snapshot: Snapshot) -> tuple[datetime | None, datetime | None]:
    """Return the start of `since` and the end of `until`. Each may be a period, like "today"."""
    zone, now = snapshot.zone, lambda: snapshot.now
    return _span(since, zone, now)[0], _span(until, zone, now)[1]


def question_start(
    since: When, at: When, zone: tzinfo, now: Callable[[], datetime] | None = None
) -> datetime | None:
    """Return the start of a question's `since`, which must not be after its `at`.

    Words such as "yesterday" count from `at`, or else from `now`, or else from the clock's time.
    """
    end = instant(at, zone)
    start = _span(since, zone, lambda: end or (now() if now else datetime.now(zone)))[0]
    if start and end and start > end:
        raise BadInput(f"since ({start.isoformat()}) is after at ({end.isoformat()})")
    return start


def _day(day: date, zone: tzinfo) -> tuple[datetime, datetime]:
    first, last = datetime.min.time(), datetime.max.time()
    return datetime.combine(day, first, zone), datetime.combine(day, last, zone)


def _span(
    when: When, zone: tzinfo, now: Callable[[], datetime]
) -> tuple[datetime | None, datetime | None]:
    if isinstance(when, date) and not isinstance(when, datetime):
        return _day(when, zone)
    period = None
    if isinstance(when, str) and len(when) <= _MAX_CHARACTERS:
        from robomem.language.time_parser import parse_period

        period = parse_period(when, now().astimezone(zone))
    if period and period.since < period.until:
        return period.since, period.until
    try:
        time = instant(when, zone)
    except BadInput:
        if period is None:
            raise
        # The words name an instant, as in "two hours ago" or "yesterday at noon".
        time = period.since
    if time and _NUMERIC_DATE.fullmatch(str(when).strip()):
        return _day(time.astimezone(zone).date(), zone)
    return time, time
