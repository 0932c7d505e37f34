"""Who and what the robot saw: when, with whom, how long and how often. Operators count it all."""

from collections.abc import Callable

from msgspec.structs import replace

from robomem.language.parts_of_day import PARTS_OF_DAY
from robomem.reasoning.trained import counts, events, facts
from robomem.reasoning.trained.case import Case, Rounds
from robomem.reasoning.trained.timing import unusable_time
from robomem.reasoning.trained.words import coverage, stems
from robomem.recall.presence import ROBOT
from robomem.records.answers import Answer

Route = Callable[[Case], Rounds[Answer]]
_COUNT_UNITS = {"count_things": "entities", "count_visits": "times", "count_days": "days"}


def ask_or_read(case: Case, reader: Route, operator: str, **arguments: object) -> Rounds[Answer]:
    """Call an operator in the question's time. If it has no answer, what was said may have one."""
    if case.has_unplanned_tail:
        return (yield from reader(case))
    if (answer := unusable_time(case)) is None:
        answer = yield from case.ask(operator, **arguments, **case.window)
        if answer.status != "unknown":
            return answer
    return (yield from else_read(case, reader, answer))


def else_read(case: Case, reader: Route, answer: Answer) -> Rounds[Answer]:
    """Return the reader's answer if it has one, or else the operator's reason for having none."""
    read = yield from reader(case.after_operator())
    return read if read.status == "answered" else answer


def with_verdict(answer: Answer, is_so: bool) -> Answer:
    verdict, text = "yes" if is_so else "no", answer.answer
    if text.startswith(("A ", "An ", "The ", "On ")):
        text = text[0].lower() + text[1:]
    return replace(answer, answer=f"{verdict.title()}, {text}", value=verdict)


def first_or_last(case: Case) -> Rounds[Answer]:
    operator = case.plan.kind.removesuffix("_seen")
    entity, place = case.entity("thing"), case.entity("place")
    if not (entity or place):
        return (yield from events.when(case))
    return (
        yield from ask_or_read(case, events.when, operator, entity=entity or ROBOT, place=place)
    )


def time_spent(case: Case) -> Rounds[Answer]:
    entity, place = case.entity("thing"), case.entity("place")
    if not (entity or place):
        return (yield from facts.fact(case))
    return (
        yield from ask_or_read(case, facts.fact, "how_long", entity=entity or ROBOT, place=place)
    )


def count(case: Case) -> Rounds[Answer]:
    unit, what = _COUNT_UNITS[case.plan.kind], case.entity("thing")
    reader = facts.fact if unit == "entities" else counts.count
    if not (what or case.slot("place")):
        return (yield from reader(case))
    what = what or ("objects" if unit == "entities" else ROBOT)
    arguments = {"what": what, "unit": unit, "place": case.entity("place")}
    return (yield from ask_or_read(case, reader, "count", **arguments))


def seen(case: Case) -> Rounds[Answer]:
    entity, place = case.entity("thing"), case.entity("place")
    if not (entity or place) or case.has_unplanned_tail:
        return (yield from facts.yes_or_no(case))
    if refusal := unusable_time(case):
        return refusal
    found = yield from case.ask("last", entity=entity or ROBOT, place=place, **case.window)
    if found.status != "unknown":
        return found if found.status == "ambiguous" else with_verdict(found, True)
    if not (entity and found.entities):
        return (yield from else_read(case, facts.yes_or_no, found))
    ever = yield from case.ask("last", entity=entity)
    if ever.status != "answered":
        return (yield from else_read(case, facts.yes_or_no, found))
    never = replace(found, status="answered", evidence=ever.evidence)
    return replace(with_verdict(never, False), confidence=facts.SILENCE_CONFIDENCE)


def routine(case: Case) -> Rounds[Answer]:
    time = case.plan.slots.get("time")
    part = next((part for part in PARTS_OF_DAY if time and coverage(part, time)), None)
    entity, place = case.entity("thing"), case.entity("place")
    if time and (not part or len(stems(time)) > 1):  # Routines know no weekdays or hours.
        return (yield from facts.fact_or_verdict(case))
    is_verdict = facts.asks_yes_or_no(case) and entity and place
    found = yield from case.ask("routines", entity=entity, place=place, part=part)
    if found.status == "unknown" and is_verdict and part:
        elsewhere = yield from case.ask("routines", entity=entity, part=part)
        if elsewhere.status == "answered":
            return with_verdict(elsewhere, False)
    if found.status == "unknown":
        return (yield from else_read(case, facts.fact_or_verdict, found))
    return with_verdict(found, True) if is_verdict and found.status == "answered" else found


def unusual(case: Case) -> Rounds[Answer]:
    if case.slot("thing") and case.slot("place"):
        return (yield from facts.fact_or_verdict(case))
    entity = case.entity("thing") or case.entity("place")
    found = yield from ask_or_read(case, facts.fact_or_verdict, "oddities", entity=entity)
    is_bare = found.status == "answered" and found.value not in ("yes", "no")
    return with_verdict(found, True) if is_bare and facts.asks_yes_or_no(case) else found


def look(case: Case) -> Rounds[Answer]:
    """Read first, since a caption or a remark may answer, and looking takes seconds."""
    read = yield from facts.fact_or_verdict(case)
    if read.status == "answered" or unusable_time(case):
        return read
    thing = case.entity("thing")
    known = thing if thing and case.inquiry.recall.resolve(thing) else None
    return (yield from case.ask("look", question=case.question, entity=known, **case.window))
