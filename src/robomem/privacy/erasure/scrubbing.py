"""Takes references to erased records out of the records that stay."""

from typing import Any

from msgspec.structs import asdict, replace

from robomem.memory import job_kinds
from robomem.privacy.erasure.cascade import Cascade
from robomem.records.base import Record
from robomem.records.entities import Name
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact
from robomem.records.observations import Absence, Note, Sighting, Utterance
from robomem.records.summaries import Summary
from robomem.records.tasks import Task
from robomem.store.search.index_text import SEARCHABLE_TYPES, index_text
from robomem.store.store import Store

_REFERRING = (Name, Utterance, Note, Sighting, Absence, Episode, Evidence, Fact, Summary, Task)
_WORDS = ("text", "original", "on")
_OPTIONAL_IDS = (
    "keyframe_id",
    "handler_id",
    "parent_id",
    "episode_id",
    "observation_id",
    "moved_from",
    "own_successor_id",
)


def updated_records(store: Store, cascade: Cascade) -> dict[str, Record]:
    """Return the new version of every record that stays but changes. This only reads the store."""
    updated = {i: replace(r, **_changes(r, cascade)) for i, r in cascade.amended.items()}
    for record in store.scan(*_REFERRING):
        if record.id in cascade.gone or record.id in updated:
            continue
        if changes := _changes(record, cascade):
            updated[record.id] = replace(record, **changes)
    return updated


def write_updates(store: Store, cascade: Cascade, updated: dict[str, Record]) -> None:
    """Store and reindex the changed records. Call this after the erased records are deleted."""
    for record in updated.values():
        before = store.get(record.id)
        if (
            store.put(record)
            and record.id in cascade.amended
            and _reads_differently(before, record)
        ):
            _reindex(store, record)
    for name in cascade.deleted.values():
        if isinstance(name, Name) and name.entity_id not in cascade.gone:
            # Reindex the entity's records, since they are indexed under the erased name.
            about = store.entity_index.members(name.entity_id)
            for record in store.select(*SEARCHABLE_TYPES, about=about):
                if not isinstance(record, Utterance | Note):
                    _reindex(store, record)
    gone = cascade.gone
    for fact in cascade.deleted.values():
        if isinstance(fact, Fact) and gone.isdisjoint((fact.subject_id, *fact.object_ids)):
            # Others may have said the same, so learn the deleted fact again from their words.
            for source in fact.sources[1:]:
                if source.observation_id not in gone:
                    store.jobs.add(job_kinds.FACTS, source.observation_id)


def _changes(record: Record, cascade: Cascade) -> dict[str, Any]:
    gone = cascade.gone
    changes: dict[str, Any] = {}
    for field, value in asdict(record).items():
        if field.endswith("_ids") and not gone.isdisjoint(value):
            changes[field] = tuple(item for item in value if item not in gone)
        elif field in _OPTIONAL_IDS and value in gone:
            changes[field] = None
    if isinstance(record, Fact) and record.superseded_by in gone:
        last = record
        while isinstance(successor := cascade.deleted.get(last.superseded_by or ""), Fact):
            last = successor
        stands = last.superseded_by is not None and last.superseded_by not in gone
        changes["superseded_by"] = last.superseded_by if stands else None
        changes["valid_until"] = last.valid_until if stands else None
    return changes


def _reads_differently(before: Record | None, after: Record) -> bool:
    return (
        before is None
        or isinstance(after, Episode | Summary)
        or any(getattr(before, f, None) != getattr(after, f, None) for f in _WORDS)
    )


def _reindex(store: Store, record: Record) -> None:
    store.unindex(record.id)
    if text := index_text(record, store.entity_index):
        store.words.set(record.id, text)
        store.jobs.add(job_kinds.TEXT_INDEX, record.id)
    if isinstance(record, Episode) and record.keyframe_ids and not record.open:
        store.jobs.add(job_kinds.SCENE_VECTOR, record.id)
        store.jobs.add(job_kinds.CAPTION, record.id)
