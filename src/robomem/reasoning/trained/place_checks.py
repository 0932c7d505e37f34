"""Whether a thing is in a room, or in or on a piece of furniture."""

import re

from msgspec.structs import replace

from robomem.reasoning.trained import facts, presence
from robomem.reasoning.trained.case import Case, Rounds
from robomem.reasoning.trained.timing import unusable_time
from robomem.reasoning.trained.told_places import is_settled
from robomem.recall.spatial_relations import names_spot
from robomem.records.answers import Answer

#: Sightings say only what a thing is in or on.
_OTHER_RELATION = re.compile(r"\b(under|behind|beside|near|next to|above|below|outside)\b")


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
        return (yield from facts.yes_or_no(case))
    answer = presence.with_verdict(seen, is_there and not seen.gone)
    confidence = facts.SILENCE_CONFIDENCE if seen.gone else seen.confidence
    return replace(answer, status="answered", confidence=confidence)
