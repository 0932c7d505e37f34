"""Reads that cover both stored records and those that consolidation replaced with summaries."""

from datetime import datetime
from typing import cast

from robomem.records.observations import Sighting, Utterance
from robomem.records.summaries import Summary
from robomem.store.reader import StoreReader


def folded_ids(store: StoreReader, since: datetime, until: datetime) -> set[str]:
    """Return the ids of the records that were replaced by summaries which overlap this span."""
    found: set[str] = set()
    for summary in store.select(Summary, since=since, until=until):
        found |= summary.folded_ids
    return found


def presence(
    store: StoreReader, since: datetime | None, until: datetime | None, limit: int | None = None
) -> list[Sighting | Utterance]:
    """Return the sightings and utterances in this span, summarised ones too, oldest first.

    With `limit`, only that many of the latest stored records are returned. If the limit is reached,
    summarised records from before the earliest of them are left out too.
    """
    found = store.select(
        Sighting, Utterance, since=since, until=until, newest_first=True, limit=limit
    )[::-1]
    if len(found) == limit:
        since = found[0].time
    for summary in store.select(Summary, since=since, until=until):
        found += (
            record
            for record in summary.stand_ins()
            if isinstance(record, Sighting | Utterance)
            and (since or record.end) <= record.end
            and record.time <= (until or record.time)
        )
    found.sort(key=lambda record: record.time)
    return cast(list[Sighting | Utterance], found)
