"""Rows lie mostly in order of time, so a window of time is mostly a short stretch of them."""

import numpy as np

from robomem.store.search.columns import Columns

_ROWS_A_PERIOD = 1024


class TimeRanges:
    """For each run of rows, the earliest start and the latest end."""

    def __init__(self, columns: Columns):
        self._columns = columns
        self._starts_us = self._ends_us = np.empty(0, np.int64)
        self.update(0)

    def update(self, first_changed: int) -> None:
        kept, columns = first_changed // _ROWS_A_PERIOD, self._columns
        firsts = np.arange(kept * _ROWS_A_PERIOD, len(columns), _ROWS_A_PERIOD)
        starts_us = np.minimum.reduceat(columns["time_us"], firsts)
        ends_us = np.maximum.reduceat(columns["end_us"], firsts)
        self._starts_us = np.concatenate((self._starts_us[:kept], starts_us))
        self._ends_us = np.concatenate((self._ends_us[:kept], ends_us))

    def span(self, since_us: int | None, until_us: int | None) -> slice:
        """No row outside it overlaps the window."""
        overlaps = np.ones(len(self._starts_us), bool)
        if until_us is not None:
            overlaps &= self._starts_us <= until_us
        if since_us is not None:
            overlaps &= self._ends_us >= since_us
        if not len(found := np.flatnonzero(overlaps)):
            return slice(0, 0)
        stop = min((int(found[-1]) + 1) * _ROWS_A_PERIOD, len(self._columns))
        return slice(int(found[0]) * _ROWS_A_PERIOD, stop)
