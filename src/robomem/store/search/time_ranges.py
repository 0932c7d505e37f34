"""Narrows a time window to a slice of an index's rows, which are mostly in time order."""

import numpy as np

from robomem.store.search.columns import Columns

_ROWS_PER_CHUNK = 1024


class TimeRanges:
    """The earliest start and the latest end of each fixed-size chunk of rows."""

    def __init__(self, columns: Columns):
        self._columns = columns
        self._starts_us = self._ends_us = np.empty(0, np.int64)
        self.update(0)

    def update(self, first_changed: int) -> None:
        kept, columns = first_changed // _ROWS_PER_CHUNK, self._columns
        firsts = np.arange(kept * _ROWS_PER_CHUNK, len(columns), _ROWS_PER_CHUNK)
        starts_us = np.minimum.reduceat(columns["time_us"], firsts)
        ends_us = np.maximum.reduceat(columns["end_us"], firsts)
        self._starts_us = np.concatenate((self._starts_us[:kept], starts_us))
        self._ends_us = np.concatenate((self._ends_us[:kept], ends_us))

    def span(self, since_us: int | None, until_us: int | None) -> slice:
        """Return a slice that contains every row that overlaps the time window."""
        overlaps = np.ones(len(self._starts_us), bool)
        if until_us is not None:
            overlaps &= self._starts_us <= until_us
        if since_us is not None:
            overlaps &= self._ends_us >= since_us
        if not len(found := np.flatnonzero(overlaps)):
            return slice(0, 0)
        stop = min((int(found[-1]) + 1) * _ROWS_PER_CHUNK, len(self._columns))
        return slice(int(found[0]) * _ROWS_PER_CHUNK, stop)
