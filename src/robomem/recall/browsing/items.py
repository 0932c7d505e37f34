"""The forms in which the viewer lists records and entities, and pagination."""

from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

import msgspec
from msgspec.structs import asdict

from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Hit
from robomem.records.base import Record
from robomem.records.entities import Kind
from robomem.records.episodes import Episode, Evidence
from robomem.records.summaries import Pin, summary_id_of

T = TypeVar("T")


class Page(msgspec.Struct, Generic[T], frozen=True):
    items: tuple[T, ...]
    #: The page number, counted from 1.
    number: int
    pages: int
    total: int


class Tag(msgspec.Struct, frozen=True):
    """An entity's id and kind, with its display name."""

    id: str
    kind: Kind
    title: str


class Item(Hit, frozen=True, kw_only=True):
    """A listed record, with its subject and the evidence file that shows it."""

    #: False for a record that only another robot holds, which cannot be opened or mended here.
    stored: bool = True
    subject: Tag | None = None
    #: The id of a keyframe, crop or voice clip.
    file_id: str | None = None
    #: The subject's bounding box: left, top, right and bottom, as fractions of the picture.
    box: tuple[float, float, float, float] | None = None


def page_of(everything: Sequence[T], number: int, size: int) -> Page[T]:
    """Return one page. A number past the end gives the last page, as the list may have shrunk."""
    pages = max(1, -(-len(everything) // size))
    number = min(number, pages)
    items = tuple(everything[(number - 1) * size : number * size])
    return Page(items, number, pages, len(everything))


def with_items(page: Page, items: Iterable[T]) -> Page[T]:
    return Page(tuple(items), page.number, page.pages, page.total)


def tag(snapshot: Snapshot, entity_id: str | None) -> Tag | None:
    entity = snapshot.entity_index.get(snapshot.canonical(entity_id)) if entity_id else None
    return Tag(entity.id, entity.kind, snapshot.display(entity.id)) if entity else None


def tags(snapshot: Snapshot, entity_ids: Iterable[str | None]) -> tuple[Tag, ...]:
    return tuple(dict.fromkeys(filter(None, (tag(snapshot, each) for each in entity_ids))))


def item(snapshot: Snapshot, record: Record, hit: Hit | None = None) -> Item:
    file_id = getattr(record, "keyframe_id", None)
    if isinstance(record, Evidence):
        file_id = record.id
    elif isinstance(record, Episode):
        file_id = next(iter(record.keyframe_ids), None)
    subject_id = getattr(record, "speaker_id", None) or getattr(record, "entity_id", None)
    return Item(
        **asdict(hit or snapshot.hit(record)),
        subject=tag(snapshot, subject_id),
        file_id=file_id if file_id and snapshot.store.get(file_id) else None,
        box=getattr(record, "box", None),
    )


def items_for(snapshot: Snapshot, hits: Sequence[Hit]) -> tuple[Item, ...]:
    """Convert hits to items. A hit from another robot's history gets no subject or file."""
    records = {record.id: record for record in snapshot.store.get_many(hit.id for hit in hits)}
    return tuple(
        item(snapshot, records[hit.id], hit)
        if hit.id in records
        else Item(**asdict(hit), stored=snapshot.store.get(summary_id_of(hit.id)) is not None)
        for hit in hits
    )


def pinned_among(snapshot: Snapshot, record_ids: Sequence[str]) -> set[str]:
    return {pin.target_id for pin in snapshot.store.select(Pin, about=record_ids)}
