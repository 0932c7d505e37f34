"""The keyword index. FTS5 says which records hold a word, and BM25 is worked out on arrays.

FTS5's own ranking visits every match, which takes over a second for a common word in a million.
"""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from robomem.store.database import Database
from robomem.store.scope import Scope
from robomem.store.search.columns import Columns
from robomem.store.search.index_cache import (
    RECORD_COLUMNS,
    RECORD_FIELDS,
    IndexCache,
    entries_of,
)
from robomem.store.search.key_lists import KeyListCache, key_array
from robomem.store.search.marking import keys_of, mark_changed, with_ids
from robomem.store.search.mentions import Mentions

_MOST_TERMS = 64
_K1, _B = 1.2, 0.75
#: A word that most records hold still counts for a little.
_LEAST_WEIGHT = 1e-6
#: The keys of words that are at least this common are kept, up to so many in all.
_COMMON, _MOST_KEPT_KEYS = 1000, 8_000_000


class _Layout:
    dtype = np.dtype([*RECORD_FIELDS, ("length", "<f4"), ("version", "<i8")])

    def __init__(self, database: Database):
        self._database = database

    def entries(self, condition: str, parameters: Sequence[Any]) -> np.ndarray:
        rows = self._database.rows(
            f"SELECT {RECORD_COLUMNS}, length, texts.version FROM texts"
            f" CROSS JOIN records USING (key) WHERE {condition} ORDER BY key",
            parameters,
        )
        entries = entries_of(rows, self.dtype)
        entries["length"] = [row[-2] for row in rows]
        entries["version"] = [row[-1] for row in rows]
        return entries


class _Holders(NamedTuple):
    #: Sorted.
    keys: np.ndarray
    sequence: int
    drops: int


class _Postings:
    """Which records hold a word. It remembers the common words, and reads only what is new."""

    def __init__(self, database: Database, catalog: IndexCache):
        self._database = database
        self._catalog = catalog
        self._kept: KeyListCache[_Holders] = KeyListCache(_MOST_KEPT_KEYS)
        self._kept_for: Columns | None = None

    def keys(self, word: str) -> np.ndarray:
        columns, sequence = self._catalog.columns, self._catalog.sequence
        if self._kept_for is not columns:
            self._kept, self._kept_for = KeyListCache(_MOST_KEPT_KEYS), columns
        if (kept := self._kept.pop(word)) is None:
            keys = self._read(word, 0)
        elif kept.sequence != sequence and (is_new := columns["version"] > kept.sequence).any():
            first = int(columns["key"][is_new.argmax()])
            keys = np.concatenate((kept.keys[kept.keys < first], self._read(word, first)))
        else:
            keys = kept.keys
        if kept is not None and kept.drops != columns.drops:
            keys = keys[columns.rows(keys) >= 0]
        if len(keys) >= _COMMON:
            self._kept.put(word, _Holders(keys, sequence, columns.drops))
        return keys

    def _read(self, word: str, first: int) -> np.ndarray:
        # Quoting keeps FTS5's operators out of the user's reach.
        return key_array(
            self._database,
            "SELECT rowid AS key FROM words WHERE words MATCH ? AND rowid >= ?",
            (f'"{word}"', first),
        )


class KeywordMatches:
    """The BM25 scores of some words. A word counts once in a record, as records are short."""

    def __init__(self, database: Database, catalog: IndexCache, holders: list[np.ndarray]):
        self._lock = database.lock
        self._catalog = catalog
        self._holders = holders
        self._weights = [_rarity(len(keys), len(catalog.columns)) for keys in holders]
        self._as_of: object = None

    def best(self, scope: Scope, k: int) -> dict[int, float]:
        """The keys and scores of the best records in scope that hold any of the words."""
        catalog = self._catalog
        with self._lock:
            # Another thread may have moved the rows since the last call.
            if self._as_of != (as_of := (catalog.columns, catalog.sequence)):
                self._as_of, self._scores = as_of, self._score_all()
            inside = catalog.within(scope)
            # The best of a sample set a bar that rules out most of the rest in one pass.
            sample = inside.sample(scores := inside.of(self._scores))
            bar = max(sample[-k] if len(sample) >= k else 0, np.finfo(np.float32).tiny)
            rows = inside.rows(scores >= bar)
            return catalog.best(rows, self._scores.take(rows), k)

    def _score_all(self) -> np.ndarray:
        columns = self._catalog.columns
        sums = np.zeros(len(columns) + 1, np.float32)  # the last takes what is not indexed
        for keys, weight in zip(self._holders, self._weights, strict=True):
            np.add.at(sums, columns.rows(keys), np.float32(weight))
        return np.divide(sums[:-1], self._dilutions(), out=sums[:-1])

    def by_word(self, keys: Sequence[int]) -> np.ndarray:
        """Shape (records, words): what each word adds to each record's score."""
        wanted = np.array(keys, np.int64)
        scores = np.zeros((len(wanted), len(self._holders)), np.float32)
        with self._lock:
            rows = self._catalog.columns.rows(wanted)
            dilutions = self._dilutions().take(rows[rows >= 0])
        for column, holders in enumerate(self._holders):
            if len(holders):
                scores[:, column] = (
                    holders.take(holders.searchsorted(wanted), mode="clip") == wanted
                )
        scores[rows < 0] = 0
        scores[rows >= 0] *= np.array(self._weights, np.float32) / dilutions[:, None]
        return scores

    def _dilutions(self) -> np.ndarray:
        return self._catalog.kept(_dilutions, self._catalog.columns)


def _dilutions(columns: Columns) -> np.ndarray:
    """By how much each record's length lowers its scores."""
    mean_length = float(np.einsum("i->", columns["length"])) / (len(columns) or 1)
    dilutions = columns["length"] * np.float32(_K1 * _B / (_K1 + 1) / (mean_length or 1.0))
    dilutions += np.float32((1 + _K1 * (1 - _B)) / (_K1 + 1))
    return dilutions


def _rarity(holders: int, records: int) -> float:
    return max(math.log((max(records - holders, 0) + 0.5) / (holders + 0.5)), _LEAST_WEIGHT)


class KeywordIndex:
    def __init__(self, database: Database, mentions: Mentions):
        self._database = database
        self._catalog = IndexCache(database, "words", lambda: _Layout(database), mentions)
        self._postings = _Postings(database, self._catalog)

    def set(self, record_id: str, text: str) -> None:
        """Make a stored record findable by these words, in place of any earlier ones."""
        self.set_many({record_id: text})

    def set_many(self, texts: Mapping[str, str]) -> None:
        database = self._database
        with database.transaction():
            keyed = {key: texts[i] for i, key in keys_of(database, texts).items()}
            held = dict(
                database.rows(
                    "SELECT key, digest FROM texts WHERE key IN (SELECT value FROM json_each(?))",
                    [json.dumps(list(keyed))],
                )
            )
            digests = {key: _digest(text) for key, text in keyed.items()}
            # FTS5 starts a new segment whenever a key is lower than the one before.
            if not (keys := sorted(key for key in keyed if held.get(key) != digests[key])):
                return
            versions = mark_changed(database, keys)
            database.each(
                "INSERT OR REPLACE INTO texts VALUES (?, ?, ?, ?)",
                ((k, len(database.words_in(keyed[k])), digests[k], versions[k]) for k in keys),
            )
            database.each(
                "INSERT OR REPLACE INTO words (rowid, text) VALUES (?, ?)",
                ((key, keyed[key]) for key in keys),
            )

    def matching(self, text: str) -> KeywordMatches:
        """For the words of a text, stemmed."""
        words = list(dict.fromkeys(self._database.words_in(text)))[:_MOST_TERMS]
        with self._database.lock:
            self._catalog.refresh()
            return KeywordMatches(
                self._database, self._catalog, list(map(self._postings.keys, words))
            )

    def search(self, text: str, scope: Scope, k: int) -> list[tuple[str, float]]:
        """(id, BM25 score) of the best records that hold any of the words."""
        return with_ids(self._database, self.matching(text).best(scope, k))

    def seal(self, most: int) -> int:
        return self._catalog.seal(most)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
