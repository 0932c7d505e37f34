"""Saves records and adds them to the full-text and vector search indexes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from robomem.language.summary_text import words_of
from robomem.records.base import Record
from robomem.records.embedding import Embedding
from robomem.records.observations import Utterance
from robomem.records.perception_models import TextEmbedder
from robomem.records.summaries import Summary
from robomem.store.entity_index import EntityIndex
from robomem.store.search.index_text import index_text
from robomem.store.store import Store

#: Sightings and small talk repeat the same texts, so this many embeddings are kept, at 1 kB each.
_CACHED_TEXTS = 4096


def _text_to_embed(record: Record, entity_index: EntityIndex, text: str | None) -> str | None:
    """Return the text to embed for a record, or None if it needs no embedding.

    For a summary, this is only the text whose original records were deleted. The rest is left out
    to save space, since an embedding is larger than a summary record.
    """
    if isinstance(record, Summary):
        return entity_index.render(words_of(record, only_dropped=True), record.end)
    if isinstance(record, Utterance) and record.original:
        # The text model reads English. Keywords still find the speaker's own words.
        return index_text(replace(record, original=None), entity_index)
    return text


class Indexer:
    """Writes searchable records and their index entries. The text model is loaded on first use."""

    def __init__(self, store: Store, embedder: Callable[[], TextEmbedder]):
        self._store = store
        self._embedder = embedder
        self._cache: OrderedDict[str, Embedding] = OrderedDict()
        self._cache_lock = threading.Lock()

    def _embed(self, texts: Iterable[str]) -> dict[str, Embedding]:
        """Return each text's embedding. The new ones take one call, which is four times as fast."""
        wanted, cache = dict.fromkeys(texts), self._cache
        with self._cache_lock:
            found = {text: cache[text] for text in wanted if text in cache}
        if new := [text for text in wanted if text not in found]:
            found.update(zip(new, self._embedder().embed_texts(new), strict=True))
        with self._cache_lock:
            for text, embedding in found.items():
                cache[text] = embedding
                cache.move_to_end(text)
            while len(cache) > _CACHED_TEXTS:
                cache.popitem(last=False)
        return found

    def prepare(self, records: Sequence[Record] = ()) -> None:
        """Load the model and embed the records, so that `save` locks the store only briefly."""
        self._embedder()
        entity_index = self._store.entity_index
        texts = (_text_to_embed(r, entity_index, index_text(r, entity_index)) for r in records)
        self._embed(filter(None, texts))

    def save(self, *records: Record) -> int:
        """Store and index records, and return how many were new or changed."""
        with self._store.transaction():
            changed = [record for record in records if self._store.put(record)]
            self.index(*changed)
        return len(changed)

    def index(self, *records: Record) -> None:
        """Index records that are already stored."""
        with self._store.transaction():
            entity_index = self._store.entity_index
            texts = {r.id: text for r in records if (text := index_text(r, entity_index))}
            to_embed = {
                r.id: text
                for r in records
                if (text := _text_to_embed(r, entity_index, texts.get(r.id)))
            }
            self._store.words.set_many(texts)
            embeddings = self._embed(to_embed.values())
            self._store.vectors.set_many({i: embeddings[text] for i, text in to_embed.items()})
