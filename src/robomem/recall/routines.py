"""The `routines` operator: reads the recurring patterns that consolidation found."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from robomem.language.parts_of_day import part_of_day
from robomem.recall import wording
from robomem.recall.decay import Decay
from robomem.recall.presence import presences
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer
from robomem.records.facts import Fact
from robomem.records.format_1_routines import routine_of_format_1
from robomem.records.routines import ROUTINE_PREFIX, Routine

_MAX_DESCRIBED = 3
_MAX_SIGHTINGS = 300


def routine_of(fact: Fact) -> Routine | None:
    if fact.routine is None and fact.id.startswith(f"{ROUTINE_PREFIX}_"):
        return routine_of_format_1(fact.text)
    return fact.routine


def current_routines(
    snapshot: Snapshot, entity_id: str | None, place_id: str | None = None, part: str | None = None
) -> list[Fact]:
    """Return the facts of the current routines, each with its `routine` set.

    For a person, these are the routines with that person as subject. For an object or a place, they
    are all that name it. A person's routines of being in a place come first, ordered by how often
    the person was seen there in that part of the day.
    """
    about = snapshot.members(entity_id) if entity_id else None
    places = snapshot.members(place_id) if place_id else None
    is_person = entity_id is not None and snapshot.entity_index[entity_id].kind == "person"
    found = [
        replace(fact, routine=routine)
        for fact in snapshot.select(Fact, about=about or places)
        if not fact.superseded_by and fact.weight > 0
        if (routine := routine_of(fact)) and not routine.stopped
        if not is_person or fact.subject_id in (about or ())
        if places is None or not set(places).isdisjoint(fact.object_ids)
        if part in (None, routine.part_of_day)
    ]
    if not (entity_id and is_person and len(found) > 1):
        return found
    seen = Counter(
        (snapshot.canonical(each.place_id), part_of_day(each.time.astimezone(snapshot.zone).hour))
        for each in presences(snapshot, entity_id, newest_first=True, limit=_MAX_SIGHTINGS)
        if each.place_id
    )

    def times_seen(fact: Fact) -> int:
        if fact.routine is None or fact.routine.place_id is None:
            return -1
        return seen[snapshot.canonical(fact.routine.place_id), fact.routine.part_of_day or ""]

    return sorted(found, key=times_seen, reverse=True)


def describe_routines(snapshot: Snapshot, facts: Sequence[Fact]) -> Answer:
    """Describe the first few routines.

    The evidence is every routine's fact, followed by the latest occurrences of the first routine.
    """
    if not facts:
        return Answer(status="unknown", answer="I know of no such routine.")
    described, hits = facts[:_MAX_DESCRIBED], [snapshot.hit(fact) for fact in facts]
    clauses = [hit.text.rstrip(".") for hit in hits[:_MAX_DESCRIBED]]
    if len({fact.subject_id for fact in described}) == 1 and described[0].subject_id:
        subject = f"{snapshot.display(described[0].subject_id)} "
        clauses[1:] = [text.removeprefix(subject) for text in clauses[1:]]
    ids = dict.fromkeys(i for fact in described for i in (fact.subject_id, *fact.object_ids) if i)
    places = (i for i in described[0].object_ids if snapshot.entity_index[i].kind == "place")
    occasions = snapshot.get(described[0].observation_ids[-_MAX_DESCRIBED:])
    return Answer(
        status="answered",
        answer=wording.sentence(wording.listed(clauses)),
        value=wording.listed(clauses),
        confidence=round(0.8 * Decay(snapshot).freshness(described[0]), 3),
        entities=tuple(map(snapshot.ref, ids)),
        evidence=(*hits, *map(snapshot.hit, occasions)),
        place=snapshot.place_name(next(places, None)),
        count=len(facts),
    )
