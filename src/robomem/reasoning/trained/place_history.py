"""Where a thing has been: every place in a period, and the one before the present."""

from robomem.reasoning.trained import facts
from robomem.reasoning.trained.case import Case, Rounds
from robomem.reasoning.trained.timing import unusable_time
from robomem.recall import wording
from robomem.recall.spatial_relations import names_spot
from robomem.records.answers import Answer
from robomem.records.profiles import Placement


def _placements(case: Case, thing: str) -> Rounds[list[Placement]]:
    history = yield from case.call("history", entity=thing, **case.window)
    return [each for each in history.placements if each.state != "gone"] if history else []


def every_place(case: Case, thing: str) -> Rounds[Answer]:
    stays = [stay for stay in (yield from _placements(case, thing)) if stay.where]
    answer = yield from case.ask("where", entity=thing, **case.where_window)
    if answer.status != "answered" or not stays:
        return answer
    value = wording.listed(list(dict.fromkeys(stay.where for stay in stays)))
    return Answer(
        status="answered",
        answer=wording.sentence(
            "I saw", case.snapshot.phrases.mention(answer.entities[0].id), value
        ),
        value=value,
        confidence=answer.confidence,
        entities=answer.entities,
        evidence=tuple(stay.evidence[-1] for stay in reversed(stays)),
    )


def where_before(case: Case) -> Rounds[Answer]:
    """Answer where a thing was before the place that the question names, or its present one."""
    thing, place = case.entity("thing"), case.slot("place")
    if refusal := unusable_time(case):
        return refusal
    stays = (yield from _placements(case, thing)) if thing else []
    there = [s.where for s in stays if place is None or names_spot(place, s.place, s.on)]
    while stays and there and stays[-1].where != there[-1]:
        stays.pop()
    while stays and there and stays[-1].where == there[-1]:
        stays.pop()
    if not (stays and there):
        return (yield from facts.fact(case))
    return (yield from case.ask("where", entity=thing, until=stays[-1].end))
