"""Weighs what was said of a thing's place against its sightings, and picks an object for a need."""

import re
from dataclasses import replace as changed
from datetime import datetime

from msgspec.structs import replace

from robomem.reasoning.trained import facts
from robomem.reasoning.trained.case import Case, Rounds, unknown
from robomem.reasoning.trained.evidence import as_line, gather
from robomem.reasoning.trained.prompt import PromptLine
from robomem.reasoning.trained.reading import ReaderAnswer, read
from robomem.reasoning.trained.verifier import drafted, verified
from robomem.reasoning.trained.words import coverage
from robomem.recall import wording
from robomem.recall.presence import last_presence
from robomem.recall.surroundings import is_spoken_of
from robomem.recall.whereabouts import instances
from robomem.records.answers import Answer, Candidate, Hit
from robomem.records.conversations import MAX_PAUSE
from robomem.records.observations import Sighting

_SEARCHED_SIGHTINGS, _OFFERED_FOR_A_NEED, _OFFERED_FOR_A_NAME = 100, 24, 3
#: An object that is offered for a need competes with the lines of talk at this probability.
_OFFER_PROBABILITY = 0.25
_CLOSE_COSINE, _COSINE_MARGIN = 0.4, 0.15


def last_seen_at(case: Case, seen: Answer) -> datetime | None:
    """Return the time from which talk about the thing may be newer than what was seen."""
    if not seen.gone:
        return None if case.plan.kind == "where_usual" else seen.time
    # Someone may have said where they were taking it before the robot found it gone.
    last = last_presence(case.snapshot, seen.entities[0].id)
    return last.end if last else seen.time


def is_told(answer: Answer) -> bool:
    return any(hit.type == "fact" for hit in answer.evidence)


def is_settled(case: Case, thing: str, seen: Answer, since: datetime | None) -> bool:
    if seen.status == "ambiguous":
        return True
    if not seen.evidence or is_told(seen):
        return False
    if case.window or any(entity.kind == "place" for entity in seen.entities):
        return True
    words = re.findall(r"\w+", case.snapshot.display(seen.entities[0].id)) if seen.entities else []
    heads = {*words[-1:], *re.findall(r"\w+", thing)[-1:]}
    return not is_spoken_of(case.snapshot, " ".join(heads), since)


def from_talk(case: Case, thing: str, seen: Answer) -> Rounds[Answer]:
    """Read what was said of the thing beside its last sighting, or which object is meant."""
    usually = case.plan.kind == "where_usual"
    sighting = seen.evidence[0] if seen.evidence and not is_told(seen) else None
    lines = yield from gather(case, case.question, last_seen_at(case, seen) if sighting else None)
    if seen.entities:  # The operator has weighed its sightings already.
        lines = [line for line in lines if line.hit.type != "sighting" or not sighting]
    else:
        lines = [line for line in lines if line.hit.type != "sighting"]
        if not seen.notice:  # Any object would then be one that the description does not fit.
            lines += yield from _objects_like(case, thing)
    if sighting:
        lines = [changed(as_line(case, sighting), probability=1.0), *_without(lines, sighting)]
    if (reading := read(case, "fact", lines)) is None:
        return unknown()
    main = reading.lines[0].hit
    if main == sighting or (is_told(seen) and coverage(reading.value, seen.value or "") == 1):
        return seen
    # The reader is quick to give some other thing's place for a thing that it was never told of.
    if case.plan.kind != "need" and not seen.entities and not _is_named(thing, main, lines):
        return unknown()
    signs = reading.signs | {"asks_where": 1.0}
    if (entity_id := _object_meant(case, reading)) is None:
        return verified(case, as_told(case, reading, seen), signs)
    found = yield from case.ask("where", entity=entity_id, usually=usually, **case.where_window)
    if found.status != "answered":
        return found
    if case.plan.kind == "need":
        label = case.snapshot.entity_index[entity_id].label
        alike = (i for i in case.inquiry.recall.resolve(label, "object") if i != entity_id)
        candidates = (*found.candidates, *instances(case.snapshot, alike))
        found = replace(found, value=case.snapshot.display(entity_id), candidates=candidates)
    checked = verified(case, found, signs | {"picks_object": 1.0})
    return replace(checked, confidence=min(checked.confidence, found.confidence))


def _is_named(thing: str, main: Hit, lines: list[PromptLine]) -> bool:
    """Return whether a record, or the talk around it, has the last word of `thing`."""
    around = (line.words for line in lines if abs(line.hit.time - main.time) <= MAX_PAUSE)
    return coverage(thing.split()[-1], " ".join(around)) > 0 or coverage(thing, main.text) >= 0.5


def _without(lines: list[PromptLine], hit: Hit) -> list[PromptLine]:
    return [line for line in lines if line.hit.id != hit.id]


def _objects_like(case: Case, thing: str) -> Rounds[list[PromptLine]]:
    """Return a sighting of each of the objects that are nearest in meaning to what is wanted."""
    is_need = case.plan.kind == "need"
    arguments = {"k": _SEARCHED_SIGHTINGS, "types": ["sighting"], "rerank": False}
    found = yield from case.call("search", text=case.question if is_need else thing, **arguments)
    hits = {hit.id: hit for hit in found or ()}
    best: dict[str, PromptLine] = {}
    for record in case.snapshot.get(hits):
        if isinstance(record, Sighting) and _kind(case, record.entity_id) == "object":
            line = changed(as_line(case, hits[record.id]), probability=_OFFER_PROBABILITY)
            if is_need:  # Names alone, under one header, leave room for many more objects.
                line = changed(line, words=case.snapshot.display(record.entity_id), time=case.now)
            best.setdefault(record.entity_id, line)
    offered = list(best)[: _OFFERED_FOR_A_NEED if is_need else _OFFERED_FOR_A_NAME]
    return [best[i] for i in (_plausible(case, thing, offered) if is_need else offered)]


def _plausible(case: Case, need: str, entity_ids: list[str]) -> list[str]:
    """Drop the objects that are far from a need if one is close. The reader is erratic."""
    index = case.snapshot.entity_index
    names = [index.name(i, case.snapshot.at) or index[i].label for i in entity_ids]
    wanted, *known = case.models("text").embed_texts([need, *names])
    cosines = [wanted.cosine(each) for each in known]
    if (best := max(cosines, default=0.0)) < _CLOSE_COSINE:
        return entity_ids
    return [i for i, each in zip(entity_ids, cosines, strict=True) if each >= best - _COSINE_MARGIN]


def _kind(case: Case, entity_id: str) -> str:
    return case.snapshot.entity_index[entity_id].kind


def _object_meant(case: Case, reading: ReaderAnswer) -> str | None:
    if case.plan.kind == "need":
        for entity_id in case.inquiry.recall.resolve(reading.value, "object")[:1]:
            return entity_id
    records = case.snapshot.get([reading.lines[0].hit.id])
    return next((r.entity_id for r in records if isinstance(r, Sighting)), None)


def as_told(case: Case, reading: ReaderAnswer, seen: Answer) -> Answer:
    main = reading.lines[0].hit
    age_s = (case.now - main.time).total_seconds()
    source = "I was told" if main.type == "utterance" else "I noted"
    answer = drafted(case, reading, "")
    others = seen.candidates
    if seen.status == "answered" and seen.value and seen.time and seen.entities:
        last_seen = Candidate(
            where=seen.value,
            entity_id=seen.entities[0].id,
            place=seen.place,
            on=seen.on,
            position=seen.position,
            seen_from=seen.seen_from,
            time=seen.time,
        )
        others = (last_seen, *others)
    return replace(
        answer,
        answer=f"{reading.value}, as {source} {wording.ago(age_s)}.",
        entities=seen.entities,
        place=facts.place_named(case, reading.value) or (main.place if answer.position else None),
        age_s=age_s,
        time=main.time,
        candidates=others,
    )
