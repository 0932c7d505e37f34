"""The results of `show` and `history`. Their field names are public, in Python and in JSON."""

from datetime import datetime
from typing import Literal

import msgspec

from robomem.records.answers import EntityRef, EntitySummary, Hit
from robomem.records.entities import NameSource
from robomem.records.geometry import Pose, Position
from robomem.records.routines import Routine


class Placement(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A period that an entity spent at one location, or a report that it was gone from there.

    Attributes:
        state: "seen"; "moved" if it was seen after being elsewhere; "told" if someone said where it
            was; or "gone".
        time, end: The start and end of the period, which may cover many sightings.
        where: The location in words, such as "on the desk in the study". It is empty if only the
            time is known.
        place, on, near: The name of the place, what the entity stood on, and what was near it.
        position, size_m: Its position, and its width and height, in metres.
        seen_from: The robot's pose when it saw the entity.
        evidence: The latest few supporting records, oldest first.
    """

    state: Literal["seen", "moved", "told", "gone"]
    time: datetime
    end: datetime
    where: str
    place: str | None = None
    on: str | None = None
    near: tuple[str, ...] = ()
    position: Position | None = None
    size_m: tuple[float, float] | None = None
    seen_from: Pose | None = None
    evidence: tuple[Hit, ...] = ()


class Belief(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A fact, with names in place of ids.

    Attributes:
        id: The fact's id, which `Memory.retract` accepts.
        kind: The kind of fact, such as "preference" or "role".
        text: The fact as one sentence.
        time: When it was learnt.
        weight: Its support. Each first-hand statement adds 1, and each second-hand one 0.5.
        confidence: From 0 to 1, that it is still true. It falls while nothing confirms the fact.
        hearsay: Whether it is known only from people other than its subject.
        teller: Who first stated it.
        subject_id: The id of the entity that it is about.
        predicate, qualifier, value, polarity: The fact's typed parts, if it has them.
        valid_from, valid_until: The period in which it was true, as far as that is known.
        superseded_by: The fact that replaced it, if any.
        observation_ids: The ids of the records that support it.
        routine: Set if the fact states a routine that consolidation found.
    """

    id: str
    kind: str
    text: str
    time: datetime
    weight: float
    confidence: float = 1.0
    hearsay: bool
    teller: str | None
    subject_id: str | None
    valid_from: datetime | None
    valid_until: datetime | None
    superseded_by: Hit | None
    observation_ids: tuple[str, ...]
    routine: Routine | None = None
    predicate: str | None = None
    qualifier: str | None = None
    value: str | None = None
    polarity: str = "positive"


class History(msgspec.Struct, frozen=True, kw_only=True):
    """Where an entity has been and what was believed about it.

    Attributes:
        entity: The entity.
        placements: Its locations, oldest first.
        facts: The facts about it, oldest first.
    """

    entity: EntityRef
    placements: tuple[Placement, ...]
    facts: tuple[Belief, ...]


class KnownName(msgspec.Struct, frozen=True):
    """One of an entity's names, with where it came from and when it was learnt."""

    name: str
    source: NameSource
    time: datetime


class Merge(msgspec.Struct, frozen=True):
    """A merge of the entity `entity_id` into `into_id`, with its reason and time."""

    entity_id: str
    into_id: str
    reason: str
    time: datetime


class EvidenceFile(msgspec.Struct, frozen=True):
    """A stored file. `kind` is "keyframe", "crop", "face" or "voice"."""

    id: str
    kind: str
    time: datetime
    path: str


class Profile(EntitySummary, frozen=True, kw_only=True):
    """Everything known about one entity.

    It has the fields of `EntitySummary` too. `placements`, `utterances`, `episodes`, `files` and
    `summaries` hold only the latest few items, oldest first.

    Attributes:
        colour: An object's colour, if known.
        names: All its names, starting with the one that is shown.
        appearances: How many appearance embeddings are stored for it.
        merges: The merges that joined other entities to it.
        facts: The current facts, highest weight first.
        former_facts: The facts that are no longer current.
        present, usual: Its last known and its usual location.
        placements: Its recent locations.
        contents: For a place, the people and objects that were last seen there.
        utterances: What a person said, or for any other entity the utterances that concern it.
        episodes: The episodes in which it appears.
        files: The images and voice clips of it.
        summaries: Its daily or monthly summaries.
    """

    colour: str | None
    names: tuple[KnownName, ...]
    appearances: int
    merges: tuple[Merge, ...]
    facts: tuple[Belief, ...]
    former_facts: tuple[Belief, ...]
    present: Placement | None
    usual: Placement | None
    placements: tuple[Placement, ...]
    contents: tuple[EntityRef, ...]
    utterances: tuple[Hit, ...]
    episodes: tuple[Hit, ...]
    files: tuple[EvidenceFile, ...]
    summaries: tuple[Hit, ...] = ()
