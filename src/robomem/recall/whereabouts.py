"""The `where` operator for people and objects: now, usually, or at a past time."""

import math
from collections.abc import Iterable
from datetime import datetime
from itertools import islice

from robomem.recall import wording
from robomem.recall.location_belief import HALF_LIFE_S, MAX_SIGHTINGS, LocationBelief, covers
from robomem.recall.own_handling import with_own_handling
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
    age = wording.ago((snapshot.now - present.end).total_seconds())
    candidates = _candidates(present, others, instances(snapshot, look_alikes))
    probability = probabilities.get(described(present), 0.0)
    answer = _answer(snapshot, entity_id, present, age, probability, candidates)
    return with_own_handling(snapshot, answer, age, is_now=True)


def instances(snapshot: Snapshot, entity_ids: Iterable[str]) -> list[Candidate]:
    """Return the present spot of each of the first few entities that have one."""
    found = (_present_candidate(snapshot, entity_id) for entity_id in entity_ids)
    return list(islice(filter(None, found), _MAX_CANDIDATES))


def still_there(snapshot: Snapshot, entity_id: str) -> float:
    """Return the probability that an entity is real, and still where it was last seen."""
    candidate = _present_candidate(snapshot, entity_id)
    return candidate.probability or 0.0 if candidate else 0.0


def _present_candidate(snapshot: Snapshot, entity_id: str) -> Candidate | None:
    history = placements(snapshot, entity_id, limit=RECENT_SIGHTINGS, cited=0)
    if not history or (present := history[-1]).state == "gone":
        return None
    probability = LocationBelief(snapshot, entity_id, history).by_spot().get(described(present), 0)
    return as_candidate(entity_id, present, probability * snapshot.entity_index.belief(entity_id))


def freshness(kind: str, age_s: float) -> float:
    """Return the probability that a thing is still in a spot, with no history to go by."""
    kept = 0.5 ** (age_s / HALF_LIFE_S.get(kind, HALF_LIFE_S["object"]))
    return float(_STALE_CONFIDENCE + (1 - _STALE_CONFIDENCE) * kept)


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
    kind = snapshot.entity_index[entity_id].kind
    probability = freshness(kind, (then - chosen.end).total_seconds())
    when = snapshot.phrases.when(chosen.end)
    answer = _answer(snapshot, entity_id, chosen, when, probability, ())
    return with_own_handling(snapshot, answer, when, is_now=False)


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
        # A video without poses gives no spot at all, and then the sentence states only the time.
        value=described(placement) or "in an unknown place",
        confidence=round(confidence * snapshot.entity_index.belief(entity_id), 3),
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
    present: Placement,
    earlier: Iterable[tuple[str, Placement, float]],
    other_instances: Iterable[Candidate],
) -> tuple[Candidate, ...]:
    """Return the likeliest places to look. Another instance counts even on the same table."""
    found = list(other_instances)
    ruled_out = {described(present), ""}
    for entity_id, placement, probability in earlier:
        if placement.state == "gone" or described(placement) in ruled_out:
            continue
        if present.state == "gone" and covers(present.place, present.on, placement):
            continue
        ruled_out.add(described(placement))
        found.append(as_candidate(entity_id, placement, probability))
    found.sort(key=lambda candidate: -(candidate.probability or 0.0))
    return tuple(found[:_MAX_CANDIDATES])


def as_candidate(
    entity_id: str, placement: Placement, probability: float | None = None
) -> Candidate:
    return Candidate(
        where=described(placement),
        entity_id=entity_id,
        place=placement.place,
        position=placement.position,
        seen_from=placement.seen_from,
        time=placement.end,
        probability=probability and math.floor(probability * 1e4) / 1e4,
        on=placement.on,
    )
