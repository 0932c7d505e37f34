"""Converts answers, evidence and reasoning steps to and from ROS messages."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from msgspec.structs import replace
from robomem_msgs import msg, srv
from robomem_msgs.action import Ask, Reason

from robomem.records.answers import Answer, Candidate, EntityRef, Hit, Step
from robomem.records.geometry import Pose, Position
from robomem.records.times import NS_PER_S, from_ns, to_ns
from robomem.ros.conversions.geometry import (
    duration_message,
    nanoseconds,
    pose_message,
    read_pose,
    time_message,
)


def answer_result(answer: Answer) -> Reason.Result:
    return Reason.Result(**_answer_fields(answer))


def answer_message(answer: Answer) -> msg.Answer:
    return msg.Answer(**_answer_fields(answer))


def detailed_fields(answer: Answer) -> dict[str, Any]:
    """Return the fields that an `Ask` result and a `Read` response share."""
    return {
        "answer": answer_message(answer),
        "value": answer.value or "",
        "distance_m": [] if answer.distance_m is None else [float(answer.distance_m)],
        "size_m": list(map(float, answer.size_m or ())),
        **hit_details(answer.evidence),
    }


def hit_details(hits: Sequence[Hit]) -> dict[str, Any]:
    """Return what the released `Evidence` message has no fields for, as one list each."""
    return {
        "positions": [located_message(hit.position) for hit in hits],
        "languages": [hit.language or "" for hit in hits],
        "english": [hit.english or "" for hit in hits],
    }


def error_result(code: int, reason: str) -> Reason.Result:
    return Reason.Result(status=Reason.Result.UNKNOWN, error_code=code, error_msg=reason)


def step_message(step: Step) -> msg.Step:
    arguments = msgspec.json.encode(step.arguments, enc_hook=str).decode()
    return msg.Step(operator_name=step.operator, arguments_json=arguments, summary=step.summary)


def entity_message(entity: EntityRef) -> msg.EntityRef:
    return msg.EntityRef(id=entity.id, kind=entity.kind, name=entity.name or "")


def evidence_message(hit: Hit) -> msg.Evidence:
    return msg.Evidence(
        id=hit.id,
        source_id=hit.source_id or "",
        type=hit.type,
        time=calendar_message(hit.time),
        end=calendar_message(hit.end or hit.time),
        text=hit.text,
        speaker=hit.speaker or "",
        place=hit.place or "",
        score=float(hit.score),
    )


def search_pose_message(candidate: Candidate) -> msg.SearchPose:
    goal = located_message(candidate.approach_pose)
    return msg.SearchPose(
        pose=goal.pose,
        map_id=goal.map_id,
        look_at=located_message(candidate.position),
        probability=float(candidate.probability or 0.0),
        distance_m=float(candidate.distance_m or 0.0),
        where=candidate.where,
        place=candidate.place or "",
        on=candidate.on or "",
        reason=candidate.reason or "",
    )


def calendar_message(time: datetime | None) -> Time:
    """Convert a datetime to a stamp. None becomes zero, which the interfaces treat as unset."""
    return time_message(to_ns(time) if time else 0)


def located_message(where: Pose | Position | None) -> msg.MapPose:
    """Convert a pose or position. The stamp is zero, which tf treats as the latest transform."""
    if where is None:
        return msg.MapPose()
    if isinstance(where, Position):
        where = Pose(where.frame, where.map_id, (where.x, where.y, where.z))
    return msg.MapPose(valid=True, pose=pose_message(where), map_id=where.map_id)


def read_position(message: PoseStamped, map_id: str) -> Position:
    point = message.pose.position
    return Position(message.header.frame_id, map_id, point.x, point.y, point.z)


def read_answer(message: Reason.Result | msg.Answer) -> Answer:
    return Answer(
        answer_id=message.answer_id or None,
        local_only=message.local_only,
        status=message.status,
        answer=message.answer,
        confidence=message.confidence,
        entities=tuple(EntityRef(e.id, e.kind, e.name or None) for e in message.entities),
        evidence=tuple(map(_read_evidence, message.evidence)),
        steps=tuple(
            Step(step.operator_name, msgspec.json.decode(step.arguments_json), step.summary)
            for step in message.steps
        ),
        notice=message.notice or None,
        time=from_ns(nanoseconds(message.time)) if message.time_valid else None,
        duration_s=nanoseconds(message.duration) / NS_PER_S if message.duration_valid else None,
        count=message.count if message.count_valid else None,
        place=message.place or None,
        on=message.on or None,
        gone=message.gone,
        candidates=tuple(map(_read_candidate, message.candidates)),
        age_s=nanoseconds(message.age) / NS_PER_S if message.age_valid else None,
        **_read_poses(message),
    )


def read_detailed_answer(message: Ask.Result | srv.Read.Response) -> Answer:
    answer = read_answer(message.answer)
    details = message.positions, message.languages, message.english
    evidence = tuple(
        replace(
            hit,
            position=read_position(at.pose, at.map_id) if at.valid else None,
            language=language or None,
            english=english or None,
        )
        for hit, at, language, english in zip(answer.evidence, *details, strict=True)
    )
    return replace(
        answer,
        value=message.value or None,
        evidence=evidence,
        distance_m=next(iter(message.distance_m), None),
        size_m=tuple(message.size_m) or None,
    )


def _answer_fields(answer: Answer) -> dict[str, Any]:
    return dict(
        status=answer.status,
        answer_id=answer.answer_id or "",
        local_only=answer.local_only,
        answer=answer.answer,
        confidence=float(answer.confidence),
        entities=[entity_message(entity) for entity in answer.entities],
        evidence=[evidence_message(hit) for hit in answer.evidence],
        steps=[step_message(step) for step in answer.steps],
        notice=answer.notice or "",
        time_valid=answer.time is not None,
        time=calendar_message(answer.time),
        duration_valid=answer.duration_s is not None,
        duration=duration_message(answer.duration_s or 0.0),
        count_valid=answer.count is not None,
        count=answer.count or 0,
        place=answer.place or "",
        on=answer.on or "",
        gone=answer.gone,
        candidates=[_candidate_message(candidate) for candidate in answer.candidates],
        age_valid=answer.age_s is not None,
        age=duration_message(answer.age_s or 0.0),
        **_pose_fields(answer),
    )


def _candidate_message(candidate: Candidate) -> msg.Candidate:
    return msg.Candidate(
        entity_id=candidate.entity_id,
        where=candidate.where,
        place=candidate.place or "",
        on=candidate.on or "",
        time=calendar_message(candidate.time),
        probability_valid=candidate.probability is not None,
        probability=float(candidate.probability or 0.0),
        **_pose_fields(candidate),
    )


def _pose_fields(located: Answer | Candidate) -> dict[str, Any]:
    target, approach = located_message(located.position), located_message(located.approach_pose)
    return {
        "object_pose_valid": target.valid,
        "object_pose": target.pose,
        "approach_pose_valid": approach.valid,
        "approach_pose": approach.pose,
        "seen_from": located_message(located.seen_from),
        "map_id": target.map_id or approach.map_id,
    }


def _read_evidence(message: msg.Evidence) -> Hit:
    return Hit(
        id=message.id,
        source_id=message.source_id or None,
        type=message.type,
        time=from_ns(nanoseconds(message.time)),
        end=None if message.end == message.time else from_ns(nanoseconds(message.end)),
        text=message.text,
        speaker=message.speaker or None,
        place=message.place or None,
        score=message.score,
    )


def _read_candidate(message: msg.Candidate) -> Candidate:
    return Candidate(
        entity_id=message.entity_id,
        where=message.where,
        on=message.on or None,
        place=message.place or None,
        time=from_ns(nanoseconds(message.time)) if nanoseconds(message.time) else None,
        probability=message.probability if message.probability_valid else None,
        **_read_poses(message),
    )


def _read_poses(message: Reason.Result | msg.Answer | msg.Candidate) -> dict[str, Any]:
    position = read_position(message.object_pose, message.map_id)
    seen_from = read_pose(message.seen_from.pose, message.seen_from.map_id)
    approach = read_pose(message.approach_pose, message.map_id)
    return {
        "approach_pose": approach if message.approach_pose_valid else None,
        "position": position if message.object_pose_valid else None,
        "seen_from": seen_from if message.seen_from.valid else None,
    }
