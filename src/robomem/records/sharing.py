"""What the robots of a fleet share, and what they tell each other about themselves."""

from typing import NamedTuple

import msgspec

from robomem.records.base import Record
from robomem.records.embedding import Embedding
from robomem.records.entities import Entity, Link, Name, Sample
from robomem.records.episodes import Episode
from robomem.records.erasures import Erasure
from robomem.records.facts import Fact
from robomem.records.ids import ENTITY_TAG, tag
from robomem.records.observations import Absence, Note, Sighting, Utterance
from robomem.records.outcomes import Action
from robomem.records.secrecy import Trust
from robomem.records.summaries import Pin, Summary

#: Copied to every robot.
SHARED_TYPES: tuple[type[Record], ...] = (Entity, Name, Link, Sample, Fact, Pin, Trust, Erasure)
#: Read in Neo4j by the other robots, and never copied. Types in neither list concern one robot.
HISTORY_TYPES: tuple[type[Record], ...] = (
    Utterance,
    Note,
    Sighting,
    Absence,
    Episode,
    Summary,
    Action,
)


class RobotProfile(msgspec.Struct, frozen=True, kw_only=True):
    """What a memory keeps beside its records, and others need to read them."""

    time_zone: str | None = None
    model_set: str | None = None
    #: Role to the model that made the vectors.
    models: dict[str, str] = {}
    #: For each type, its longest record, which bounds a search by start time.
    longest_s: dict[str, float] = {}


class Peer(msgspec.Struct, frozen=True, kw_only=True):
    """Another memory in the same database."""

    id: str
    robot: str
    profile: RobotProfile
    #: Its shared records are complete up to this version.
    published: int
    #: Changes when it has had to send everything again.
    epoch: str


class Delivery(msgspec.Struct, frozen=True, kw_only=True):
    """Some of a peer's changes to what is shared."""

    sender: str
    records: list[Record]
    #: The id of each deleted record, to the robot that had made it.
    removed: dict[str, str] = {}


class Copy(NamedTuple):
    """A record as Neo4j has it, with the vectors of the index."""

    record: Record
    vectors: list[Embedding]


class SyncSummary(msgspec.Struct, frozen=True, kw_only=True):
    #: Changes sent to Neo4j.
    synced: int
    #: Changes taken from other robots.
    received: int


class RestoreSummary(msgspec.Struct, frozen=True, kw_only=True):
    robot: str
    #: The robot's own records that were brought back, and the other robots' shared ones.
    records: int
    received: int
    #: Keyframes, crops and voice clips that are known of, but whose files are gone.
    missing_files: int
    notice: str


def entities_in(record: Record) -> set[str]:
    """The entities without which a record cannot be read."""
    if isinstance(record, Erasure):
        return set()
    return {i for i in record.mentions() if i and ENTITY_TAG.fullmatch(tag(i))}
