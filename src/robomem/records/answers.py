"""The results of reads. Their field names are public, in Python and in JSON."""

from datetime import datetime
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from robomem.records.entities import Kind
from robomem.records.geometry import Pose, Position


class Hit(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A stored record, returned as a search result or as evidence for an answer.

    Attributes:
        id: The record's id.
        source_id: The id that an observation log gave the record, if any.
        type: The record's type, such as "utterance", "sighting" or "fact".
        time: When it happened or was learnt.
        text: The record in words. For an utterance, only what was said.
        score: Relevance to the query. Higher is better, and only scores of one search compare.
        end: When it ended, for a record that spans an interval.
        speaker: Who spoke the utterance or stated the fact.
        place: The name of the place where it happened.
        position: Where the thing was, or else where the robot was, in metres.
        language: The code of the language in which an utterance was heard, such as "de".
        english: An English rendering of an utterance that was heard in another language.
    """

    id: str
    source_id: str | None = None
    type: str
    time: datetime
    text: str
    score: float = 0.0
    end: datetime | None = None
    speaker: str | None = None
    place: str | None = None
    position: Position | None = None
    language: str | None = None
    english: str | None = None

    @property
    def in_english(self) -> str:
        """The text for models that read only English."""
        return self.english or self.text


class EntityRef(msgspec.Struct, frozen=True, gc=False):
    """A reference to a person, object or place.

    Attributes:
        id: The entity's id, which any `name_or_id` argument accepts.
        kind: "person", "object" or "place".
        name: Its name, or None if it has none.
    """

    id: str
    kind: Kind
    name: str | None


class EntitySummary(msgspec.Struct, frozen=True, kw_only=True):
    """An overview of one person, object or place.

    Attributes:
        id, kind, name: As in `EntityRef`.
        label: Its class, such as "person" or "cup".
        first_seen, last_seen: The times of its first and last observations, if it has any.
        place, position: The name of the place and the position where it last was, if known.
        faces, voices: How many face and voice embeddings are stored for it.
    """

    id: str
    kind: Kind
    label: str
    name: str | None
    first_seen: datetime | None
    last_seen: datetime | None
    place: str | None
    position: Position | None
    faces: int
    voices: int


class Step(msgspec.Struct, frozen=True):
    """One operator call made while answering a question.

    Attributes:
        operator: The operator's name, such as "search" or "where".
        arguments: The arguments that it was called with.
        summary: A short description of its result.
    """

    operator: str
    arguments: dict[str, Any]
    summary: str


class Candidate(msgspec.Struct, frozen=True, kw_only=True):
    """Another place to look for an entity.

    Attributes:
        where: The location in words, such as "on the desk in the study".
        entity_id: The id of the entity that may be there. Empty if it was never seen.
        place, on: The name of the place, and what the entity stood on.
        position: The entity's position there, in metres.
        seen_from: The robot's pose when it saw the entity there.
        approach_pose: A goal for navigation, as in `Answer`.
        time: When the entity was last there. None for a spot to search where it never was.
        probability: The estimated probability that it is there now, from 0 to 1. In a search, that
            it is found from `approach_pose` and from no earlier pose.
        reason, distance_m: In a search, why the spot is worth a look, and the metres to drive from
            the pose before, or from the robot.
    """

    where: str
    entity_id: str
    place: str | None = None
    position: Position | None = None
    seen_from: Pose | None = None
    time: datetime | None = None
    probability: float | None = None
    on: str | None = None
    approach_pose: Pose | None = None
    reason: str | None = None
    distance_m: float | None = None


class Answer(msgspec.Struct, frozen=True, kw_only=True):
    """The answer to a question, with its evidence.

    Attributes:
        id: The id that the question had in a batch, if any.
        status: "answered", "unknown" or "ambiguous". An unknown answer is not an error.
        answer: The answer as a sentence or a short phrase.
        value: The bare answer, such as "green tea" or "3". With choices, the one that was picked.
            None if there is no answer.
        confidence: The probability that the answer is right. It falls as the evidence ages.
        entities: The people, objects and places that the answer is about.
        evidence: The records that support the answer.
        steps: The operator calls that led to it, in order.
        position: For a location, where the entity is, in metres.
        place, on: For a location, the name of the place, and what the entity stands on.
        seen_from: For a location, the robot's pose when it saw the entity.
        approach_pose: For a location, a goal for navigation that faces the entity. With a map it is
            free, reachable and in sight of the entity, and `notice` says if there is none. Without
            one, it is at `seen_from`.
        age_s: For a location, the age of the sighting in seconds.
        gone: Whether the entity has left its last known location, so that its whereabouts are
            unknown.
        candidates: Other places to look for it, and the other things that fit the same words. For
            `around`, the things that were found. For `where_to_look`, the poses to search from.
        time, duration_s, count: The time, duration in seconds or number that the sentence states,
            if it states one.
        distance_m, size_m: The distance, or the width and height, that it states, in metres.
        notice: A warning about how the answer was reached, such as that the endpoint failed.
        answer_id: The id to pass to `Memory.outcome`. Only `ask`, `where` and `approach` set it.
        local_only: Whether the other robots' episodes could not be searched in time, so that one of
            them may hold a better answer.
    """

    id: str | int | None = None
    status: Literal["answered", "unknown", "ambiguous"]
    answer: str
    value: str | None = None
    confidence: float = 0.0
    entities: tuple[EntityRef, ...] = ()
    position: Position | None = None
    evidence: tuple[Hit, ...] = ()
    steps: tuple[Step, ...] = ()
    age_s: float | None = None
    seen_from: Pose | None = None
    approach_pose: Pose | None = None
    place: str | None = None
    on: str | None = None
    gone: bool = False
    candidates: tuple[Candidate, ...] = ()
    time: datetime | None = None
    duration_s: float | None = None
    count: int | None = None
    distance_m: float | None = None
    size_m: tuple[float, float] | None = None
    notice: str | None = None
    answer_id: str | None = None
    local_only: bool = False


def with_notice(answer: Answer, notice: str) -> Answer:
    """Return the answer with a notice added after any that it has."""
    return replace(answer, notice=" ".join(filter(None, (answer.notice, notice))))
