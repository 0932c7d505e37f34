"""The `around` operator: lists the things that stand in a spatial relation to a landmark."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from robomem.language.lengths import metres
from robomem.language.prepositions import PREPOSITIONS
from robomem.recall import wording
from robomem.recall.coverage_answers import describe_place, look_at
from robomem.recall.landmarks import Landmark
from robomem.recall.snapshot import Snapshot
from robomem.recall.spatial_relations import DIRECTIONS, RelationQuery, SpatialRelations
from robomem.recall.whereabouts import as_candidate, still_there
from robomem.records.answers import Answer

_MAX_CITED = 10
#: The robot sees only a part of what is there, and extents are rough.
_CONFIDENCE = 0.85
#: A list of what lies in some direction ends at this gap, unless nothing is that near.
_REACH_M = 2.0


class _Pair(NamedTuple):
    thing: Landmark
    landmark: Landmark

    @property
    def gap_m(self) -> float:
        one, other = self.thing.extent, self.landmark.extent
        return one.gap_m(other) if one and other and one.shares_map_with(other) else 0.0


def around(
    snapshot: Snapshot,
    relations: SpatialRelations,
    query: RelationQuery,
    landmarks: Sequence[Landmark],
    things: Sequence[Landmark],
    what: str | None,
) -> Answer:
    """List those of `things` that are in the relation to any of the landmarks, nearest first.

    `what` names the things if only certain ones were asked for. Then "none" is an answer too.
    """
    verdicts: dict[_Pair, bool | None] = {}
    for thing in things:
        snapshot.check()
        for landmark in (each for each in landmarks if each.entity_id != thing.entity_id):
            verdicts[_Pair(thing, landmark)] = relations.holds(thing, query, landmark)
    pairs = sorted((pair for pair, holds in verdicts.items() if holds), key=_listing_order)
    if pairs and query.relation in DIRECTIONS and not (what or query.radius_m):
        pairs = [pair for pair in pairs if pair.gap_m <= max(_REACH_M, pairs[0].gap_m)]
    if pairs:
        return _listed(snapshot, query, pairs)
    where = _phrase(query, landmarks[0])
    judged = [pair for pair, holds in verdicts.items() if holds is False]
    if what and judged and all(any(p.thing is each for p in judged) for each in things):
        for place_id in (each.entity_id for each in landmarks if each.is_place):
            if (
                place_id
                and query.relation in ("on", "in")
                and not look_at(snapshot, place_id).is_seen
            ):
                return _not_looked(snapshot, place_id, judged[0].thing)
        return _none(
            snapshot, judged[0], wording.sentence("I did not see", wording.the(what), where)
        )
    is_undecided = bool(verdicts) and (bool(what) or not judged)
    notice = _why_undecided(query, landmarks[0]) if is_undecided else None
    return Answer(status="unknown", answer=wording.sentence("I know of none", where), notice=notice)


def _listing_order(pair: _Pair) -> tuple[float, float]:
    placement = pair.thing.placement
    return pair.gap_m, -placement.end.timestamp() if placement else 0.0


def _listed(snapshot: Snapshot, query: RelationQuery, pairs: Sequence[_Pair]) -> Answer:
    things, (first, landmark) = list(dict.fromkeys(pair.thing for pair in pairs)), pairs[0]
    placed = {t.entity_id: t.placement for t in things if t.entity_id and t.placement}
    cited = [hit for each in (*things[:_MAX_CITED], landmark) for hit in each.evidence]
    placement = next(iter(placed.values()))
    return Answer(
        status="answered",
        answer=wording.sentence(
            "I saw", wording.listed([each.mention for each in things]), _phrase(query, landmark)
        ),
        value=", ".join(map(snapshot.display, placed)),
        confidence=joint_confidence(snapshot, first, landmark),
        entities=tuple(map(snapshot.ref, placed)),
        evidence=tuple(dict.fromkeys(cited)),
        position=placement.position,
        seen_from=placement.seen_from,
        place=placement.place,
        candidates=tuple(as_candidate(*each) for each in list(placed.items())[:_MAX_CITED]),
        count=len(things),
    )


def _none(snapshot: Snapshot, pair: _Pair, text: str) -> Answer:
    return Answer(
        status="answered",
        answer=text,
        value="none",
        confidence=joint_confidence(snapshot, *pair),
        evidence=pair.thing.evidence + pair.landmark.evidence,
        count=0,
    )


def _not_looked(snapshot: Snapshot, place_id: str, thing: Landmark) -> Answer:
    """Answer that a place was not seen well enough to say that a thing is not there."""
    looked = describe_place(snapshot, place_id, None, None)
    where = thing.placement and thing.placement.where
    elsewhere = wording.sentence("I last saw", thing.mention, where) if where else ""
    return replace(
        looked,
        status="unknown",
        answer=f"{looked.answer} {elsewhere}".strip(),
        value=None,
        confidence=0.0,
        evidence=thing.evidence + looked.evidence,
        candidates=(),
    )


def joint_confidence(snapshot: Snapshot, *landmarks: Landmark) -> float:
    """Return the confidence in a statement that holds only while each of them is where it was."""
    confidence = _CONFIDENCE
    for each in landmarks:
        if each.entity_id and each.placement:
            confidence *= still_there(snapshot, each.entity_id)
    return round(confidence, 3)


def _phrase(query: RelationQuery, landmark: Landmark) -> str:
    """Return the relation in words, with the viewpoint if it depends on one."""
    if query.relation in ("on", "in") and landmark.is_place:
        return wording.in_place(landmark.mention)
    within = f"within {metres(query.radius_m)}" if query.radius_m else ""
    if query.relation == "near" and within:
        return f"{within} of {landmark.mention}"
    parts = [f"{PREPOSITIONS[query.relation][0]} {landmark.mention}", within]
    if query.relation in DIRECTIONS:
        if query.viewpoint:
            parts.append(f"as seen from {query.viewpoint.mention}")
        elif landmark.placement and landmark.placement.seen_from:
            parts.append(f"as seen {wording.from_pose(landmark.placement.seen_from)}")
    return ", ".join(filter(None, parts))


def _why_undecided(query: RelationQuery, landmark: Landmark) -> str | None:
    if query.relation in ("on", "in"):
        return None
    if landmark.extent is None:
        return wording.sentence("I have no position for", landmark.mention)
    if query.relation in DIRECTIONS:
        if query.viewpoint and query.viewpoint.extent is None:
            return wording.sentence("I have no position for", query.viewpoint.mention)
        was_viewed = landmark.placement and landmark.placement.seen_from
        if not (query.viewpoint or landmark.heading or was_viewed):
            return "That depends on the viewpoint. Say where it is seen from."
    return wording.sentence("I have no positions to compare with that of", landmark.mention)
