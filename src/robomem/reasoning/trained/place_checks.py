"""Whether a thing is in a room, or in or on a piece of furniture."""

import re

from msgspec.structs import replace

from robomem.reasoning.trained import facts, presence
from robomem.reasoning.trained.case import Case, Rounds, unknown
from robomem.reasoning.trained.timing import unusable_time
from robomem.reasoning.trained.told_places import is_settled
from robomem.recall import wording
from robomem.recall.spatial_relations import names_spot
from robomem.records.answers import Answer

#: Sightings say only what a thing is in or on.
_OTHER_RELATION = re.compile(r"\b(under|behind|beside|near|next to|above|below|outside)\b")
_TOLD = ("utterance", "note", "fact", "summary")


def is_at(case: Case) -> Rounds[Answer]:
    thing, place = case.entity("thing"), case.slot("place")
    if thing is None or place is None:
        return (yield from facts.yes_or_no(case))
    if refusal := unusable_time(case):
        return refusal
    if case.where_window.get("since"):
        return (yield from presence.seen(case))
    seen = yield from case.ask("where", entity=thing, **case.where_window)
    if seen.status == "ambiguous":
        return seen
    is_there = names_spot(place, seen.place, seen.on) or (seen.gone and place in seen.answer)
    if not is_there and seen.entities and not case.window:  # It may be there by its position.
        on_it = yield from case.ask("around", entity=place, relation="on", what=seen.entities[0].id)
        is_there = bool(on_it.count)
    # A thing on a shelf may well be in the room that is asked about, unless that room is known.
    is_comparable = bool(seen.place if case.inquiry.recall.resolve(place, "place") else seen.on)
    is_clear = is_there or (is_comparable and not seen.gone)
    if _OTHER_RELATION.search(case.question) or not (
        is_clear and is_settled(case, thing, seen, seen.time)
    ):
        read = yield from facts.yes_or_no(case)
        is_lost = seen.gone or not (seen.place or seen.on)
        is_of_room = case.inquiry.recall.resolve(place, "place") and not is_there
        return (yield from _lost_in(case, place, seen, read)) if is_lost and is_of_room else read
    answer = presence.with_verdict(seen, is_there and not seen.gone)
    confidence = facts.SILENCE_CONFIDENCE if seen.gone else seen.confidence
    return replace(answer, status="answered", confidence=confidence)


def _lost_in(case: Case, room: str, seen: Answer, read: Answer) -> Rounds[Answer]:
    """Say that a thing with no known place is not in a room only if told so, or after looking."""
    if read.evidence and (read.value != "no" or read.evidence[0].type in _TOLD):
        return read
    if not seen.gone or case.window:
        return unknown()
    look = yield from case.ask("coverage", place=room, since=seen.time)
    if look.value != "yes" or look.evidence[0].type != "coverage":
        text = wording.sentence(
            "I have not had a good look", wording.in_place(room), "since it went"
        )
        return replace(seen, status="unknown", answer=text, value=None, confidence=0.0)
    return Answer(
        status="answered",
        answer=f"No, I have not seen it there. {look.answer}",
        value="no",
        confidence=facts.SILENCE_CONFIDENCE,
        entities=seen.entities,
        evidence=(*look.evidence, *seen.evidence),
    )
