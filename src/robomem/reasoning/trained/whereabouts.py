"""Where something is. Sightings settle it, unless someone has spoken of the thing since."""

import re

from robomem.reasoning.trained import facts, presence
from robomem.reasoning.trained.case import Case, Rounds, unknown
from robomem.reasoning.trained.place_history import every_place
from robomem.reasoning.trained.qualifiers import described_thing, told_or
from robomem.reasoning.trained.timing import mentions_time, unusable_time
from robomem.reasoning.trained.told_places import from_talk, is_settled, is_told, last_seen_at
from robomem.recall.surroundings import is_spoken_of
from robomem.records.answers import Answer

_ASKS_EVERY_PLACE = re.compile(r"\bha(s|ve)\b.*\bbeen\b", re.IGNORECASE)


def where(case: Case) -> Rounds[Answer]:
    if (thing := described_thing(case)) is None:
        return (yield from facts.fact(case))
    usually = case.plan.kind == "where_usual"
    time = case.plan.slots.get("time")
    if time and (usually or (time.endswith("s") and not case.is_past)):  # "In the mornings".
        return (yield from presence.routine(case))
    if refusal := unusable_time(case):
        return (yield from _told_of_that_time(case, time, refusal))
    if case.window and _ASKS_EVERY_PLACE.search(case.question):
        return (yield from every_place(case, thing))
    seen = unknown()
    if case.plan.kind != "need":
        seen = yield from case.ask("where", entity=thing, usually=usually, **case.where_window)
    if is_settled(case, thing, seen, last_seen_at(case, seen)):
        return seen
    read_answer = yield from from_talk(case, case.entity("thing") or thing, seen)
    if read_answer.status == "answered" or is_told(seen):
        return read_answer
    return seen


def _told_of_that_time(case: Case, time: str | None, refusal: Answer) -> Rounds[Answer]:
    """A time such as "during the storm" has no date, but talk may name it in the same words."""
    if time is None or not is_spoken_of(case.snapshot, time.split()[-1], None):
        return refusal
    told = yield from told_or(case, refusal)
    return told if any(mentions_time(hit.text, time) for hit in told.evidence) else refusal
