"""Converts stored records to and from JSON."""

from typing import get_args

import msgspec
import numpy as np

from robomem.records.base import Record
from robomem.records.coverage import Coverage
from robomem.records.entities import Entity, Link, Name, Sample, Vote
from robomem.records.episodes import Episode, Evidence, Recording
from robomem.records.erasures import Erasure
from robomem.records.errors import RobomemError
from robomem.records.facts import Fact
from robomem.records.maps import OccupancyMap
from robomem.records.observations import Absence, Note, Sighting, Utterance, Visit
from robomem.records.outcomes import Outcome, Trace
from robomem.records.scans import Scan
from robomem.records.search_reports import SearchReport
from robomem.records.secrecy import Trust
from robomem.records.summaries import Pin, Summary
from robomem.records.tasks import Task
from robomem.records.tracks import TrackChunk

AnyRecord = (
    Entity
    | Name
    | Link
    | Sample
    | Vote
    | Utterance
    | Note
    | Sighting
    | Absence
    | Visit
    | Episode
    | Evidence
    | Scan
    | Recording
    | Fact
    | Erasure
    | Summary
    | Pin
    | Trace
    | Outcome
    | SearchReport
    | Task
    | TrackChunk
    | Trust
    | OccupancyMap
    | Coverage
)
ALL_TYPES: tuple[type[Record], ...] = get_args(AnyRecord)


def _plain_number(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(f"a record cannot hold a {type(value).__name__}")


encode = msgspec.json.Encoder(enc_hook=_plain_number).encode
_decode = msgspec.json.Decoder(AnyRecord).decode


class UnreadableRecord(RobomemError, msgspec.DecodeError):
    """A stored record is damaged, or was written by a later release."""


def decode(body: bytes | str) -> AnyRecord:
    try:
        return _decode(body)
    except msgspec.DecodeError as error:
        raise UnreadableRecord(
            f"a record cannot be read ({error}); `robomem check` says more"
        ) from error
