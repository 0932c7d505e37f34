"""Reads across the records that consolidation dropped, and those that it left."""

from datetime import datetime
from typing import cast

from robomem.records.observations import Sighting, Utterance
from robomem.records.summaries import Summary
from robomem.store.reader import StoreReader


def folded_ids(store: StoreReader, since: datetime, until: datetime) -> set[str]:
    """Ids of the records that summaries have replaced, among them all that start in that time."""
    found: set[str] = set()
    for summary in store.select(Summary, since=since, until=until):
        found |= summary.folded_ids
    return found


def presence(
    store: StoreReader, since: datetime | None, until: datetime | None, limit: int | None = None
) -> list[Sighting | Utterance]:
    """Who and what was seen or heard, folded or not, oldest first; with `limit`, the latest."""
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
