"""Tombstones: the ids of erased records, kept so that the records cannot be stored again."""

from __future__ import annotations

from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from robomem.records.base import Record, Time
from robomem.records.entities import Entity, Link, Name
from robomem.records.episodes import Episode, Evidence, Recording
from robomem.records.maps import OccupancyMap
from robomem.records.observations import Observation, Utterance
from robomem.records.secrecy import Trust
from robomem.records.summaries import Pin, Summary
from robomem.records.tracks import TrackChunk

#: A pseudo-id that every erasure of a time span mentions, so that one look-up finds them all.
SPAN = "span"
#: The placeholder that replaces a forgotten name in text that is not erased.
FORGOTTEN_PLACEHOLDER = "[forgotten]"


class Erasure(Record, frozen=True, kw_only=True):
    """A tombstone, which lists the ids of erased records and may also cover a time span."""

    erased: tuple[str, ...]
    #: If `until` is set, everything that any robot sensed from `since` to `until` is erased too. A
    #: `since` of None means from the beginning.
    since: Time | None = None
    until: Time | None = None
    #: "consequence" marks an erasure of local records that depended on another robot's erased ones.
    reason: Literal["user", "expiry", "consequence"] = "user"

    def mentions(self) -> tuple[str | None, ...]:
        return (*self.erased, SPAN if self.until else None)

    def passed(self) -> Erasure | None:
        """Return the part of the span that lay in the past when it was erased.

        The rest of the span held only wrongly dated records, and must not block new ones.
        """
        if self.until is None or (self.since or self.time) > self.time:
            return None
        return replace(self, erased=(), until=min(self.until, self.time))

    def overlaps(self, start: datetime, end: datetime) -> bool:
        return self.until is not None and start <= self.until and (self.since or end) <= end

    def covers(self, record: Record) -> bool:
        """Return whether the erased time span blocks this record from being stored.

        Entities, merges and maps are exempt, and so is any name that did not come from an
        introduction or from addressing someone.
        """
        if isinstance(record, Name):
            heard = record.source in ("introduced", "addressed")
            return heard and self.overlaps(record.time, record.time)
        if isinstance(record, Entity | Link | Recording | Erasure | Pin | Trust | OccupancyMap):
            return False
        if isinstance(record, Summary):
            return any(s.spot.text and self.overlaps(s.start, s.end) for s in record.intervals())
        if isinstance(record, Observation | TrackChunk):
            return self.overlaps(record.time, record.end)
        return all(self.overlaps(time, time) for time in (record.time, record.last_time))


def is_person(record_id: str) -> bool:
    return record_id.startswith("person_")


def owners(record: Record) -> tuple[str | None, ...]:
    """Return the ids that the record depends on. If one is erased, the store refuses the record."""
    if isinstance(record, Erasure):
        return ()
    if isinstance(record, Name) and record.source == "guessed":
        return (record.entity_id, record.observation_id)
    if isinstance(record, Utterance):
        return (record.speaker_id, *filter(is_person, record.named_ids))
    if isinstance(record, Summary):
        return (record.entity_id, *filter(is_person, record.named_ids))
    if isinstance(record, Evidence) and record.kind == "keyframe":
        return tuple(filter(is_person, record.entity_ids))
    if isinstance(record, Episode):
        described = record.keyframe_ids if record.description else ()
        return (*filter(is_person, record.entity_ids), *described)
    return record.mentions()
