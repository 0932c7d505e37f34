"""The `where` operator for people and objects: now, usually, or at a past time."""

import math
from collections.abc import Iterable
from datetime import datetime

from robomem.recall import wording
from robomem.recall.location_belief import HALF_LIFE_S, MAX_SIGHTINGS, LocationBelief, covers
from robomem.recall.placements import described, placements
from robomem.recall.presence import RECENT_SIGHTINGS
from robomem.recall.snapshot import Snapshot
from robomem.recall.usual_place import usual_placement
from robomem.records.answers import Answer, Candidate
from robomem.records.profiles import Placement

_MAX_CANDIDATES = 6
#: The confidence in a fresh sighting, in a fresh statement, and in either once it is very old.
_SEEN_CONFIDENCE, _STATED_CONFIDENCE, _STALE_CONFIDENCE = 0.95, 0.8, 0.4


def where_now(snapshot: Snapshot, entity_id: str, look_alikes: Iterable[str] = ()) -> Answer:
    """Answer where an entity is now. The spots of `look_alikes` become further candidates."""
    history = placements(snapshot, entity_id, limit=MAX_SIGHTINGS, cited=1)
    if not history:
        return _never_seen(snapshot, entity_id)
    present, probabilities = history[-1], LocationBelief(snapshot, entity_id, history).by_spot()
    others = [(entity_id, p, probabilities.get(described(p), 0.0)) for p in reversed(history[:-1])]
    others.sort(key=lambda other: -other[2])
    alike = []
    for other_id in list(look_alikes)[:_MAX_CANDIDATES]:
        if other_history := placements(snapshot, other_id, limit=RECENT_SIGHTINGS, cited=0):
            spots = LocationBelief(snapshot, other_id, other_history).by_spot()
            alike.append(
                (other_id, other_history[-1], spots.get(described(other_history[-1]), 0.0))
            )
    age = wording.ago((snapshot.now - present.end).total_seconds())
    candidates = _candidates(present, [*alike, *others])
    probability = probabilities.get(described(present), 0.0)
    return _answer(snapshot, entity_id, present, age, probability, candidates)


def where_then(
    snapshot: Snapshot, entity_id: str, since: datetime | None, until: datetime | None
) -> Answer:
    """Answer where an entity was seen longest in the window.

    If it was not seen in the window, answer where it was last seen before, unless it is a person.
    """
    history = placements(snapshot, entity_id, until=until)
    if not history:
        return _never_seen(snapshot, entity_id, "by then")
    chosen = history[-1]
    if since and (within := [p for p in history if p.end >= since and p.state != "gone"]):
        chosen = max(reversed(within), key=lambda p: p.end - max(p.time, since))
    elif since and chosen.end < since and snapshot.entity_index[entity_id].kind == "person":
        # An earlier sighting is no answer for a person, who is unlikely to have stayed.
        return _never_seen(snapshot, entity_id, "in that time")
    then = max(since, chosen.end) if since else snapshot.cutoff(until) or snapshot.now
    half_life_s = HALF_LIFE_S.get(snapshot.entity_index[entity_id].kind, HALF_LIFE_S["object"])
    freshness = 0.5 ** ((then - chosen.end).total_seconds() / half_life_s)
    probability = _STALE_CONFIDENCE + (1 - _STALE_CONFIDENCE) * freshness
    return _answer(snapshot, entity_id, chosen, snapshot.phrases.when(chosen.end), probability, ())


def where_usually(snapshot: Snapshot, entity_id: str) -> Answer:
    found = usual_placement(snapshot, entity_id)
    if found is None:
        return _never_seen(snapshot, entity_id, "in any spot that I can name")
    usual, share = found
    if usual.state == "told":
        text, confidence = wording.sentence(usual.evidence[-1].text), _STATED_CONFIDENCE
    else:
        text = wording.sentence(
            "I usually see", snapshot.phrases.mention(entity_id), described(usual)
        )
        confidence = share * len(usual.evidence) / (len(usual.evidence) + 0.5)
    return _located_answer(snapshot, entity_id, usual, text, confidence, ())


def _answer(
    snapshot: Snapshot,
    entity_id: str,
    placement: Placement,
    when: str,
    probability: float,
    candidates: tuple[Candidate, ...],
) -> Answer:
    subject = snapshot.phrases.mention(entity_id)
    if placement.state == "gone":
        spot = placement.where or "where I had seen it"
        return Answer(
            status="unknown",
            answer=wording.sentence("I found", subject, "gone: no longer", spot, ",", when),
            entities=(snapshot.ref(entity_id),),
            evidence=placement.evidence,
            age_s=(snapshot.now - placement.end).total_seconds(),
            time=placement.end,
            gone=True,
            candidates=candidates,
        )
    where = described(placement)
    latest = placement.evidence[-1]
    if placement.state == "told":
        fresh = _STATED_CONFIDENCE
        text = wording.sentence("I was told", when, "to look for", subject, where)
    else:
        fresh = _SEEN_CONFIDENCE
        verb = "heard" if latest.speaker else "saw"
        text = wording.sentence("I last", verb, subject, where and f"{where},", when)
    return _located_answer(snapshot, entity_id, placement, text, fresh * probability, candidates)


def _located_answer(
    snapshot: Snapshot,
    entity_id: str,
    placement: Placement,
    text: str,
    confidence: float,
    candidates: tuple[Candidate, ...],
) -> Answer:
    return Answer(
        status="answered",
        answer=text,
        # A log line may give no spot at all, and then the answer states only the time.
        value=described(placement) or snapshot.phrases.when(placement.end),
        confidence=round(confidence, 3),
        entities=(snapshot.ref(entity_id),),
        position=placement.position,
        evidence=placement.evidence[::-1],
        age_s=(snapshot.now - placement.end).total_seconds(),
        seen_from=placement.seen_from,
        place=placement.place,
        on=placement.on,
        time=placement.end,
        candidates=candidates,
    )


def _never_seen(snapshot: Snapshot, entity_id: str, qualifier: str = "") -> Answer:
    return Answer(
        status="unknown",
        answer=wording.sentence("I have not seen", snapshot.phrases.mention(entity_id), qualifier),
        entities=(snapshot.ref(entity_id),),
    )


def _candidates(
    present: Placement, others: Iterable[tuple[str, Placement, float]]
) -> tuple[Candidate, ...]:
    ruled_out = {described(present), ""}
    found = []
    for entity_id, placement, probability in others:
        if placement.state == "gone" or described(placement) in ruled_out:
            continue
        if present.state == "gone" and covers(present.place, present.on, placement):
            continue
        ruled_out.add(described(placement))
        found.append(
            Candidate(
                where=described(placement),
                entity_id=entity_id,
                place=placement.place,
                position=placement.position,
                seen_from=placement.seen_from,
                time=placement.end,
                probability=math.floor(probability * 1e4) / 1e4,
                on=placement.on,
            )
        )
    found.sort(key=lambda candidate: -(candidate.probability or 0.0))
    return tuple(found[:_MAX_CANDIDATES])
