"""The vector index: stores each record's embeddings, and finds the nearest to a query."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from robomem.records.embedding import Embedding
from robomem.store.database import Database
from robomem.store.outbox import Outbox
from robomem.store.scope import Scope
from robomem.store.search.ann import AnnSearch
from robomem.store.search.blocks import Blocks
from robomem.store.search.index_cache import (
    RECORD_COLUMNS,
    RECORD_FIELDS,
    IndexCache,
    entries_of,
)
from robomem.store.search.mentions import Mentions
from robomem.store.search.quantization import code_fields, encode, matrix
from robomem.store.search.record_keys import keys_of, mark_changed, with_ids

#: The centre (mean vector) is computed from a sample of at most `_CENTRE_SAMPLE` vectors. It is
#: recomputed each time the index grows fourfold, until it has been computed for an index of at
#: least `_STABLE_CENTRE_COUNT` vectors.
_CENTRE_SAMPLE, _STABLE_CENTRE_COUNT = 4096, 50_000


class _VectorLayout:
    def __init__(self, database: Database, model: str, dimensions: int):
        self._database = database
        self._model = model
        stored = database.value("SELECT centre FROM centres WHERE model = ?", [model])
        self.centre = np.frombuffer(stored, "<f4") if stored else np.zeros(dimensions, np.float32)
        self.dtype = np.dtype([*RECORD_FIELDS, ("serial", "<i8"), *code_fields(dimensions)])

    def entries(self, condition: str, parameters: Sequence[Any]) -> np.ndarray:
        rows = self._database.rows(
            f"SELECT {RECORD_COLUMNS}, serial, data FROM records CROSS JOIN vectors USING (key)"
            f" WHERE model = ? AND {condition} ORDER BY key",
            [self._model, *parameters],
        )
        entries = entries_of(rows, self.dtype)
        if rows:
            entries["serial"] = [row[-2] for row in rows]
            encode([row[-1] for row in rows], self.centre, entries)
        return entries


def _count(database: Database, model: str) -> int:
    return database.value("SELECT count(*) FROM vectors WHERE model = ?", [model])


def _centre(database: Database, model: str) -> np.ndarray:
    """Return the mean of a sample of distinct vectors, so that a repeated one cannot dominate."""
    rows = database.rows(
        "SELECT DISTINCT data FROM vectors WHERE serial IN (SELECT serial FROM"
        " (SELECT serial, row_number() OVER () AS place FROM vectors WHERE model = ?)"
        " WHERE (place - 1) % ? = 0)",
        (model, 1 + _count(database, model) // _CENTRE_SAMPLE),
    )
    return matrix([data for (data,) in rows]).mean(axis=0).astype("<f4")


class VectorIndex:
    """Stores at most one vector for each record and model."""

    def __init__(self, database: Database, mentions: Mentions):
        self._database = database
        self._mentions = mentions
        self._caches: dict[str, IndexCache] = {}

    def set(self, record_id: str, embedding: Embedding) -> None:
        """Give a stored record its vector, and mark it for Neo4j again."""
        self.set_many({record_id: embedding})

    def set_many(self, embeddings: Mapping[str, Embedding]) -> None:
        database = self._database
        with database.transaction():
            if not (keys := keys_of(database, embeddings)):
                return
            ids = sorted(keys, key=keys.__getitem__)
            versions = mark_changed(database, [keys[i] for i in ids])
            database.each(
                "INSERT OR REPLACE INTO vectors (key, model, data) VALUES (?, ?, ?)",
                ((keys[i], embeddings[i].model, embeddings[i].data) for i in ids),
            )
            Outbox(database).mark(versions.items())

    def get(self, record_ids: Collection[str], model: str) -> dict[str, Embedding]:
        rows = self._database.rows(
            "SELECT id, data FROM records CROSS JOIN vectors USING (key)"
            " WHERE id IN (SELECT value FROM json_each(?)) AND model = ?",
            (json.dumps(list(record_ids)), model),
        )
        return {record_id: Embedding(model, data) for record_id, data in rows}

    def drop_model(self, model: str) -> None:
        with self._database.transaction():
            self._database.rows("DELETE FROM vectors WHERE model = ?", [model])
            self._database.rows("DELETE FROM centres WHERE model = ?", [model])
            Blocks(self._database, _name(model)).clear()

    def near(self, query: Embedding, effort: int = 1) -> AnnSearch:
        with self._database.lock:
            cache = self._cache_for(query.model, len(query.values))
            cache.refresh()
            return AnnSearch(self._database, cache, query, effort)

    def search(
        self, query: Embedding, scope: Scope, k: int, effort: int = 1
    ) -> list[tuple[str, float]]:
        """Return (id, cosine) for the `k` nearest records in scope, using the query's model."""
        return with_ids(self._database, self.near(query, effort).best(scope, k))

    def pack_blocks(self, max_blocks: int) -> int:
        """Update outdated centres and write missing cache blocks. Return the number of blocks."""
        database, packed = self._database, 0
        for model, dimensions in self._models():
            cache = self._cache_for(model, dimensions)
            basis = database.value("SELECT basis FROM centres WHERE model = ?", [model]) or 0
            if basis < _STABLE_CENTRE_COUNT and (count := _count(database, model)) >= 4 * basis:
                database.rows(
                    "INSERT OR REPLACE INTO centres VALUES (?, ?, ?)",
                    (model, count, _centre(database, model).tobytes()),
                )
                cache.blocks.clear()
            packed += cache.pack_blocks(max_blocks)
        return packed

    def drop_small_sample_centres(self) -> None:
        """Delete centres computed from few vectors, since they could reveal an erased vector."""
        sql = "DELETE FROM centres WHERE basis < ? RETURNING model"
        for (model,) in self._database.rows(sql, [_STABLE_CENTRE_COUNT]):
            Blocks(self._database, _name(model)).clear()

    def _models(self) -> Iterator[tuple[str, int]]:
        """Yield each model that has stored vectors, with its number of dimensions."""
        sql = "SELECT model, length(data) / 2 FROM vectors WHERE model > ? ORDER BY model LIMIT 1"
        model = ""
        while rows := self._database.rows(sql, [model]):
            model, dimensions = rows[0]
            yield model, dimensions

    def _cache_for(self, model: str, dimensions: int) -> IndexCache:
        if model not in self._caches:
            layout = partial(_VectorLayout, self._database, model, dimensions)
            self._caches[model] = IndexCache(self._database, _name(model), layout, self._mentions)
        return self._caches[model]


def _name(model: str) -> str:
    return f"vectors.{model}"
