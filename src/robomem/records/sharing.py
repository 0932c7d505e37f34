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
from robomem.records.maps import OccupancyMap
from robomem.records.observations import Absence, Note, Sighting, Utterance
from robomem.records.secrecy import Trust
from robomem.records.summaries import Pin, Summary
from robomem.records.tasks import Task

#: Records of these types are copied to every robot in the fleet.
SHARED_TYPES: tuple[type[Record], ...] = (
    *(Entity, Name, Link, Sample, Fact, Pin, Trust, Erasure),
    OccupancyMap,
)
#: Other robots query these types in Neo4j and never copy them. Types in neither list are not
#: shared.
HISTORY_TYPES: tuple[type[Record], ...] = (
    Utterance,
    Note,
    Sighting,
    Absence,
    Episode,
    Summary,
    Task,
)


class RobotProfile(msgspec.Struct, frozen=True, kw_only=True):
    """The settings of a memory that other robots need in order to read its records."""

    time_zone: str | None = None
    model_set: str | None = None
    #: The name of the embedding model for each role.
    models: dict[str, str] = {}
    #: The duration of the longest record of each type. It limits how far before a time window a
    #: query must look for records that overlap the window.
    longest_s: dict[str, float] = {}


class Peer(msgspec.Struct, frozen=True, kw_only=True):
    """Another robot's memory that syncs to the same Neo4j database."""

    id: str
    robot: str
    profile: RobotProfile
    #: Neo4j has all the peer's shared records up to this version.
    published: int
    #: A token that changes whenever the peer resends everything, so that readers start over.
    epoch: str


class PeerChanges(msgspec.Struct, frozen=True, kw_only=True):
    """One batch of a peer's changes to shared records."""

    sender: str
    records: list[Record]
    #: Maps the id of each deleted record to the robot that made it.
    removed: dict[str, str] = {}


class RestoredRecord(NamedTuple):
    """A record read back from Neo4j, with its search embeddings."""

    record: Record
    vectors: list[Embedding]


class SyncSummary(msgspec.Struct, frozen=True, kw_only=True):
    """The result of `Memory.sync`.

    Attributes:
        synced: How many changes were sent to Neo4j.
        received: How many changes were received from other robots.
    """

    synced: int
    received: int


class RestoreSummary(msgspec.Struct, frozen=True, kw_only=True):
    """The result of `Memory.restore`.

    Attributes:
        robot: The name of the robot whose memory was restored.
        records: How many of its own records were restored.
        received: How many shared records were received from other robots.
        missing_files: How many keyframes, crops and voice clips have a record but no file.
        notice: A message for the user about what could not be restored.
    """

    robot: str
    records: int
    received: int
    missing_files: int
    notice: str


def entities_in(record: Record) -> set[str]:
    """Return the ids of the entities that the record refers to. An erasure has none."""
    if isinstance(record, Erasure):
        return set()
    return {i for i in record.mentions() if i and ENTITY_TAG.fullmatch(tag(i))}
