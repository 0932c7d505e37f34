"""An in-memory column store: one array for each field, with rows sorted by record key."""

import numpy as np


class Columns:
    """A table with one array for each field, and rows sorted by record key.

    Adding or deleting a row shifts all later rows, so changes to recent keys are cheapest.
    """

    def __init__(self, dtype: np.dtype):
        self._arrays = {name: np.empty(0, dtype[name]) for name in dtype.names or ()}
        self._size = 0
        #: Counts deleted rows, so that caches can detect deletions.
        self.drops = 0
        #: For each key, its row plus 1, or 0 if it has no row. The last item covers all higher
        #: keys.
        self._row_of_key = np.zeros(1, np.int32)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, name: str) -> np.ndarray:
        return self._arrays[name][: self._size]

    def rows(self, keys: np.ndarray) -> np.ndarray:
        """Return the row of each key, or -1 for a key that has none."""
        return self._row_of_key.take(keys, mode="clip") - 1

    def update(self, entries: np.ndarray, dropped: np.ndarray) -> None:
        """Insert or update `entries`, which are sorted by key, and delete the `dropped` keys."""
        rows = self.rows(entries["key"])
        if (is_held := rows >= 0).any():
            for name, array in self._arrays.items():
                array[rows[is_held]] = entries[name][is_held]
            entries = entries[~is_held]
        dropped = dropped[self.rows(dropped) >= 0]
        if len(entries) or len(dropped):
            self._rewrite_end(entries, dropped)

    def _rewrite_end(self, added: np.ndarray, dropped: np.ndarray) -> None:
        start = int(self["key"].searchsorted(np.concatenate((added["key"][:1], dropped)).min()))
        self._row_of_key[dropped] = 0
        self.drops += len(dropped)
        keys = np.concatenate((self["key"][start:], added["key"]))
        order = np.flatnonzero(~np.isin(keys, dropped))
        order = order[keys[order].argsort(kind="stable")]
        size = start + len(order)
        for name, array in self._arrays.items():
            end = np.concatenate((array[start : self._size], added[name]))
            self._arrays[name] = array = _with_capacity(array, start, size)
            array[start:size] = end.take(order, axis=0)
        self._size = size
        if size > start:
            self._row_of_key = _with_capacity(
                self._row_of_key, len(self._row_of_key), int(self["key"][-1]) + 2
            )
            self._row_of_key[self["key"][start:]] = np.arange(start + 1, size + 1)


def _with_capacity(array: np.ndarray, kept: int, wanted: int) -> np.ndarray:
    if wanted <= len(array):
        return array
    # The spare capacity is free, because zero pages take no RAM until they are written.
    larger = np.zeros((2 * wanted, *array.shape[1:]), array.dtype)
    larger[:kept] = array[:kept]
    return larger
