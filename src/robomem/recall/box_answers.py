"""Answers where a thing is from a box in a keyframe, if the thing never became an object."""

from collections.abc import Sequence

from msgspec.structs import replace

from robomem.recall import wording
from robomem.recall.box_search import BoxHit
from robomem.recall.extents import Extent
from robomem.recall.landmarks import Landmark
from robomem.recall.placements import described
from robomem.recall.snapshot import Snapshot
from robomem.recall.whereabouts import freshness
from robomem.records.answers import Answer
from robomem.records.profiles import Placement

#: Of the boxes that are within this of the likeliest, the latest is taken.
_TIE_MARGIN = 0.1


def _placement(snapshot: Snapshot, hit: BoxHit) -> Placement:
    keyframe = hit.keyframe
    cited = snapshot.hit(keyframe, hit.probability)
    return Placement(
        state="seen",
        time=keyframe.time,
        end=keyframe.time,
        where=snapshot.phrases.in_place(keyframe.place_id),
        place=snapshot.place_name(keyframe.place_id),
        position=hit.position,
        size_m=hit.size_m,
        seen_from=keyframe.viewpoint.pose,
        evidence=(replace(cited, position=hit.position or cited.position),),
    )


def landmark_of_box(snapshot: Snapshot, hit: BoxHit) -> Landmark:
    extent = Extent.of_size(hit.position, hit.size_m) if hit.position else None
    return Landmark("it", extent, placement=_placement(snapshot, hit), size_m=hit.size_m)


def where_in_keyframes(snapshot: Snapshot, mention: str, hits: Sequence[BoxHit]) -> Answer:
    best = max(hit.probability for hit in hits)
    hit = max(
        (hit for hit in hits if hit.probability >= best - _TIE_MARGIN),
        key=lambda hit: (hit.position is not None, hit.keyframe.time),
    )
    placement = _placement(snapshot, hit)
    age_s = (snapshot.now - placement.end).total_seconds()
    where, when = described(placement), wording.ago(age_s)
    return Answer(
        status="answered",
        answer=wording.sentence("I saw what looks like", mention, where and f"{where},", when),
        value=where or when,
        confidence=round(hit.probability * freshness("object", age_s), 3),
        position=placement.position,
        evidence=placement.evidence,
        age_s=age_s,
        seen_from=placement.seen_from,
        place=placement.place,
        time=placement.end,
    )
