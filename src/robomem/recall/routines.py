"""The `routines` operator: what consolidation found to recur."""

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

_MOST_TOLD = 3
_LATEST_SEEN = 300


def routine_of(fact: Fact) -> Routine | None:
    if fact.routine is None and fact.id.startswith(f"{ROUTINE_PREFIX}_"):
        return routine_of_format_1(fact.text)
    return fact.routine


def current_routines(
    snapshot: Snapshot, entity_id: str | None, place_id: str | None = None, part: str | None = None
) -> list[Fact]:
    """Return the facts of the routines that hold, each with its `routine` set.

    A person has those of which they are the subject, and a thing or a place any that names it.
    A person's stays come first, in the order of how often they are seen there at that time.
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
        for each in presences(snapshot, entity_id, newest_first=True, limit=_LATEST_SEEN)
        if each.place_id
    )

    def times_seen(fact: Fact) -> int:
        if fact.routine is None or fact.routine.place_id is None:
            return -1
        return seen[snapshot.canonical(fact.routine.place_id), fact.routine.part_of_day or ""]

    return sorted(found, key=times_seen, reverse=True)


def describe_routines(snapshot: Snapshot, facts: Sequence[Fact]) -> Answer:
    """Tell of the first few. The evidence has them all, and then the first one's occasions."""
    if not facts:
        return Answer(status="unknown", answer="I know of no such routine.")
    told, hits = facts[:_MOST_TOLD], [snapshot.hit(fact) for fact in facts]
    said = [hit.text.rstrip(".") for hit in hits[:_MOST_TOLD]]
    if len({fact.subject_id for fact in told}) == 1 and told[0].subject_id:
        subject = f"{snapshot.display(told[0].subject_id)} "
        said[1:] = [text.removeprefix(subject) for text in said[1:]]
    ids = dict.fromkeys(i for fact in told for i in (fact.subject_id, *fact.object_ids) if i)
    places = (i for i in told[0].object_ids if snapshot.entity_index[i].kind == "place")
    occasions = snapshot.get(told[0].observation_ids[-_MOST_TOLD:])
    return Answer(
        status="answered",
        answer=wording.sentence(wording.listed(said)),
        confidence=round(0.8 * Decay(snapshot).freshness(told[0]), 3),
        entities=tuple(map(snapshot.ref, ids)),
        evidence=(*hits, *map(snapshot.hit, occasions)),
        place=snapshot.place_name(next(places, None)),
        count=len(facts),
    )
