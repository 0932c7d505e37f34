"""Chooses the times at which the map's slider stops: those at which something happened."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from robomem.records.times import from_ns

#: About one stop for each pixel of the slider.
MAX_STOPS = 800


def time_stops(times_us: Sequence[int]) -> list[datetime]:
    """Return up to `MAX_STOPS` of the times, in order, with the first and the last.

    Half are spread evenly over the records, so that a busy day gets many. The other half are spread
    over the periods in which anything happened, so that a quiet day is not passed over.
    """
    times = np.sort(np.asarray(times_us, np.int64))
    times = times[np.diff(times, prepend=times[:1] - 1) != 0]  # Much faster than `np.unique`.
    if len(times) > MAX_STOPS:
        half = MAX_STOPS // 2
        chosen = np.linspace(0, len(times) - 1, half).round().astype(int)
        # Double the period until few enough of them hold a record, and take each one's last time.
        ends, period_us = np.arange(len(times)), 10**6
        while len(ends) > half:
            ends = ends[np.append(np.diff(times[ends] // period_us) != 0, True)]
            period_us *= 2
        times = times[np.union1d(chosen, ends)]
    return [from_ns(each * 1000) for each in times.tolist()]
