"""People, objects and places, and what identifies them."""

from typing import Literal

import msgspec

from robomem.records.base import Record, Time
from robomem.records.embedding import Embedding
from robomem.records.kinds import Kind

Modality = Literal["face", "voice", "appearance"]
#: Where a name came from, most trusted first.
NameSource = Literal["user", "log", "introduced", "addressed", "guessed"]

#: The label of a voice that may well belong to a known face, and so is not counted as a person.
UNDECIDED_VOICE = "voice"


class Region(msgspec.Struct, frozen=True):
    """A place's extent on the floor: a polygon, or one point with a radius."""

    frame: str
    map_id: str
    points_xy: tuple[tuple[float, float], ...]
    radius_m: float = 0.0


class Entity(Record, frozen=True, kw_only=True):
    kind: Kind
    #: The class of thing: "person", "cup", "place".
    label: str
    colour: str | None = None
    region: Region | None = None
    #: For a place: nothing is recorded there.
    private: bool = False


class Name(Record, frozen=True, kw_only=True):
    """An entity keeps every name that it was given; the most trusted one is shown."""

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
    #: A user split the two, so no evidence may join them again.
    vetoed: bool = False
    #: Another robot's link that this one retracts, since only that robot may change it.
    undoes: str | None = None

    def mentions(self) -> tuple[str | None, ...]:
        return (self.entity_id, self.into_id)


class Sample(Record, frozen=True, kw_only=True):
    """One vector of an entity's gallery."""

    entity_id: str
    modality: Modality
    embedding: Embedding
    quality: float
    #: The crop or clip that it came from.
    evidence_id: str | None = None
    #: Given by a user, and so never pushed out of the gallery.
    enrolled: bool = False

    def mentions(self) -> tuple[str | None, ...]:
        return (self.entity_id, self.evidence_id)


class Vote(Record, frozen=True, kw_only=True):
    """The running evidence that a voice belongs to a face."""

    voice_id: str
    face_id: str
    #: Utterance id to its weight, positive for and negative against; the latest few only.
    weights: dict[str, float]

    def mentions(self) -> tuple[str | None, ...]:
        return (self.voice_id, self.face_id)
