"""Questions of space: what is under, beside or near something, how far it is, and how large."""

import re

from msgspec.structs import replace

from robomem.language.lengths import read_length_m
from robomem.reasoning.trained import facts, presence
from robomem.reasoning.trained.case import Case, Rounds, unknown
from robomem.reasoning.trained.qualifiers import described_thing, told_or
from robomem.recall.presence import ROBOT
from robomem.recall.spatial_relations import DIRECTIONS
from robomem.recall.surroundings import is_spoken_of
from robomem.records.answers import Answer

_THE_ROBOT = ("you", "your", "yourself", "here")
_THE_ASKER = ("i", "me", "my", "myself")
_ASKS_WHICH = re.compile(r"\b(what|which|who|where|how many|list)\b", re.IGNORECASE)
_ASKS_WHO = re.compile(r"\b(who|any(one|body))\b", re.IGNORECASE)
_ASKS_HOW_MANY = re.compile(r"\bhow many\b", re.IGNORECASE)


def related(case: Case) -> Rounds[Answer]:
    """Answer for the relation that is the plan's kind."""
    relation, radius = case.plan.kind, case.slot("radius")
    radius_m = read_length_m(radius) if radius else None
    if (landmark := _landmark(case, "place")) is None:
        return (yield from told_or(case, unknown("I could not tell what to look around.")))
    if refusal := _only_now(case):
        return (yield from told_or(case, refusal))
    if radius and not radius_m:
        return unknown(f'I could not work out the distance "{radius}". Give it in metres.')
    if relation in DIRECTIONS and case.plan.slots["place"].lower() in _THE_ASKER:
        return unknown("I do not know which way you are facing.")
    viewpoint = _landmark(case, "viewpoint") if relation in DIRECTIONS else None
    return (yield from _around(case, landmark, relation, seen_from=viewpoint, radius_m=radius_m))


def contents(case: Case) -> Rounds[Answer]:
    """List what is now in a room, or in or on a piece of furniture."""
    spot = case.entity("place") or ""
    is_inside = re.search(rf"\bin(side)? {re.escape(case.slot('place') or '')}", case.question)
    return (yield from _around(case, spot, "in" if is_inside else "on"))


def count_things(case: Case) -> Rounds[Answer]:
    """`count` knows only rooms, so count on furniture by what is there now."""
    spot = case.entity("place")
    if not spot or case.is_past or _only_now(case) or case.inquiry.recall.resolve(spot, "place"):
        return (yield from presence.count(case))
    found = yield from contents(case)
    return found if found.count is None else replace(found, value=str(found.count))


def _around(case: Case, landmark: str, relation: str, **arguments: object) -> Rounds[Answer]:
    thing = case.entity("thing")
    what = thing or ("people" if _ASKS_WHO.search(case.question) else None)
    found = yield from case.ask(
        "around", entity=landmark, relation=relation, what=what, **arguments
    )
    if found.status == "unknown":
        reader = facts.listing if case.plan.kind == "contents" else facts.fact_or_verdict
        return (yield from told_or(case, found, reader))
    if found.count is None:
        return found
    if _ASKS_HOW_MANY.search(case.question):
        return replace(found, answer=f"{found.count}. {found.answer}", value=str(found.count))
    if _ASKS_WHICH.search(case.question) or not (thing or facts.asks_yes_or_no(case)):
        return found
    verdict, seen = presence.with_verdict(found, found.count > 0), found.evidence[0]
    if thing and is_spoken_of(case.snapshot, thing.split()[-1], seen.end or seen.time):
        return (yield from told_or(case, verdict))
    return verdict


def distance(case: Case) -> Rounds[Answer]:
    thing, other = _landmark(case, "thing"), _landmark(case, "place")
    if thing is None or case.has_unplanned_tail:
        return (yield from told_or(case, unknown("I could not tell what to measure between.")))
    return (yield from _measured(case, thing, other or ROBOT))


def size(case: Case) -> Rounds[Answer]:
    if (thing := described_thing(case) or case.entity("place")) is None:
        return (yield from facts.fact(case))
    return (yield from _measured(case, thing, None))


def _measured(case: Case, thing: str, to: str | None) -> Rounds[Answer]:
    found = _only_now(case) or (yield from case.ask("measure", entity=thing, to=to))
    return (yield from told_or(case, found)) if found.status == "unknown" else found


def _landmark(case: Case, slot: str) -> str | None:
    words = case.plan.slots.get(slot, "").lower()
    if words in _THE_ROBOT:
        return ROBOT
    return case.inquiry.asker or words if words in _THE_ASKER else case.entity(slot)


def _only_now(case: Case) -> Answer | None:
    """Return `unknown` if the question names a time."""
    if case.time.period or case.time.unread or case.plan.slots.get("time"):
        return unknown("I can compare positions only for the present, or as of one instant.")
    return None


def nearest(case: Case) -> Rounds[Answer]:
    if case.time.period or case.time.unread:
        return unknown("I can tell what is nearest only for the present.")
    return (yield from case.ask("nearest", what=case.entity("thing"), to=case.entity("place")))
