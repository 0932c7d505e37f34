"""Works out when a statement holds, from its words of time and the moment at which it was said."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from robomem.language.time_parser import Period, read_time
from robomem.records.predicates import PREDICATES
from robomem.records.statements import Statement

_WHOLE_DAY = timedelta(hours=23, minutes=59)


@dataclass(frozen=True)
class Validity:
    #: The words of time, with a date, so that they stay true after the day on which they were said.
    words: str = ""
    day: date | None = None
    since: datetime | None = None
    expires: datetime | None = None


def validity_of(statement: Statement, said_at: datetime) -> Validity:
    """`said_at` is in the memory's time zone. The value of `scheduled` is its words of time."""
    is_event = statement.predicate == "scheduled"
    words = " ".join(filter(None, (statement.value if is_event else None, statement.when)))
    is_plan = PREDICATES[statement.predicate].kind == "plan"
    opening = words.lower().partition(" ")[0]
    is_past = opening == "since" or not (is_plan or opening in ("until", "till", "from", "next"))
    if not words:
        return Validity()
    period, unread = read_time(words, said_at, is_past, with_clock=False)
    if period is None or opening in ("every", "each"):
        return Validity(words)
    dated = _dated(words, period, said_at)
    if statement.predicate == "located":
        return Validity(dated, period.day, since=min(said_at, period.until))
    # A doubtful reading must not end a fact.
    ends = not unread and period.has_end and period.until > said_at
    ends = ends and (is_plan or opening in ("until", "till")) and statement.polarity != "ended"
    starts = period.has_start and opening in ("since", "from") and not is_plan
    return Validity(
        dated, period.day, period.since if starts else None, period.until if ends else None
    )


def _dated(words: str, period: Period, said_at: datetime) -> str:
    if period.day is None:
        return words if str(period.since.year) in words else f"{words} (said on {_text(said_at)})"
    day = f"{period.day:%A} {_text(period.day)}"
    if period.until - period.since < _WHOLE_DAY or words.lower().find(period.phrase.lower()) > 3:
        return f"{words} ({day})"
    rest = period.rest.strip()
    return f"on {day} {'' if rest == 'on' else rest.removeprefix('on ')}".strip()


def _text(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
