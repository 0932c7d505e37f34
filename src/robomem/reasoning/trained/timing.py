"""Holds evidence to the time that a question names, so that no answer passes over it."""

import re
from collections.abc import Iterable

from robomem.language.name_keys import name_key
from robomem.language.time_parser import find_time, read_time
from robomem.reasoning.trained.case import Case, unknown
from robomem.reasoning.trained.prompt import day_text
from robomem.recall.candidates import MENTION_WINDOW
from robomem.records.answers import Answer, Hit

_FILLERS = ("in", "on", "at", "during", "over", "around", "the", "a", "my", "his", "her", "s")


def fits_period(case: Case, hit: Hit) -> bool:
    """Return whether a record is from the question's period, or speaks of it."""
    if (period := case.past_period) is None:
        return True
    if hit.time <= period.until and (hit.end or hit.time) >= period.since:
        return True
    said = hit.time.astimezone(case.snapshot.zone)
    told = (find_time(hit.in_english, said, past) for past in (True, False))
    return any(each and each.since <= period.until and each.until >= period.since for each in told)


def is_admissible(case: Case, hit: Hit) -> bool:
    """Return whether the reader may see a record, given the question's period.

    A note or a sighting holds for its own time only. Speech may tell of a state that lasted into
    the period, or of something that happened in the days before.
    """
    if (period := case.past_period) is None or fits_period(case, hit):
        return True
    return hit.type in ("utterance", "fact") and hit.time <= period.until + MENTION_WINDOW


def dated_question(case: Case) -> str:
    """Return the question with the date of its "yesterday", as the reader cannot work that out."""
    period = case.past_period
    if period is None or period.day is None or re.search(r"\d", period.phrase):
        return case.question
    day = day_text(period.since, case.now)
    return case.question.replace(period.phrase, f"{period.phrase} ({day})", 1)


def unread_time(case: Case, evidence: Iterable[Hit] = ()) -> Answer | None:
    """Return `unknown` if the question has a time that was not read and that no evidence names."""
    words = case.time.unread
    if not words or any(mentions_time(hit.in_english, words) for hit in evidence):
        return None
    return _not_worked_out(words)


def unusable_time(case: Case) -> Answer | None:
    """Return `unknown` if an operator cannot take the question's time."""
    is_future = bool(re.search(r"\b(will|going to)\b", case.question, re.IGNORECASE))
    period = read_time(case.question, case.now, past=not is_future).period
    if period and period.since > case.now:
        return unknown(f'I know what has been, but not what is "{period.phrase}".')
    words = case.time.unread or (None if case.time.period else case.plan.slots.get("time"))
    return _not_worked_out(words) if words else None


def _not_worked_out(words: str) -> Answer:
    return unknown(f'I could not work out the time "{words}". Give a date or a time of day.')


def mentions_time(text: str, time_words: str) -> bool:
    """Return whether the text has the words that carry the time: "2019" of "in 2019"."""
    words = [word for word in name_key(time_words).split() if word not in _FILLERS]
    if not words or words[-1] in ("ago", "back"):  # Those meant another time when they were said.
        return False
    said = {word.removesuffix("s") for word in name_key(text).split()}
    return said.issuperset(word.removesuffix("s") for word in words)
