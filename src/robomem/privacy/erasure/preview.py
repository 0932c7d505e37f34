"""Describes a planned erasure to the user."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from robomem.privacy.erasure.cascade import Cascade
from robomem.privacy.erasure.unlinked_duplicates import (
    namesakes_and_near_misses,
    unlinked_faces_and_voices,
)
from robomem.records.base import Record
from robomem.records.entities import Entity, Name
from robomem.records.episodes import Recording
from robomem.records.facts import Fact
from robomem.records.ids import make_id
from robomem.records.observations import Note, Sighting, Utterance
from robomem.records.outcomes import Trace
from robomem.records.reports import AffectedRecord, ErasureSummary, ForgetSummary, SpanSummary
from robomem.store.search.index_text import index_text
from robomem.store.store import Store


def entity_summary(
    store: Store, entity_id: str, cascade: Cascade, updated: dict[str, Record]
) -> ForgetSummary:
    """Describe the erasure of an entity. Call this before erasing, while names can be looked up."""
    entity_index, gone, names = store.entity_index, cascade.gone, cascade.names
    entity = entity_index.ref(entity_id)
    maybe_them = unlinked_faces_and_voices(store, cascade.deleted.values(), gone)
    maybe_them += namesakes_and_near_misses(store, cascade.deleted.values(), gone)
    maybe_them += sorted({alias.entity_id for alias in names.aliases} - gone)
    doubts = {doubt.record.id: doubt for doubt in names.doubts if doubt.record.id not in gone}
    in_doubt = (
        _described(store, record, text=text, reason=why) for record, text, why in doubts.values()
    )
    entity_ids = sorted(i for i, record in cascade.deleted.items() if isinstance(record, Entity))
    return ForgetSummary(
        entity=entity,
        # The id ignores the person's own new sightings and words, so that a preview stays valid
        # while the robot records.
        plan_id=make_id("plan", entity_ids, sorted(names.naming)),
        maybe_them=tuple(map(entity_index.ref, dict.fromkeys(maybe_them))),
        in_doubt=_oldest_first(in_doubt),
        **_effects(store, cascade, updated, apart_from=entity.id),
    )


def span_summary(
    store: Store,
    since: datetime | None,
    until: datetime,
    cascade: Cascade,
    updated: dict[str, Record],
) -> SpanSummary:
    return SpanSummary(since=since, until=until, **_effects(store, cascade, updated))


def sentence_summary(store: Store, cascade: Cascade, updated: dict[str, Record]) -> ErasureSummary:
    return ErasureSummary(**_effects(store, cascade, updated))


def _effects(
    store: Store, cascade: Cascade, updated: dict[str, Record], apart_from: str | None = None
) -> dict[str, Any]:
    entity_index, deleted = store.entity_index, cascade.deleted.values()
    entities = {
        entity_index.canonical(record.id) for record in deleted if isinstance(record, Entity)
    }
    others = entities - {apart_from} if apart_from else entities
    about_others = (
        record
        for record in deleted
        if isinstance(record, Fact) and record.subject_id not in cascade.gone
    )
    scrubbed = [i for i in cascade.amended if not _only_loses_a_link(store, updated[i])]
    return {
        "erased": dict(sorted(Counter(record.type for record in deleted).items())),
        "erased_records": _oldest_first(_described(store, record) for record in deleted),
        "erased_entities": tuple(map(entity_index.ref, sorted(others))),
        "facts_about_others": _oldest_first(_described(store, fact) for fact in about_others),
        "scrubbed": _oldest_first(_described(store, updated[i]) for i in scrubbed),
        "unlinked_ids": tuple(sorted(updated.keys() - set(scrubbed))),
    }


def _only_loses_a_link(store: Store, updated: Record) -> bool:
    """Return whether a fact only loses a mistaken link, as from "in May" to a person called May."""
    before = store.get(updated.id, Fact)
    if before is None or not isinstance(updated, Fact) or before.sources != updated.sources:
        return False
    return _text_of(store, before) == _text_of(store, updated)


def _described(
    store: Store, record: Record, text: str | None = None, reason: str | None = None
) -> AffectedRecord:
    entity_index, speaker_id = store.entity_index, getattr(record, "speaker_id", None)
    return AffectedRecord(
        id=record.id,
        type=record.type,
        time=record.time,
        text=text or _text_of(store, record),
        speaker=entity_index.display(speaker_id) if speaker_id else None,
        reason=reason,
    )


def _text_of(store: Store, record: Record) -> str | None:
    if isinstance(record, Utterance):
        return record.spoken
    if isinstance(record, Note):
        return record.text
    if isinstance(record, Name | Recording):
        return record.name
    if isinstance(record, Fact):
        return store.entity_index.render(record.text)
    if isinstance(record, Trace):
        return record.question
    if isinstance(record, Sighting) and not record.on:
        return None
    return index_text(record, store.entity_index)


def _oldest_first(records: Iterable[AffectedRecord]) -> tuple[AffectedRecord, ...]:
    return tuple(sorted(records, key=lambda record: (record.time, record.id)))
