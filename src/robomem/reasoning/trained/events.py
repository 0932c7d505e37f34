"""When, and in which order. The reader finds the events, and code works out their dates."""

import re
from dataclasses import dataclass
from dataclasses import replace as changed
from datetime import datetime, timedelta

from msgspec.structs import replace

from robomem.language.calendar_words import WEEKDAYS, any_of
from robomem.language.time_parser import Period, find_time
from robomem.reasoning.trained import facts
from robomem.reasoning.trained.case import Case, Rounds, unknown
from robomem.reasoning.trained.evidence import BUDGET_CHARACTERS, gather
from robomem.reasoning.trained.reading import ReaderAnswer, read
from robomem.reasoning.trained.timing import unread_time
from robomem.reasoning.trained.verifier import drafted, verified
from robomem.recall import wording
from robomem.records.answers import Answer

_RECURS = re.compile(r"\b(every|each|\w+days)\b", re.IGNORECASE)
_BARE_WEEKDAY = re.compile(rf"(on )?{any_of(WEEKDAYS)}(?! the| \d)", re.IGNORECASE)
_ASKS_HOUR = re.compile(r"\bwhat time\b", re.IGNORECASE)
_LOOKS_BACK = re.compile(r"\b(yesterday|last (night|\w+day)|\w+ \w+ ago)\b", re.IGNORECASE)
_LOOKS_AHEAD = re.compile(r"\b(will|going to|gonna|next)\b|'ll\b|'(m|re) \w+ing\b", re.IGNORECASE)
#: Words that move a date, as in "two days before 3 May", and that `find_time` passes over.
_OFFSET = re.compile(r"\b(before|after|until|days?|weeks?|months?|years?)\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Event:
    reading: ReaderAnswer
    #: When it happened, or None if the words for its time could not be worked out.
    time: datetime | None
    #: That time in words, as exactly as it is known.
    date: str | None
    #: The latest that it can have happened, which is after `time` for "in March".
    until: datetime | None = None


def when(case: Case) -> Rounds[Answer]:
    if (event := (yield from _find(case, BUDGET_CHARACTERS))) is None:
        return unread_time(case) or unknown()
    reading = event.reading
    if event.time is None or event.date is None:
        if case.plan.kind == "ago":
            return unknown(f'I could not work out the time "{reading.value}".')
        return verified(case, drafted(case, reading, reading.value), reading.signs)
    value = text = event.date
    if re.match(r"\d\d? ", value):
        text = f"{event.time:%A} {value}"
    text += f" at {event.time:%H:%M}" if reading.is_stamp else f' ("{reading.value}")'
    if _ASKS_HOUR.search(case.question):
        value = f"{event.time:%H:%M}" if reading.is_stamp else reading.value
    if (age_s := (case.now - event.time).total_seconds()) > 0 and case.plan.kind == "ago":
        value = wording.ago(age_s) if event.until == event.time else _days_ago(case, event.time)
        text = f"{value}: {text}"
    answer = replace(drafted(case, reading, text, value), time=event.time)
    return verified(case, answer, reading.signs)


def _find(case: Case, characters: int) -> Rounds[_Event | None]:
    lines = yield from gather(case, case.question)
    if (reading := read(case, "when", lines, characters)) is None:
        return None
    said = reading.lines[0].time
    main = reading.lines[0]
    if reading.is_stamp and (earlier := _LOOKS_BACK.search(main.words)):
        reading = changed(reading, value=earlier[0], is_stamp=False)  # It was only told then.
    if reading.is_stamp:
        return _Event(reading, said, _date(said), said)
    if _RECURS.search(reading.value):
        return _Event(reading, None, None)
    wordings = reading.value, f"in {reading.value}", f"on {reading.value}"
    is_past = case.is_past and not _LOOKS_AHEAD.search(main.words)
    period = next(filter(None, (find_time(each, said, is_past) for each in wordings)), None)
    # "Thursday", said weeks ago of something that is still to come, means every Thursday.
    is_weekly = not case.is_past and _BARE_WEEKDAY.match(reading.value)
    if period is None or _OFFSET.search(period.rest) or (is_weekly and period.until < case.now):
        return _Event(reading, None, None)
    until = min(period.until, said) if is_past and period.since <= said else period.until
    return _Event(reading, period.since, _period_text(period), until)


def _days_ago(case: Case, time: datetime) -> str:
    """Word the age of a time that is known only to the day."""
    days = (case.now.date() - time.date()).days
    return (
        ("today", "yesterday")[days] if days < 2 else wording.ago(timedelta(days).total_seconds())
    )


def _date(time: datetime) -> str:
    return f"{time.day} {time:%B %Y}"


def _period_text(period: Period) -> str:
    days = (period.until - period.since).days
    if days >= 360:
        return str(period.since.year)
    if days >= 27:
        return f"{period.since:%B %Y}"
    span = "the week of " if days > 2 else "the weekend of " if days else ""
    return span + _date(period.since)


def event_question(event: str) -> str:
    return f"When did this happen: {event}?"


def order(case: Case) -> Rounds[Answer]:
    """Compare the times of the question's two events."""
    names = [case.slot("a"), case.slot("b")]
    found: list[tuple[datetime, ReaderAnswer, str]] = []
    ends: list[datetime] = []
    for name in names:
        if name is None:
            return (yield from facts.fact_or_verdict(case))
        event = yield from _find(case.about(event_question(name), "when"), BUDGET_CHARACTERS // 2)
        if event is None or event.time is None:
            return unknown()
        found.append((event.time, event.reading, name))
        ends.append(event.until or event.time)
    (time_a, reading_a, _), (time_b, reading_b, _) = found
    if max(time_a, time_b) <= min(ends):  # They overlap, as "in March" and 5 March do.
        return unknown()
    kind, gap_s = case.plan.kind, abs((time_a - time_b).total_seconds())
    if kind == "between":
        days = abs((time_a.date() - time_b.date()).days)
        value = wording.counted(days, "day") if days > 1 else wording.duration(gap_s)
    elif kind in ("before", "after"):
        value = "yes" if (time_a < time_b) == (kind == "before") else "no"
    else:
        found = found if (time_a < time_b) == (kind == "earlier") else found[::-1]
        value = found[0][2]
    answer = Answer(
        status="answered",
        answer=wording.sentence(value),
        value=value,
        evidence=tuple(reading.lines[0].hit for _, reading, _ in found),
        duration_s=gap_s if kind == "between" else None,
    )
    weaker = min(reading_a.signs, reading_b.signs, key=lambda signs: signs["answer"])
    return verified(case, answer, weaker | {"two_events": 1.0})
