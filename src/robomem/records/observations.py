"""What the robot saw, heard or was told. Observations are kept; beliefs are derived from them."""

from typing import Literal

from robomem.records.base import Record, Time
from robomem.records.geometry import Position, Viewpoint, Xyz

#: The id that means the robot itself, which is no entity.
ROBOT = "robot"
_CELL_M = 0.25


class Observation(Record, frozen=True, kw_only=True):
    end: Time
    #: The id that the observation had in an observation log.
    source_id: str | None = None
    place_id: str | None = None
    viewpoint: Viewpoint = Viewpoint()

    @property
    def is_located(self) -> bool:
        return bool(self.place_id or self.viewpoint.pose)


class Utterance(Observation, frozen=True, kw_only=True):
    #: The words that search, facts and the secrecy judge read. For speech that was heard in another
    #: language, this is an English rendering: show `spoken` to people instead.
    text: str
    #: The speaker's own words, if `text` is a rendering of them.
    original: str | None = None
    #: The code of the language that was heard, such as "de". None for a line of a log.
    language: str | None = None
    speaker_id: str | None = None
    #: How the speaker was identified. "context" is a guess for speech too short to match by voice.
    attribution: Literal["log", "voice", "lips", "context", "user"] | None = None
    #: Whether a user corrected the words. No model may change them then.
    mended: bool = False
    #: Known entities that the text names.
    named_ids: tuple[str, ...] = ()
    #: Where it was said, if an observation log gave that.
    position: Position | None = None

    @property
    def spoken(self) -> str:
        """The speaker's own words. They are withheld whenever `text` has been blanked."""
        return self.text and (self.original or self.text)

    @property
    def english(self) -> str | None:
        """The English rendering, or None if `text` is what was said."""
        return self.text if self.text and self.original else None

    def mentions(self) -> tuple[str | None, ...]:
        return (self.speaker_id, self.place_id, *self.named_ids)

    def gist(self) -> str:
        return f"heard {self.speaker_id} {self.place_id} {self.is_located}"


class Note(Observation, frozen=True, kw_only=True):
    text: str
    named_ids: tuple[str, ...] = ()
    #: The point that the note is about, if an observation log gave one.
    position: Position | None = None

    def mentions(self) -> tuple[str | None, ...]:
        return (self.place_id, *self.named_ids)


class Sighting(Observation, frozen=True, kw_only=True):
    """An entity that was seen at one location from `time` to `end`."""

    entity_id: str
    confidence: float = 1.0
    #: What the entity stands on and what is near it, in words.
    on: str | None = None
    near: tuple[str, ...] = ()
    position: Position | None = None
    size_m: tuple[float, float] | None = None
    #: The same point as `position`, in the optical frame of `viewpoint.camera`.
    camera_xyz: Xyz | None = None
    camera: str | None = None
    #: Left, top, right and bottom, as fractions of the image's size.
    box: tuple[float, float, float, float] | None = None
    #: The id of the keyframe that `box` refers to.
    keyframe_id: str | None = None
    #: If the entity has moved, the id of its earlier sighting at another location.
    moved_from: str | None = None
    #: The person, or `ROBOT`, who took the object or put it down at this instant. They are left
    #: out of `mentions`, since this is no sighting of them.
    handler_id: str | None = None
    handling: Literal["took", "put"] | None = None

    def mentions(self) -> tuple[str | None, ...]:
        return (self.entity_id, self.place_id)

    @property
    def is_held(self) -> bool:
        """Whether the robot has picked the object up. It is then `on` the robot."""
        return self.handler_id == ROBOT and self.handling == "took"

    @property
    def is_located(self) -> bool:
        return bool(self.on or self.near or self.position or self.place_id or self.viewpoint.pose)

    def gist(self) -> str:
        seen = f"seen {self.entity_id} {self.place_id} {self.is_located}"
        if self.entity_id.startswith("person_"):  # People move about, so position is ignored.
            return seen
        if (at := self.position) is None:
            return f"{seen} on {self.on}"
        cell = " ".join(f"{metres // _CELL_M:.0f}" for metres in (at.x, at.y, at.z))
        return f"{seen} on {self.on} at {at.frame} {at.map_id} {cell} {self.camera is None}"


class Absence(Observation, frozen=True, kw_only=True):
    """The robot looked where an entity had been, and it was not there."""

    entity_id: str
    #: The surface that was checked. If it is None, the entity was missing from the whole place.
    on: str | None = None
    position: Position | None = None
    keyframe_id: str | None = None
    #: The person who was seen to take it.
    handler_id: str | None = None

    def mentions(self) -> tuple[str | None, ...]:
        return (self.entity_id, self.place_id)


class Visit(Observation, frozen=True, kw_only=True):
    """A period that the robot itself spent in the place `place_id`."""

    def mentions(self) -> tuple[str | None, ...]:
        return (self.place_id,)


OBSERVATION_TYPES = (Utterance, Note, Sighting, Absence, Visit)
