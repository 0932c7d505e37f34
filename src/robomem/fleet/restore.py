"""Stores a robot's own records as they are read back from Neo4j."""

from collections import defaultdict
from collections.abc import Sequence

from robomem.memory import job_kinds
from robomem.privacy.erasure import forgetting
from robomem.records.embedding import Embedding
from robomem.records.erasures import Erasure
from robomem.records.facts import Fact
from robomem.records.observations import Note, Utterance
from robomem.records.sharing import RestoredRecord
from robomem.store.search.index_text import SEARCHABLE_TYPES, index_text
from robomem.store.store import Store


def store_restored(store: Store, copies: Sequence[RestoredRecord]) -> list[str]:
    """Store the records that are missing, and return the ids of those that this robot made."""
    kept, texts = [], {}
    by_model: dict[str, dict[str, Embedding]] = defaultdict(dict)
    with store.transaction():
        held = {record.id for record in store.get_many(copy.record.id for copy in copies)}
        for record, vectors in copies:
            if record.id in held:
                continue
            if isinstance(record, Erasure):
                forgetting.apply(store, record)
            elif not store.put(record):
                continue
            if record.origin != store.robot:
                store.outbox.unmark([record.id])
                continue
            kept.append(record.id)
            for vector in vectors:
                by_model[vector.model][record.id] = vector
            if isinstance(record, SEARCHABLE_TYPES):
                if text := index_text(record, store.entity_index):
                    texts[record.id] = text
                if store.meta("model.text") not in {vector.model for vector in vectors}:
                    store.jobs.add(job_kinds.TEXT_INDEX, record.id)
        store.words.set_many(texts)
        for embeddings in by_model.values():
            store.vectors.set_many(embeddings)
    return kept


def queue_fact_extraction(store: Store) -> None:
    """Queue fact extraction for all text since the last fact, as the job queue was lost too."""
    own = (fact.time for fact in store.scan(Fact) if fact.origin == store.robot)
    with store.transaction():
        for record in store.select(Utterance, Note, since=max(own, default=None)):
            store.jobs.add(job_kinds.FACTS, record.id)
