"""Converts entity profiles, histories and events to ROS messages."""

from robomem_msgs import msg
from robomem_msgs.srv import Describe

from robomem.records.answers import EntitySummary
from robomem.records.events import Event
from robomem.records.profiles import Belief, History, Placement, Profile
from robomem.ros.conversions.answers import (
    calendar_message,
    entity_message,
    evidence_message,
    located_message,
)


def summary_message(entity: EntitySummary) -> msg.EntitySummary:
    return msg.EntitySummary(
        id=entity.id,
        kind=entity.kind,
        label=entity.label,
        name=entity.name or "",
        first_seen=calendar_message(entity.first_seen),
        last_seen=calendar_message(entity.last_seen),
        place=entity.place or "",
        position=located_message(entity.position),
        faces=entity.faces,
        voices=entity.voices,
    )


def profile_response(profile: Profile) -> Describe.Response:
    return Describe.Response(
        entity=summary_message(profile),
        placements=[_placement_message(placement) for placement in profile.placements],
        facts=[_belief_message(fact) for fact in profile.facts],
        colour=profile.colour or "",
        names=[known.name for known in profile.names],
        former_facts=[_belief_message(fact) for fact in profile.former_facts],
        present=_placement_message(profile.present),
        usual=_placement_message(profile.usual),
        contents=[entity_message(entity) for entity in profile.contents],
        utterances=[evidence_message(hit) for hit in profile.utterances],
        episodes=[evidence_message(hit) for hit in profile.episodes],
    )


def history_response(entity: EntitySummary, history: History) -> Describe.Response:
    return Describe.Response(
        entity=summary_message(entity),
        placements=[_placement_message(placement) for placement in history.placements],
        facts=[_belief_message(fact) for fact in history.facts],
    )


def event_message(event: Event) -> msg.Event:
    return msg.Event(
        kind=event.kind,
        time=calendar_message(event.time),
        text=event.text,
        reason=event.reason or "",
        record_id=event.record_id,
        entity=entity_message(event.entity) if event.entity else msg.EntityRef(),
        place=event.place or "",
        position=located_message(event.position),
    )


def _placement_message(placement: Placement | None) -> msg.Placement:
    if placement is None:
        return msg.Placement()
    return msg.Placement(
        state=placement.state,
        time=calendar_message(placement.time),
        end=calendar_message(placement.end),
        where=placement.where,
        place=placement.place or "",
        on=placement.on or "",
        near=list(placement.near),
        position=located_message(placement.position),
        size_m=[float(length_m) for length_m in placement.size_m or ()],
        seen_from=located_message(placement.seen_from),
        evidence=[evidence_message(hit) for hit in placement.evidence],
    )


def _belief_message(belief: Belief) -> msg.Belief:
    successor = belief.superseded_by
    return msg.Belief(
        id=belief.id,
        kind=belief.kind,
        text=belief.text,
        time=calendar_message(belief.time),
        weight=float(belief.weight),
        confidence=float(belief.confidence),
        hearsay=belief.hearsay,
        teller=belief.teller or "",
        subject_id=belief.subject_id or "",
        valid_from=calendar_message(belief.valid_from),
        valid_until=calendar_message(belief.valid_until),
        superseded_by=evidence_message(successor) if successor else msg.Evidence(),
        observation_ids=list(belief.observation_ids),
    )
