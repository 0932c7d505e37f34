"""Keeps a question's qualifiers, so that no answer is one to an easier question."""

from robomem.reasoning.trained import facts
from robomem.reasoning.trained.case import Case, Rounds
from robomem.reasoning.trained.presence import Route
from robomem.records.answers import Answer

#: These say only that a thing was seen, which the operators have weighed already.
_SIGHTINGS = ("sighting", "absence", "keyframe")


def described_thing(case: Case) -> str | None:
    """Return the thing with the place that tells which is meant: "the clock on the wall"."""
    thing, place = case.entity("thing"), case.entity("place")
    if thing is None or place is None:
        return thing
    slots = case.plan.slots
    after_thing = case.inquiry.question.partition(slots.get("via", slots["thing"]))[2]
    between, is_after, _ = after_thing.partition(slots["place"])
    return f"{thing} {(is_after and between.strip()) or 'in'} {place}"


def told_or(case: Case, answer: Answer, reader: Route = facts.fact_or_verdict) -> Rounds[Answer]:
    """Return what talk or a note says to the question, or else `answer`."""
    read = yield from reader(case.after_operator())
    is_told = read.status == "answered" and read.evidence[0].type not in _SIGHTINGS
    return read if is_told else answer
