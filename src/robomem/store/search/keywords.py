"""The keyword index. FTS5 finds the records that contain a word, and NumPy computes BM25.

FTS5's own ranking visits every match, which takes over a second for a common word in a million
records.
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
from robomem.store.search.mentions import Mentions
from robomem.store.search.record_keys import (
    KeyListCache,
    key_array,
    keys_of,
    mark_changed,
    with_ids,
)

_MAX_TERMS = 64
_K1, _B = 1.2, 0.75
#: The floor on inverse document frequency, so that a very common word still counts a little.
_MIN_IDF = 1e-6
#: A posting list is cached if it has at least `_MIN_CACHED_LENGTH` keys. The cache holds at most
#: `_MAX_CACHED_KEYS` keys in all.
_MIN_CACHED_LENGTH, _MAX_CACHED_KEYS = 1000, 8_000_000


class _KeywordLayout:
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


class _PostingList(NamedTuple):
    #: The keys of the records that contain the word, sorted.
    keys: np.ndarray
    sequence: int
    drops: int


class _Postings:
    """Reads each word's posting list, and caches those of common words."""

    def __init__(self, database: Database, cache: IndexCache):
        self._database = database
        self._cache = cache
        self._lists: KeyListCache[_PostingList] = KeyListCache(_MAX_CACHED_KEYS)
        self._lists_for: Columns | None = None

    def keys(self, word: str) -> np.ndarray:
        columns, sequence = self._cache.columns, self._cache.sequence
        if self._lists_for is not columns:
            self._lists, self._lists_for = KeyListCache(_MAX_CACHED_KEYS), columns
        if (cached := self._lists.pop(word)) is None:
            keys = self._read(word, 0)
        elif cached.sequence != sequence and (is_new := columns["version"] > cached.sequence).any():
            first = int(columns["key"][is_new.argmax()])
            keys = np.concatenate((cached.keys[cached.keys < first], self._read(word, first)))
        else:
            keys = cached.keys
        if cached is not None and cached.drops != columns.drops:
            keys = keys[columns.rows(keys) >= 0]
        if len(keys) >= _MIN_CACHED_LENGTH:
            self._lists.put(word, _PostingList(keys, sequence, columns.drops))
        return keys

    def _read(self, word: str, first: int) -> np.ndarray:
        # The quotes stop FTS5 from reading a user's word as a query operator.
        return key_array(
            self._database,
            "SELECT rowid AS key FROM words WHERE words MATCH ? AND rowid >= ?",
            (f'"{word}"', first),
        )


class KeywordMatches:
    """The BM25 scores for one query. A word counts once per record, as records are short."""

    def __init__(
        self,
        database: Database,
        cache: IndexCache,
        postings: dict[str, np.ndarray],
        base: "KeywordMatches | None" = None,
    ):
        """The scores of `base`, a query with other words, are added to those of `postings`."""
        self._lock = database.lock
        self._cache = cache
        self._base = base
        self.words = list(postings)
        self._posting_lists = list(postings.values())
        self._weights = [_idf(len(keys), len(cache.columns)) for keys in self._posting_lists]
        self._as_of: object = None

    def best(self, scope: Scope, k: int) -> dict[int, float]:
        """Return the keys and scores of the top `k` records in scope with any query word."""
        cache = self._cache
        with self._lock:
            every_score, inside = self._current_scores(), cache.within(scope)
            # The k-th best score of a sample is a cut-off that rules out most rows in one pass.
            sample = inside.sample(scores := inside.of(every_score))
            cutoff = max(sample[-k] if len(sample) >= k else 0, np.finfo(np.float32).tiny)
            rows = inside.rows(scores >= cutoff)
            return cache.best(rows, every_score.take(rows), k)

    def _current_scores(self) -> np.ndarray:
        # Score again if another thread has updated the index since the last call.
        if self._as_of != (as_of := (self._cache.columns, self._cache.sequence)):
            scores = self._added_to(self._base) if self._base else self._score_all()
            self._as_of, self._scores = as_of, scores
        return self._scores

    def _added_to(self, base: "KeywordMatches") -> np.ndarray:
        scores = base._current_scores().copy()
        for keys, weight in zip(self._posting_lists, self._weights, strict=True):
            rows = self._cache.columns.rows(keys)
            rows = rows[rows >= 0]
            scores[rows] += np.float32(weight) / self._length_norms().take(rows)
        return scores

    def _score_all(self) -> np.ndarray:
        columns = self._cache.columns
        # The extra item absorbs row -1, which means a record that is not indexed.
        sums = np.zeros(len(columns) + 1, np.float32)
        for keys, weight in zip(self._posting_lists, self._weights, strict=True):
            np.add.at(sums, columns.rows(keys), np.float32(weight))
        return np.divide(sums[:-1], self._length_norms(), out=sums[:-1])

    def by_word(self, keys: Sequence[int]) -> np.ndarray:
        """Return each query word's part of each record's score, with shape (records, words)."""
        wanted = np.array(keys, np.int64)
        scores = np.zeros((len(wanted), len(self._posting_lists)), np.float32)
        with self._lock:
            rows = self._cache.columns.rows(wanted)
            norms = self._length_norms().take(rows[rows >= 0])
        for column, matches in enumerate(self._posting_lists):
            if len(matches):
                scores[:, column] = (
                    matches.take(matches.searchsorted(wanted), mode="clip") == wanted
                )
        scores[rows < 0] = 0
        scores[rows >= 0] *= np.array(self._weights, np.float32) / norms[:, None]
        return scores

    def _length_norms(self) -> np.ndarray:
        return self._cache.memoised(_length_norms, self._cache.columns)


def _length_norms(columns: Columns) -> np.ndarray:
    """Return BM25's length normalisation for each record, by which its scores are divided."""
    mean_length = float(np.einsum("i->", columns["length"])) / (len(columns) or 1)
    norms = columns["length"] * np.float32(_K1 * _B / (_K1 + 1) / (mean_length or 1.0))
    norms += np.float32((1 + _K1 * (1 - _B)) / (_K1 + 1))
    return norms


def _idf(matches: int, records: int) -> float:
    return max(math.log((max(records - matches, 0) + 0.5) / (matches + 0.5)), _MIN_IDF)


class KeywordIndex:
    def __init__(self, database: Database, mentions: Mentions):
        self._database = database
        self._cache = IndexCache(database, "words", lambda: _KeywordLayout(database), mentions)
        self._postings = _Postings(database, self._cache)

    def set(self, record_id: str, text: str) -> None:
        """Index a stored record under this text, replacing any earlier text."""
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
            # Write in key order, because FTS5 starts a new segment whenever a key is lower than the
            # last.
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

    def matching(self, text: str, base: KeywordMatches | None = None) -> KeywordMatches:
        """Return the matches for the stemmed words of a query.

        With `base`, its words count too towards the `best`, and are not looked up or scored again.
        """
        words = list(dict.fromkeys(self._database.words_in(text)))[:_MAX_TERMS]
        with self._database.lock:
            self._cache.refresh()
            postings = {w: self._postings.keys(w) for w in words if not (base and w in base.words)}
            return KeywordMatches(self._database, self._cache, postings, base)

    def search(self, text: str, scope: Scope, k: int) -> list[tuple[str, float]]:
        """Return (id, BM25 score) for the top `k` records that contain any word of the text."""
        return with_ids(self._database, self.matching(text).best(scope, k))

    def with_all_words(self, text: str) -> list[tuple[str, str]]:
        """Return the type and id of every record that has all the words, newest first."""
        if not (words := self._database.words_in(text)[:_MAX_TERMS]):
            return []
        return self._database.rows(
            "SELECT type, id FROM words CROSS JOIN records ON records.key = words.rowid"
            " WHERE words MATCH ? ORDER BY time_us DESC, key DESC",
            [" ".join(f'"{word}"' for word in words)],
        )

    def pack_blocks(self, max_blocks: int) -> int:
        return self._cache.pack_blocks(max_blocks)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
