"""People, objects and places, and what identifies them."""

from typing import Literal

import msgspec

from robomem.records.base import Record, Time
from robomem.records.embedding import Embedding
from robomem.records.kinds import Kind

Modality = Literal["face", "voice", "appearance"]
#: The possible sources of a name, most trusted first.
NameSource = Literal["user", "log", "introduced", "addressed", "guessed"]

#: The label of a voice that may belong to an already known face. It is not counted as a person.
UNDECIDED_VOICE = "voice"
#: An object that is less likely than this to be what its label says is left out of reads.
MIN_OBJECT_CONFIDENCE = 0.25


class Region(msgspec.Struct, frozen=True):
    """A place's extent on the floor: a polygon, or one point with a radius."""

    frame: str
    map_id: str
    points_xy: tuple[tuple[float, float], ...]
    radius_m: float = 0.0
    #: Whether it is a room's outline, which follows the walls as the map changes.
    is_room: bool = False


class LabelVote(msgspec.Struct, frozen=True, array_like=True):
    """What the models made of an object in one keyframe, and how likely that is to be right."""

    label: str
    probability: float


class Entity(Record, frozen=True, kw_only=True):
    """A person, object or place."""

    kind: Kind
    #: The class of thing: "person", "cup", "place".
    label: str
    colour: str | None = None
    region: Region | None = None
    #: Whether this is a private place, where nothing is recorded.
    private: bool = False
    #: The probability that an object is real and rightly labelled. None if no model has judged it.
    confidence: float | None = None
    #: The strongest votes, from which an object's label and confidence follow.
    votes: tuple[LabelVote, ...] = ()
    #: The classes that the fast detector gives the object, which may differ from its label.
    detected_as: tuple[str, ...] = ()
    #: Whether a user gave the label. No detection changes it then.
    label_fixed: bool = False
    #: Whether a user said that this is no object. It is hidden, and goes on absorbing its
    #: sightings, so that it does not come back under another id.
    dismissed: bool = False

    @property
    def belief(self) -> float:
        """The probability that the entity is real and rightly labelled, given what users said."""
        if self.dismissed:
            return 0.0
        return 1.0 if self.label_fixed or self.confidence is None else self.confidence


class Name(Record, frozen=True, kw_only=True):
    """A name given to an entity. All its names are stored, and the most trusted is shown."""

    entity_id: str
    name: str
    source: NameSource
    observation_id: str | None = None

    def mentions(self) -> tuple[str | None, ...]:
        return (self.entity_id,)


class Link(Record, frozen=True, kw_only=True):
    """A merge: `entity_id` is the same as `into_id`. Retracting it restores both exactly."""

    entity_id: str
    into_id: str
    reason: Literal["user", "voice", "likeness", "name"]
    retracted: Time | None = None
    #: Whether a user split the two entities, so that they are never merged automatically again.
    vetoed: bool = False
    #: The id of another robot's link that this link retracts. Only that robot may edit its link.
    undoes: str | None = None
    #: Whether `into_id` is a taught object, which `entity_id` was taken for by its looks alone.
    taught: bool = False
    #: How likely such a match is to be right.
    probability: float = 1.0

    def mentions(self) -> tuple[str | None, ...]:
        return (self.entity_id, self.into_id)


class Sample(Record, frozen=True, kw_only=True):
    """One embedding in an entity's gallery of faces, voices or appearances."""

    entity_id: str
    modality: Modality
    embedding: Embedding
    quality: float
    #: The id of the image crop or audio clip that was embedded.
    evidence_id: str | None = None
    #: Whether a user supplied the sample. Such samples are never evicted from the gallery.
    enrolled: bool = False

    def mentions(self) -> tuple[str | None, ...]:
        return (self.entity_id, self.evidence_id)


class Vote(Record, frozen=True, kw_only=True):
    """The accumulated evidence that a voice and a face belong to the same person."""

    voice_id: str
    face_id: str
    #: The weight of each recent utterance, by id. Positive supports the match; negative opposes it.
    weights: dict[str, float]

    def mentions(self) -> tuple[str | None, ...]:
        return (self.voice_id, self.face_id)
