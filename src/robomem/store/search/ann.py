"""One query's nearest vectors: codes in RAM pick candidates, and float16 on disk scores them."""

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
#: In a larger one, those whose estimates fall short by at most this many standard errors are,
_MOST_ERRORS = 3.0
#: but no more than this many beyond those asked for.
_SPARE = 80
#: They are chosen from at least this many, which the count of differing bits picks.
_POOL = 8000
#: The estimate to reach is no higher than that of this place, as it has an error too.
_HIGHEST_BAR = 10


class _Centred(Protocol):
    centre: np.ndarray


class AnnSearch:
    def __init__(self, database: Database, catalog: IndexCache, query: Embedding, effort: int = 1):
        """`effort` multiplies the candidates at each stage."""
        self._spare, self._pool_size = effort * _SPARE, effort * _POOL
        self._database = database
        self._catalog = catalog
        self._model, self._values = query.model, query.values
        self._cosines: dict[int, float] = {}
        self._as_of: object = None

    def cosines(self, keys: Iterable[int]) -> dict[int, float]:
        """Exact, for those of the records that have a vector."""
        known, keys = self._cosines, list(keys)
        if unknown := [key for key in keys if key not in known]:
            with self._database.lock:
                held = self._catalog.columns.rows(np.array(unknown))
                serials = self._catalog.columns["serial"][held[held >= 0]]
                # By serial, which spares each vector a page of the index by key.
                rows = self._database.rows(
                    "SELECT vectors.key, data FROM json_each(?) CROSS JOIN vectors"
                    " ON serial = value WHERE +model = ?",
                    (json.dumps(serials.tolist()), self._model),
                )
            if rows:
                # Not by BLAS, whose rounding varies with the row and would part equal vectors.
                scores = np.einsum("ij,j->i", matrix([data for _, data in rows]), self._values)
                known.update(zip((key for key, _ in rows), scores.tolist(), strict=True))
        return {key: known[key] for key in keys if key in known}

    def best(self, scope: Scope, k: int) -> dict[int, float]:
        """The keys and cosines of the nearest records in scope."""
        catalog = self._catalog
        with self._database.lock:
            self._keep_up()
            # Sightings repeat a few vectors endlessly, and one of each is enough to score.
            rows, is_first = self._pool(catalog.within(scope), k + self._spare)
            different, numbers = rows[is_first], is_first.cumsum() - 1
            scores = np.full(len(different), np.nan)

            def score(chosen: np.ndarray) -> None:
                keys = catalog.columns["key"][different[chosen]].tolist()
                cosines = self.cosines(keys)
                scores[chosen] = [cosines.get(key, np.nan) for key in keys]

            if len(rows) > (place := max(k, _HIGHEST_BAR)) and len(catalog.columns) > EXACT_LIMIT:
                score(self._contenders(different, numbers, place))
            else:
                score(np.arange(len(different)))
            scores = scores.take(numbers)
            scored = np.flatnonzero(~np.isnan(scores))
            found = catalog.best(rows[scored], scores[scored], k)
        self._cosines.update(found)
        return found

    def _contenders(self, different: np.ndarray, numbers: np.ndarray, k: int) -> np.ndarray:
        """Those that the codes' errors could put among the best `k`, of which each may be many."""
        cosines, errors = self._coded.estimates(self._catalog.columns, different)
        bar = np.partition(cosines.take(numbers), -k)[-k]
        shortfalls = (bar - cosines) / np.maximum(errors, 1e-9)
        contenders, most = np.flatnonzero(shortfalls <= _MOST_ERRORS), max(k + self._spare, 2 * k)
        if len(contenders) > most:
            return contenders[shortfalls[contenders].argpartition(most)[:most]]
        return contenders

    def _keep_up(self) -> None:
        """Another thread may have moved the rows since the last call."""
        catalog = self._catalog
        if self._as_of != (as_of := (catalog.columns, catalog.sequence)):
            self._as_of = as_of
            self._coded = CodedQuery(self._values, cast(_Centred, catalog.layout).centre)
            self._scanned, self._scan = slice(0, 0), np.empty(0, np.uint16)

    def _pool(self, inside: Selection, wanted: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows in scope whose bits are nearest, as `_by_vector` gives them."""
        size = max(self._pool_size, 8 * wanted)
        if len(inside) <= size:
            return self._by_vector(inside.rows())
        sample = inside.sample(distances := self._distances(inside.index))
        while (place := size // SAMPLE_STEP) < len(sample):
            pool, is_first = self._by_vector(inside.rows(distances <= sample[place]))
            if np.count_nonzero(is_first) >= wanted:
                return pool, is_first
            size *= 4
        return self._by_vector(inside.rows())

    def _distances(self, index: np.ndarray | slice) -> np.ndarray:
        """One scan serves all the scopes of a search that lie within it."""
        if not isinstance(index, slice):
            return self._coded.distances(self._catalog.columns, index)
        if not self._scanned.start <= index.start <= index.stop <= self._scanned.stop:
            self._scanned, self._scan = index, self._coded.distances(self._catalog.columns, index)
        return self._scan[index.start - self._scanned.start : index.stop - self._scanned.start]

    def _by_vector(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows with equal vectors together, and whether each is the first of its vector."""
        digests = self._catalog.columns["digest"].take(rows)
        digests = digests.take(order := digests.argsort())
        is_first = np.ones(len(rows), bool)
        is_first[1:] = digests[1:] != digests[:-1]
        return rows.take(order), is_first
