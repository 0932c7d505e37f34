"""Merges imported records into a store, without bringing back what it has erased or evicted."""

import logging
from collections.abc import Iterable
from datetime import date, datetime, time, timezone
from functools import lru_cache
from typing import TypeGuard

import msgspec

from robomem.app.transfer.export_format import EXPORTED_JOB_KINDS, Extras
from robomem.memory import job_kinds
from robomem.privacy.erasure import forgetting
from robomem.privacy.erasure.word_sense import WordSense
from robomem.records.base import Record
from robomem.records.episodes import Episode, Evidence
from robomem.records.erasures import FORGOTTEN_PLACEHOLDER, Erasure
from robomem.records.observations import Observation
from robomem.records.summaries import Summary
from robomem.store.search.index_text import SEARCHABLE_TYPES
from robomem.store.store import Store
from robomem.store.summarised import folded_ids

log = logging.getLogger(__name__)


def _is_bare_episode(record: Record) -> TypeGuard[Episode]:
    """Return whether this is an episode that only lists observations, with no text or image."""
    return (
        isinstance(record, Episode)
        and bool(record.observation_ids)
        and not (record.description or record.keyframe_ids)
    )


def _restores_a_name(record: Record, stored: Record) -> bool:
    """Return whether `record` still holds a name that an erasure has scrubbed from `stored`."""
    ours, theirs = (
        msgspec.json.encode(each).count(FORGOTTEN_PLACEHOLDER.encode()) for each in (stored, record)
    )
    return ours > theirs


def _drop_detail(store: Store, summary: Summary) -> None:
    """Delete the observations that a summary replaces, which an earlier import may have added."""
    stored = store.get_many(summary.folded_ids)
    if detail := [record.id for record in stored if record.origin == summary.origin]:
        store.delete(*detail)
        for episode in store.select(Episode, since=summary.time, until=summary.end):
            if _is_bare_episode(episode) and not store.get_many(episode.observation_ids):
                store.delete(episode.id)


def import_records(
    store: Store, items: Iterable[tuple[Record, Extras]], sense: WordSense | None = None
) -> int:
    """Store imported records, and return how many changed. The robot's own are not overwritten."""
    changed = conflicts = 0

    @lru_cache(maxsize=8)
    def evicted_on(day: date) -> set[str]:
        start = datetime.combine(day, time.min, timezone.utc)
        return folded_ids(store, start, datetime.combine(day, time.max, timezone.utc))

    def without_evicted(record: Record) -> Record | None:
        """Return the record without the parts that were evicted, or None if none remain."""
        if not isinstance(record, Observation | Episode):
            return record
        first, last = (when.astimezone(timezone.utc).date() for when in (record.time, record.end))
        if record.id in evicted_on(first):
            return None
        if not isinstance(record, Episode):
            return record
        ids = record.observation_ids
        left = tuple(i for i in ids if i not in evicted_on(first) and i not in evicted_on(last))
        if left != ids and _is_bare_episode(record):
            return None
        return msgspec.structs.replace(record, observation_ids=left)

    with store.transaction():
        for given, extras in items:
            stored = store.get(given.id)
            record = without_evicted(given) if stored is None else given
            if isinstance(record, Erasure) and stored is None:
                forgetting.apply(store, record, sense)
                changed += 1
                continue
            if record is None or store.is_barred(record):
                continue
            if isinstance(record, Evidence) and extras.data and store.files.read(record) is None:
                store.files.write(record, extras.data)
            if stored is not None and (stored.origin == store.robot or stored.type != record.type):
                conflicts += stored != record
                continue
            if (stored is not None and _restores_a_name(record, stored)) or not store.put(record):
                continue
            changed += 1
            if isinstance(record, Summary):
                evicted_on.cache_clear()
                _drop_detail(store, record)
            if extras.image_vector is not None:
                store.vectors.set(record.id, extras.image_vector)
            if isinstance(record, SEARCHABLE_TYPES):
                store.jobs.add(job_kinds.TEXT_INDEX, record.id)
            for kind in set(extras.jobs) & set(EXPORTED_JOB_KINDS):
                store.jobs.add(kind, record.id)
    if conflicts:
        log.warning(
            "%d records differ from this robot's own and were left as they are; "
            "give each memory its own `robot` setting to exchange changes",
            conflicts,
        )
    return changed
