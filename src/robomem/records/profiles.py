"""What is known of one entity. Field names are the public JSON contract."""

from datetime import datetime
from typing import Literal

import msgspec

from robomem.records.answers import EntityRef, EntitySummary, Hit
from robomem.records.entities import NameSource
from robomem.records.geometry import Pose, Position
from robomem.records.routines import Routine


class Placement(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A stay in one spot, however many sightings it took; or the news that a spot is empty."""

    #: "moved" is a stay that follows one in another spot.
    state: Literal["seen", "moved", "told", "gone"]
    time: datetime
    end: datetime
    #: In words, such as "on the desk in the study"; empty when only the time is known.
    where: str
    place: str | None = None
    on: str | None = None
    near: tuple[str, ...] = ()
    position: Position | None = None
    size_m: tuple[float, float] | None = None
    seen_from: Pose | None = None
    #: The latest few records behind it, oldest first.
    evidence: tuple[Hit, ...] = ()


class Belief(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A fact, with names in place of ids."""

    id: str
    kind: str
    text: str
    #: When it was learnt.
    time: datetime
    weight: float
    #: That it still holds. It falls while nothing confirms the fact.
    confidence: float = 1.0
    hearsay: bool
    teller: str | None
    subject_id: str | None
    valid_from: datetime | None
    valid_until: datetime | None
    #: The fact that took its place.
    superseded_by: Hit | None
    observation_ids: tuple[str, ...]
    #: Set if the fact is a routine that consolidation drew.
    routine: Routine | None = None


class History(msgspec.Struct, frozen=True, kw_only=True):
    """Oldest first."""

    entity: EntityRef
    placements: tuple[Placement, ...]
    facts: tuple[Belief, ...]


class KnownName(msgspec.Struct, frozen=True):
    name: str
    source: NameSource
    time: datetime


class Merge(msgspec.Struct, frozen=True):
    entity_id: str
    into_id: str
    reason: str
    time: datetime


class EvidenceFile(msgspec.Struct, frozen=True):
    id: str
    kind: str
    time: datetime
    path: str


class Profile(EntitySummary, frozen=True, kw_only=True):
    """The lists of placements, utterances, episodes and files hold the latest few, oldest first."""

    colour: str | None
    names: tuple[KnownName, ...]
    appearances: int
    merges: tuple[Merge, ...]
    #: What holds, weightiest first, and what no longer does.
    facts: tuple[Belief, ...]
    former_facts: tuple[Belief, ...]
    present: Placement | None
    usual: Placement | None
    placements: tuple[Placement, ...]
    #: For a place: who and what was last seen there.
    contents: tuple[EntityRef, ...]
    utterances: tuple[Hit, ...]
    episodes: tuple[Hit, ...]
    files: tuple[EvidenceFile, ...]
    summaries: tuple[Hit, ...] = ()
