"""The `measure` operator: the size of a thing, and the distance between two."""

from robomem.language.lengths import metres
from robomem.recall import wording
from robomem.recall.around import joint_confidence
from robomem.recall.landmarks import Landmark
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer, EntityRef

#: A size comes from one view, which may hide a part of the thing or show it at a slant.
_SIZE_CONFIDENCE = 0.7


def size(snapshot: Snapshot, thing: Landmark) -> Answer:
    entities = _refs(snapshot, thing)
    if thing.size_m is None or thing.entity_id is None:
        text = wording.sentence("I have not measured", thing.mention)
        return Answer(status="unknown", answer=text, entities=entities)
    value = f"{metres(thing.size_m[0])} wide and {metres(thing.size_m[1])} high"
    return Answer(
        status="answered",
        answer=wording.sentence(thing.mention, "looked about", value),
        value=value,
        confidence=round(_SIZE_CONFIDENCE * snapshot.entity_index.belief(thing.entity_id), 3),
        entities=entities,
        evidence=thing.evidence,
        size_m=thing.size_m,
    )


def distance(snapshot: Snapshot, thing: Landmark, other: Landmark) -> Answer:
    entities = _refs(snapshot, thing, other)
    if thing.extent is None or other.extent is None:
        text = wording.sentence(
            "I have no position for", (other if thing.extent else thing).mention
        )
        return Answer(status="unknown", answer=text, entities=entities)
    if not thing.extent.shares_map_with(other.extent):
        text = wording.sentence("I know", thing.mention, "and", other.mention, "in different maps")
        return Answer(status="unknown", answer=text, entities=entities)
    distance_m, gap_m = thing.extent.distance_m(other.extent), thing.extent.gap_m(other.extent)
    value = metres(distance_m)
    gap = f", with a gap of about {metres(gap_m)}" if gap_m and metres(gap_m) != value else ""
    return Answer(
        status="answered",
        answer=wording.sentence("it is", value, "from", thing.mention, "to", other.mention, gap),
        value=value,
        confidence=joint_confidence(snapshot, thing, other),
        entities=entities,
        evidence=tuple(dict.fromkeys(thing.evidence + other.evidence)),
        position=thing.extent.centre,
        distance_m=round(distance_m, 3),
    )


def _refs(snapshot: Snapshot, *landmarks: Landmark) -> tuple[EntityRef, ...]:
    return tuple(snapshot.ref(each.entity_id) for each in landmarks if each.entity_id)
