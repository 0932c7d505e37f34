"""Approximate nearest-neighbour search for one query vector.

A Hamming search over 1-bit codes in RAM picks a pool of candidates. Their 2-bit codes give
estimated cosines, and the best are then scored exactly from the float16 vectors on disk.
"""

import json
from collections.abc import Iterable
from typing import Protocol, cast

import numpy as np

from robomem.records.embedding import Embedding
from robomem.store.database import Database
from robomem.store.scope import Scope
from robomem.store.search.index_cache import IndexCache
from robomem.store.search.quantization import CodedQuery, matrix
from robomem.store.search.selection import SAMPLE_STEP, Selection

#: In an index of up to this many vectors, all that are in scope are scored exactly.
EXACT_LIMIT = 1000
#: In a larger index, vectors are scored exactly if their estimate is within this many standard
#: errors of the cut-off.
_MAX_STANDARD_ERRORS = 3.0
#: At most this many vectors beyond those requested are scored exactly.
_EXTRA_CANDIDATES = 80
#: The Hamming search picks about this many candidates.
_POOL_SIZE = 8000
#: Estimates are noisy, so the cut-off is the estimate at this rank even if fewer hits are wanted.
_MIN_CUTOFF_RANK = 10


class _Centred(Protocol):
    centre: np.ndarray


class AnnSearch:
    def __init__(self, database: Database, cache: IndexCache, query: Embedding, effort: int = 1):
        """`effort` multiplies the number of candidates at each stage."""
        self._effort = effort
        self._database = database
        self._cache = cache
        self._model, self._values = query.model, query.values
        self._cosines: dict[int, float] = {}
        self._as_of: object = None

    def cosines(self, keys: Iterable[int]) -> dict[int, float]:
        """Return the query's exact cosine with each of these records that has a vector."""
        known, keys = self._cosines, list(keys)
        if unknown := [key for key in keys if key not in known]:
            with self._database.lock:
                held = self._cache.columns.rows(np.array(unknown))
                serials = self._cache.columns["serial"][held[held >= 0]]
                # Looking up by serial (the rowid) saves reading an index page for each vector.
                rows = self._database.rows(
                    "SELECT vectors.key, data FROM json_each(?) CROSS JOIN vectors"
                    " ON serial = value WHERE +model = ?",
                    (json.dumps(serials.tolist()), self._model),
                )
            if rows:
                # BLAS rounds differently from row to row, so it would give equal vectors unequal
                # scores.
                scores = np.einsum("ij,j->i", matrix([data for _, data in rows]), self._values)
                known.update(zip((key for key, _ in rows), scores.tolist(), strict=True))
        return {key: known[key] for key in keys if key in known}

    def best(self, scope: Scope, k: int, effort: float = 1) -> dict[int, float]:
        """Return the keys and cosines of the `k` nearest records in scope.

        `effort` multiplies the number of candidates again, for this call alone.
        """
        cache, effort = self._cache, effort * self._effort
        extra, pool_size = round(effort * _EXTRA_CANDIDATES), round(effort * _POOL_SIZE)
        with self._database.lock:
            self._refresh()
            # Many sightings share the same vector, so each distinct vector is scored only once.
            rows, is_first = self._pool(cache.within(scope), k + extra, pool_size)
            distinct, numbers = rows[is_first], is_first.cumsum() - 1
            scores = np.full(len(distinct), np.nan)

            def score(chosen: np.ndarray) -> None:
                keys = cache.columns["key"][distinct[chosen]].tolist()
                cosines = self.cosines(keys)
                scores[chosen] = [cosines.get(key, np.nan) for key in keys]

            if len(rows) > (rank := max(k, _MIN_CUTOFF_RANK)) and len(cache.columns) > EXACT_LIMIT:
                score(self._shortlist(distinct, numbers, rank, extra))
            else:
                score(np.arange(len(distinct)))
            scores = scores.take(numbers)
            scored = np.flatnonzero(~np.isnan(scores))
            found = cache.best(rows[scored], scores[scored], k)
        self._cosines.update(found)
        return found

    def _shortlist(
        self, distinct: np.ndarray, numbers: np.ndarray, k: int, extra: int
    ) -> np.ndarray:
        """Return the indices in `distinct` that could be in the top `k`, given the codes' error.

        `numbers` maps each candidate row to its distinct vector.
        """
        cosines, errors = self._coded.estimates(self._cache.columns, distinct)
        cutoff = np.partition(cosines.take(numbers), -k)[-k]
        shortfalls = (cutoff - cosines) / np.maximum(errors, 1e-9)
        shortlist, max_count = np.flatnonzero(shortfalls <= _MAX_STANDARD_ERRORS), k + max(extra, k)
        if len(shortlist) > max_count:
            return shortlist[shortfalls[shortlist].argpartition(max_count)[:max_count]]
        return shortlist

    def _refresh(self) -> None:
        """Encode the query again if another thread has updated the index."""
        cache = self._cache
        if self._as_of != (as_of := (cache.columns, cache.sequence)):
            self._as_of = as_of
            self._coded = CodedQuery(self._values, cast(_Centred, cache.layout).centre)
            self._scanned, self._scan = slice(0, 0), np.empty(0, np.uint16)

    def _pool(self, inside: Selection, wanted: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows in scope with the lowest Hamming distances, grouped by vector."""
        size = max(size, 8 * wanted)
        if len(inside) <= size:
            return self._grouped_by_vector(inside.rows())
        sample = inside.sample(distances := self._distances(inside.index))
        while (rank := size // SAMPLE_STEP) < len(sample):
            pool, is_first = self._grouped_by_vector(inside.rows(distances <= sample[rank]))
            if np.count_nonzero(is_first) >= wanted:
                return pool, is_first
            size *= 4
        return self._grouped_by_vector(inside.rows())

    def _distances(self, index: np.ndarray | slice) -> np.ndarray:
        """Return the rows' Hamming distances, reusing the last scan if it covers them."""
        if not isinstance(index, slice):
            return self._coded.distances(self._cache.columns, index)
        if not self._scanned.start <= index.start <= index.stop <= self._scanned.stop:
            self._scanned, self._scan = index, self._coded.distances(self._cache.columns, index)
        return self._scan[index.start - self._scanned.start : index.stop - self._scanned.start]

    def _grouped_by_vector(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows with equal vectors adjacent, and a mask of each group's first row."""
        digests = self._cache.columns["digest"].take(rows)
        digests = digests.take(order := digests.argsort())
        is_first = np.ones(len(rows), bool)
        is_first[1:] = digests[1:] != digests[:-1]
        return rows.take(order), is_first
