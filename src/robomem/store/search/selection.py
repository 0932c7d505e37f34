"""The rows of a search index that match a scope, in the form that is quickest to scan."""

from functools import cached_property

import numpy as np

SAMPLE_STEP = 64
#: Fetching one row by index costs about as much as scanning this many contiguous rows.
_GATHERING_COST = 8


class Selection:
    """A set of rows. `index` is an array of row numbers, or a slice that `mask` then filters."""

    def __init__(self, index: np.ndarray | slice, mask: np.ndarray | None = None):
        self.index = index
        self._mask = mask

    @classmethod
    def of_mask(cls, start: int, mask: np.ndarray) -> "Selection":
        whole = cls(slice(start, start + len(mask)), mask)
        return cls(whole.rows()) if len(whole) * _GATHERING_COST < len(mask) else whole

    def __len__(self) -> int:
        return self._count

    @cached_property
    def _count(self) -> int:
        return len(self.rows()) if self._mask is None else int(np.count_nonzero(self._mask))

    def of(self, column: np.ndarray) -> np.ndarray:
        """Return the column's values at `index`, before the mask is applied."""
        return picked(column, self.index)

    def sample(self, values: np.ndarray) -> np.ndarray:
        """Return about one in `SAMPLE_STEP` of the selected `values` (from `of`), sorted."""
        sample = values[::SAMPLE_STEP]
        return np.sort(sample if self._mask is None else sample.compress(self._mask[::SAMPLE_STEP]))

    def rows(self, passes: np.ndarray | None = None) -> np.ndarray:
        """Return the selected row numbers, keeping only those for which `passes` is true.

        `passes` has one item for each value that the method `of` returns.
        """
        if not isinstance(self.index, slice):
            return self.index if passes is None else self.index.compress(passes)
        assert self._mask is not None
        flags = self._mask if passes is None else passes & self._mask
        return np.flatnonzero(flags) + self.index.start


def picked(column: np.ndarray, index: np.ndarray | slice) -> np.ndarray:
    return column[index] if isinstance(index, slice) else column.take(index, axis=0)
