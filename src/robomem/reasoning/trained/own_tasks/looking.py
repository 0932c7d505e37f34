"""Where the robot has looked and has not, which rooms there are, and where to look next."""

from msgspec.structs import replace

from robomem.reasoning.trained import facts, overviews, presence
from robomem.reasoning.trained.case import Case, Rounds, unknown
from robomem.reasoning.trained.own_tasks import telling
from robomem.reasoning.trained.own_tasks.movements import or_own_stays, places_visited
from robomem.reasoning.trained.own_tasks.stays import stays_in
from robomem.reasoning.trained.qualifiers import described_thing
from robomem.reasoning.trained.timing import unusable_time
from robomem.recall import wording
from robomem.recall.rooms import rooms
from robomem.records.answers import Answer

_MAP_CONFIDENCE = 0.85


def unseen(case: Case) -> Rounds[Answer]:
    if refusal := unusable_time(case):
        return refusal
    found = yield from case.ask("coverage", place=case.entity("place"), **case.window)
    if found.status != "answered" or found.count is None or not facts.asks_yes_or_no(case):
        return found
    # "Have you looked everywhere?" and "Is there anywhere you have not looked?" are opposites.
    return presence.with_verdict(found, bool(found.count) != case.marks("success"))


def looked(case: Case) -> Rounds[Answer]:
    if refusal := unusable_time(case):
        return refusal
    if (place := case.entity("place")) is None:
        return (yield from facts.fact_or_verdict(case))
    found = yield from case.ask("coverage", place=place, **case.window)
    if found.status == "unknown" and not found.entities:  # It may be a cupboard or a shelf.
        return (yield from facts.fact_or_verdict(case))
    # With no map and no visits, only a task can have taken the robot there.
    is_measured = any(each.reason for each in found.candidates)
    if found.value == "no" and not is_measured and stays_in(case, **case.window):
        kind = "seen" if facts.asks_yes_or_no(case) else "last_seen"
        return (yield from or_own_stays(facts.fact_or_verdict)(case.as_kind(kind, "thing")))
    if found.status != "answered" or not facts.asks_yes_or_no(case):
        return found
    return replace(found, answer=f"{(found.value or '').title()}. {found.answer}")


def places(case: Case) -> Rounds[Answer]:
    """List the map's rooms, unless the question asks where the robot has been."""
    if case.is_past or case.window:
        return (yield from places_visited(case))
    if not (found := rooms(case.snapshot)):
        return (yield from overviews.entities(case))
    names = [room.title for room in found]
    records = case.snapshot.get(room.place.id for room in found)
    return Answer(
        status="answered",
        answer=f"{wording.counted(len(names), 'room')}: {telling.fitted(names)}.",
        value=", ".join(names),
        confidence=_MAP_CONFIDENCE,
        entities=tuple(room.place for room in found),
        evidence=tuple(map(case.snapshot.hit, records)),
        count=len(found),
    )


def where_to_look(case: Case) -> Rounds[Answer]:
    if (thing := described_thing(case)) is None:
        return unknown("I could not tell what to look for.")
    return (yield from case.ask("where_to_look", entity=thing))
