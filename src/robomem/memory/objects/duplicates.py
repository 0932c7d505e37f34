"""Merges two objects that have turned out to be one."""

from datetime import datetime

from robomem.memory.merge_links import link, may_link
from robomem.memory.objects.label_belief import with_votes
from robomem.records.episodes import Evidence
from robomem.store.store import Store

_KEYFRAMES_COMPARED = 100


def merge_duplicate(store: Store, first: str, second: str, time: datetime) -> None:
    """Merge the newer into the older, unless they were seen together or a user keeps them apart."""
    index = store.entity_index
    older, newer = sorted(
        (index[index.canonical(i)] for i in (first, second)), key=lambda e: e.time
    )
    if not may_link(store, newer.id, older.id) or newer.label_fixed or older.origin != store.robot:
        return
    theirs = set(index.members(newer.id))
    pictures = store.select(
        Evidence, about=index.members(older.id), newest_first=True, limit=_KEYFRAMES_COMPARED
    )
    if all(theirs.isdisjoint(picture.entity_ids) for picture in pictures):
        link(store, newer.id, older.id, "likeness", time)
        if newer.votes:
            store.put(with_votes(older, *newer.votes))
