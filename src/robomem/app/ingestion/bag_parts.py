"""Stores each part of a split bag once, whether it comes alone or with the other parts."""

from datetime import datetime

from robomem.records.episodes import Recording
from robomem.sources.bags.source import Bag
from robomem.sources.media_source import MediaSource
from robomem.store.store import Store


def without_known_parts(
    store: Store, source: MediaSource, start: datetime | None
) -> tuple[MediaSource, Recording | None, list[str]]:
    """Return what is left to ingest, the recording that holds it if nothing is new, and warnings.

    With a `start` the user asks for the recording at that time, so it is left whole.
    """
    if not isinstance(source, Bag) or start or store.select(Recording, about=[source.digest]):
        return source, None, []
    holders = [_holder(store, digest) for digest in source.part_digests]
    new = [number for number, holder in enumerate(holders) if holder is None]
    if len(new) == len(holders):
        return source, None, []
    if not new:
        return source, holders[0], []
    known = len(holders) - len(new)
    return source.only(new), None, [f"{known} of its {len(holders)} files were already remembered"]


def note_parts(store: Store, source: MediaSource, recording: Recording) -> None:
    if isinstance(source, Bag) and len(source.part_digests) > 1:
        with store.transaction():
            for digest in source.part_digests:
                store.set_meta(_key(digest), recording.id)


def _holder(store: Store, digest: str) -> Recording | None:
    """Return the recording that holds a part, alone or among others."""
    among = store.get(store.meta(_key(digest)) or "", Recording)
    copies = [*store.select(Recording, about=[digest]), among]
    return next((copy for copy in copies if copy and copy.complete), None)


def _key(digest: str) -> str:
    return f"part.{digest}"
