"""Where something is. Sightings settle it, unless someone has spoken of the thing since."""

import re
from dataclasses import replace as changed
from datetime import datetime

from msgspec.structs import replace

from robomem.language.name_keys import name_key
from robomem.reasoning.trained import facts, presence
from robomem.reasoning.trained.case import Case, Rounds, unknown
from robomem.reasoning.trained.evidence import as_line, gather
from robomem.reasoning.trained.prompt import Line
from robomem.reasoning.trained.reading import Reading, read
from robomem.reasoning.trained.timing import unusable_time
from robomem.reasoning.trained.verifier import drafted, verified
from robomem.reasoning.trained.words import coverage
from robomem.recall import wording
from robomem.recall.conversation import MAX_PAUSE
from robomem.recall.presence import last_presence
from robomem.recall.spatial import robot_position
from robomem.recall.surroundings import is_spoken_of
from robomem.records.answers import Answer, Candidate, Hit
from robomem.records.observations import Note, Sighting
from robomem.records.profiles import Placement

_ASKS_EVERY_PLACE = re.compile(r"\bha(s|ve)\b.*\bbeen\b", re.IGNORECASE)
#: Sightings say only what a thing is in or on.
_OTHER_RELATION = re.compile(r"\b(under|behind|beside|near|next to|above|below|outside)\b")
_RECENT_NOTES = 20
_SEARCHED_SIGHTINGS, _OFFERED_FOR_A_NEED, _OFFERED_FOR_A_NAME = 100, 24, 3
#: An object that is offered for a need competes with the lines of talk at this probability.
_OFFER_PROBABILITY = 0.25


def where(case: Case) -> Rounds[Answer]:
    if (thing := case.entity("thing")) is None or case.slot("place"):
        return (yield from facts.fact(case))
    usually = case.plan.kind == "where_usual"
    time = case.plan.slots.get("time")
    if time and (usually or (time.endswith("s") and not case.is_past)):  # "In the mornings".
        return (yield from presence.routine(case))
    if refusal := unusable_time(case):
        return refusal
    if case.window and _ASKS_EVERY_PLACE.search(case.question):
        return (yield from _every_place(case, thing))
    seen = unknown()
    if case.plan.kind != "need":
        seen = yield from case.ask("where", entity=thing, usually=usually, **case.where_window)
    if _is_settled(case, thing, seen, _last_seen(case, seen)):
        return seen
    read_answer = yield from _from_talk(case, thing, seen)
    if read_answer.status == "answered" or _is_told(seen):
        return read_answer
    return seen


def _last_seen(case: Case, seen: Answer) -> datetime | None:
    """Return the time from which talk about the thing may be newer than what was seen."""
    if not seen.gone:
        return None if case.plan.kind == "where_usual" else seen.time
    # Someone may have said where they were taking it before the robot found it gone.
    last = last_presence(case.snapshot, seen.entities[0].id)
    return last.end if last else seen.time


def _is_told(answer: Answer) -> bool:
    return any(hit.type == "fact" for hit in answer.evidence)


def _is_settled(case: Case, thing: str, seen: Answer, since: datetime | None) -> bool:
    if seen.status == "ambiguous":
        return True
    if not seen.evidence or _is_told(seen):
        return False
    if case.window or any(entity.kind == "place" for entity in seen.entities):
        return True
    words = re.findall(r"\w+", case.snapshot.display(seen.entities[0].id)) if seen.entities else []
    heads = {*words[-1:], *re.findall(r"\w+", thing)[-1:]}
    return not is_spoken_of(case.snapshot, " ".join(heads), since)


def _from_talk(case: Case, thing: str, seen: Answer) -> Rounds[Answer]:
    """Read what was said of the thing beside its last sighting, or which object is meant."""
    usually = case.plan.kind == "where_usual"
    sighting = seen.evidence[0] if seen.evidence and not _is_told(seen) else None
    lines = yield from gather(case, case.question, _last_seen(case, seen) if sighting else None)
    if seen.entities:  # The operator has weighed its sightings already.
        lines = [line for line in lines if line.hit.type != "sighting" or not sighting]
    else:
        lines = [line for line in lines if line.hit.type != "sighting"]
        lines += yield from _objects_like(case, thing)
    if sighting:
        lines = [changed(as_line(case, sighting), probability=1.0), *_without(lines, sighting)]
    if (reading := read(case, "fact", lines)) is None:
        return unknown()
    main = reading.lines[0].hit
    if main == sighting or (_is_told(seen) and coverage(reading.value, seen.value or "") == 1):
        return seen
    # The reader is quick to give some other thing's place for a thing that it was never told of.
    if case.plan.kind != "need" and not seen.entities and not _is_named(thing, main, lines):
        return unknown()
    signs = reading.signs | {"asks_where": 1.0}
    if (entity_id := _object_meant(case, reading)) is None:
        # A thing's own name is no place.
        is_echo = coverage(reading.value, f"{thing} {case.inquiry.question}") == 1
        return unknown() if is_echo else verified(case, _as_told(case, reading, seen), signs)
    found = yield from case.ask("where", entity=entity_id, usually=usually, **case.where_window)
    if found.status != "answered":
        return found
    if case.plan.kind == "need":
        found = replace(found, value=case.snapshot.display(entity_id))
    checked = verified(case, found, signs | {"picks_object": 1.0})
    return replace(checked, confidence=min(checked.confidence, found.confidence))


def _is_named(thing: str, main: Hit, lines: list[Line]) -> bool:
    """Return whether a record, or the talk around it, has the last word of `thing`."""
    around = (line.words for line in lines if abs(line.hit.time - main.time) <= MAX_PAUSE)
    return coverage(thing.split()[-1], " ".join(around)) > 0 or coverage(thing, main.text) >= 0.5


def _without(lines: list[Line], hit: Hit) -> list[Line]:
    return [line for line in lines if line.hit.id != hit.id]


def _objects_like(case: Case, thing: str) -> Rounds[list[Line]]:
    """Return a sighting of each of the objects that are nearest in meaning to what is wanted."""
    is_need = case.plan.kind == "need"
    arguments = {"k": _SEARCHED_SIGHTINGS, "types": ["sighting"], "rerank": False}
    found = yield from case.call("search", text=case.question if is_need else thing, **arguments)
    hits = {hit.id: hit for hit in found or ()}
    best: dict[str, Line] = {}
    for record in case.snapshot.get(hits):
        if isinstance(record, Sighting) and _kind(case, record.entity_id) == "object":
            line = changed(as_line(case, hits[record.id]), probability=_OFFER_PROBABILITY)
            if is_need:  # Names alone, under one header, leave room for many more objects.
                line = changed(line, words=case.snapshot.display(record.entity_id), time=case.now)
            best.setdefault(record.entity_id, line)
    return list(best.values())[: _OFFERED_FOR_A_NEED if is_need else _OFFERED_FOR_A_NAME]


def _kind(case: Case, entity_id: str) -> str:
    return case.snapshot.entity_index[entity_id].kind


def _object_meant(case: Case, reading: Reading) -> str | None:
    if case.plan.kind == "need":
        for entity_id in case.inquiry.recall.resolve(reading.value, "object")[:1]:
            return entity_id
    records = case.snapshot.get([reading.lines[0].hit.id])
    return next((r.entity_id for r in records if isinstance(r, Sighting)), None)


def _as_told(case: Case, reading: Reading, seen: Answer) -> Answer:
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


def _placements(case: Case, thing: str) -> Rounds[list[Placement]]:
    history = yield from case.call("history", entity=thing, **case.window)
    return [each for each in history.placements if each.state != "gone"] if history else []


def _every_place(case: Case, thing: str) -> Rounds[Answer]:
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
    there = [s.where for s in stays if place is None or _is_spot(place, s.place, s.on)]
    while stays and there and stays[-1].where != there[-1]:
        stays.pop()
    while stays and there and stays[-1].where == there[-1]:
        stays.pop()
    if not (stays and there):
        return (yield from facts.fact(case))
    return (yield from case.ask("where", entity=thing, until=stays[-1].end))


def _is_spot(asked: str, place: str | None, on: str | None) -> bool:
    """Return whether the words name the place, the furniture, or both, as "the hall table" does."""

    def words(text: str | None) -> list[str]:
        return [word for word in name_key(text or "").split() if word not in ("the", "in", "on")]

    wanted, room, support = words(asked), words(place), words(on)
    forms = (room, support, room + support, support + room)
    return bool(wanted) and any(form[-len(wanted) :] == wanted for form in forms)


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
    is_there = _is_spot(place, seen.place, seen.on) or (seen.gone and place in seen.answer)
    # A thing on a shelf may well be in the room that is asked about, unless that room is known.
    is_comparable = bool(seen.place if case.inquiry.recall.resolve(place, "place") else seen.on)
    is_clear = is_there or (is_comparable and not seen.gone)
    if _OTHER_RELATION.search(case.question) or not (
        is_clear and _is_settled(case, thing, seen, seen.time)
    ):
        return (yield from facts.yes_or_no(case))
    answer = presence.with_verdict(seen, is_there and not seen.gone)
    confidence = facts.SILENCE_CONFIDENCE if seen.gone else seen.confidence
    return replace(answer, status="answered", confidence=confidence)


def nearest(case: Case) -> Rounds[Answer]:
    if case.time.period or case.time.unread:
        return unknown("I can tell what is nearest only for the present.")
    thing = case.entity("thing")
    found = yield from case.ask("nearest", what=thing, to=case.entity("place"))
    if found.status != "unknown" or case.slot("place") or thing is None:
        return found
    # No such object is tracked, but notes with positions may tell of one, or of several.
    asking = case.about(f"What was seen that is {thing}?", "where").after_operator()
    lines = [line for line in (yield from gather(asking, thing)) if line.hit.position]
    noted = (note.position for note in case.snapshot.latest(Note, limit=_RECENT_NOTES))
    origin = robot_position(case.snapshot) or next(filter(None, noted), None)
    if origin is None or (reading := read(asking, "fact", lines)) is None:
        return found
    distances = {
        distance_m: line
        for line in lines
        if line.hit.position and coverage(reading.value, line.words) == 1
        if (distance_m := origin.distance_m(line.hit.position)) is not None
    }
    if not distances:
        return found
    reading = changed(reading, lines=[distances[min(distances)]])
    return verified(case, _as_told(case, reading, unknown()), reading.signs | {"asks_where": 1.0})
