"""The records that one erasure deletes or changes, while they are being worked out."""

import re
from collections.abc import Collection, Iterable
from typing import TypeVar

from msgspec.structs import replace

from robomem.privacy.erasure.name_scrubbing import Choices, NameSearch
from robomem.privacy.erasure.word_sense import WordSense
from robomem.records.base import Record
from robomem.records.codec import ALL_TYPES
from robomem.records.entities import Entity, Link, Name, Sample, Vote
from robomem.records.episodes import Episode, Evidence, Recording
from robomem.records.erasures import Erasure
from robomem.records.facts import Fact
from robomem.records.maps import OccupancyMap
from robomem.records.observations import (
    Absence,
    Note,
    Sighting,
    Utterance,
    Visit,
)
from robomem.records.scans import Scan
from robomem.records.secrecy import Trust
from robomem.records.summaries import Interval, Pin, Spot, Summary
from robomem.store.store import Store

RECORD_ID = re.compile(r"[a-z]+_[0-9a-f]{20}")

OWNED_TYPES = (Name, Link, Sample, Vote, Sighting, Absence, Evidence, Scan, Note, Utterance)
#: All other record types, such as traces and actions. Such a record is deleted whenever a record
#: that it refers to is deleted.
DERIVED_TYPES = tuple(
    each
    for each in ALL_TYPES
    if each
    not in (*OWNED_TYPES, Entity, Visit, Episode, Recording, Erasure, Fact, Summary, Pin, Trust)
    and each is not OccupancyMap
)

Located = TypeVar("Located", bound=Sighting | Absence | Spot)


class ErasedRecords:
    """What is to be deleted or amended so far. Nothing here changes the store."""

    def __init__(self, store: Store, sense: WordSense, choices: Choices):
        self.store = store
        #: Ids that the tombstone will list, whether this memory holds them or not.
        self.gone: set[str] = set()
        #: The stored records among `gone`.
        self.deleted: dict[str, Record] = {}
        #: New versions of records that stay, without the part that must go.
        self.amended: dict[str, Record] = {}
        self.names = NameSearch(store, (), sense, choices)
        #: Episodes that lose their description.
        self.undescribed: set[str] = set()
        self.span: Erasure | None = None

    def add_ids(self, record_ids: Collection[str]) -> None:
        self.gone.update(record_ids)
        self.delete(self.store.get_many(record_ids))

    def delete(self, records: Iterable[Record]) -> None:
        for record in records:
            if not isinstance(record, Erasure):
                self.deleted[record.id] = record
                self.amended.pop(record.id, None)
                # The log lines that a summary replaced must not be ingested again either.
                self.gone.update((record.id, *getattr(record, "folded_ids", ())))

    def keep_intervals(self, summary: Summary, intervals: list[Interval]) -> None:
        if intervals == summary.intervals():
            return
        if intervals:
            self.amended[summary.id] = replace(summary.with_intervals(intervals), text="")
        else:
            self.delete([summary])

    def without_name_in_location(self, record: Record, located: Located) -> Located:
        """Scrub the name from a location, since a log may say that a thing is on "Ana's desk"."""
        if located.on and (on := self.names.scrub(record, located.on)) != located.on:
            return replace(located, on=on)
        return located

    def refers_to_gone(self, text: str) -> bool:
        """Return whether generated text may mention an erased entity.

        Even a doubtful mention counts, since the text can be generated again.
        """
        return not self.gone.isdisjoint(RECORD_ID.findall(text)) or bool(
            self.names.mentions_in(text)
        )
