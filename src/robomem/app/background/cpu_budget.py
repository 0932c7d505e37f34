"""Keeps a live robot's processes within `cpu_budget` cores, on average.

It uses two token buckets of CPU time. Sensing, storing and answering draw on the foreground bucket,
and vision slows down while that is in debt. When the foreground bucket is full, its overflow fills
the bucket for background work.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import Enum

from robomem.app.background.thread_clocks import clock_of_this_thread
from robomem.records.throttle import Throttle

#: Work is paced to this share of the budget. The rest absorbs bursts, over about 15 minutes.
_PACED_SHARE = 0.95
#: Background work gets this share under any load, so that facts are still learnt from speech.
_BACKGROUND_SHARE = 0.1
#: The limits of the buckets. One second here is the CPU time that the budget allows per second.
_MAX_FOREGROUND_S, _MAX_DEBT_S, _MAX_BACKGROUND_S = 10.0, 10.0, 15.0
_MAX_SLOWDOWN = 6.0
_MAX_SLOWDOWN_WITH_LIP_READING = 4.0


class BackgroundTask(Enum):
    """A kind of background work. Its value is how full the bucket must be for it to start."""

    #: Learning includes upkeep, which enforces privacy and the disk budget, so it must not starve.
    LEARNING = 0.0
    NEW_VIEW_SCAN = 0.05
    ENDPOINT_CAPTION = 0.3
    #: At this level the bucket covers a whole second hearing, so no debt delays learning.
    SECOND_HEARING = 0.25
    #: A scan takes seconds of CPU time. Unless it is of a new view, it waits for a nearly full
    #: bucket, so that it leaves no debt that would delay other work.
    LATE_SCAN = 0.8


class CpuBudget:
    """One process's view of the budget. Each process passes its `spent_s` to the others' `note`."""

    def __init__(
        self,
        cores: float,
        clock: Callable[[], float] = time.monotonic,
        process_clock: Callable[[], float] = time.process_time,
        thread_clock: Callable[[], Callable[[], float]] | None = None,
    ):
        self._cores = cores
        self._clock = clock
        self._process_clock = process_clock
        self._thread_clock = thread_clock or clock_of_this_thread
        self._lock = threading.Lock()
        #: The levels of the two buckets, in the same unit as their limits.
        self._foreground_level_s, self._background_level_s = _MAX_FOREGROUND_S, _MAX_BACKGROUND_S
        self._updated_at, self._process_s = clock(), process_clock()
        self._spent_s = self._background_s = 0.0
        self._others_s: dict[str, float] = {}
        #: The CPU clock of each thread that is doing background work, and its last reading.
        self._background_clocks: dict[Callable[[], float], float] = {}

    def spent_s(self) -> float:
        """Return this process's CPU seconds so far, excluding background work. It never falls."""
        with self._lock:
            self._update_buckets()
            return self._spent_s

    def background_s(self) -> float:
        """Return the CPU seconds that this process has spent on background work."""
        with self._lock:
            self._update_buckets()
            return self._background_s

    def charge_background(self, cpu_s: float) -> None:
        """Charge background work that another process has done for this one."""
        with self._lock:
            self._background_level_s -= cpu_s / self._cores

    def serving_background(self) -> AbstractContextManager[None]:
        """Count all of this process's CPU time in a `with` block as background work."""
        return self._in_background(lambda: self._process_clock())

    def note(self, process: str, spent_s: float) -> None:
        """Charge another process's `spent_s`. Its first report after a start is only a baseline."""
        if not math.isfinite(spent_s):
            return
        with self._lock:
            before, self._others_s[process] = self._others_s.get(process, spent_s), spent_s
            self._update_buckets(others_s=max(0.0, spent_s - before))

    def pace(self) -> Throttle:
        """Return how much vision must slow down."""
        with self._lock:
            self._update_buckets()
            slowdown = 1 + (_MAX_SLOWDOWN - 1) * max(0.0, -self._foreground_level_s) / _MAX_DEBT_S
        return Throttle(slowdown, lips=slowdown <= _MAX_SLOWDOWN_WITH_LIP_READING)

    def allows(self, task: BackgroundTask) -> bool:
        with self._lock:
            self._update_buckets()
            if (
                task is BackgroundTask.LATE_SCAN
                and self._foreground_level_s < _MAX_FOREGROUND_S / 2
            ):
                return False
            return self._background_level_s > task.value * _MAX_BACKGROUND_S

    def run(self, task: BackgroundTask, step: Callable[[], object]) -> object:
        """Run one step of background work if the budget allows it, or else return False."""
        if not self.allows(task):
            return False
        with self._in_background(self._thread_clock()):
            return step()

    @contextmanager
    def _in_background(self, thread_clock: Callable[[], float]) -> Iterator[None]:
        with self._lock:
            self._background_clocks[thread_clock] = thread_clock()
        try:
            yield
        finally:
            with self._lock:
                self._update_buckets()
                del self._background_clocks[thread_clock]

    def _update_buckets(self, others_s: float = 0.0) -> None:
        readings = {thread_clock: thread_clock() for thread_clock in self._background_clocks}
        background_s = sum(readings.values()) - sum(self._background_clocks.values())
        now, process_s = self._clock(), self._process_clock()
        elapsed_s, own_s = now - self._updated_at, process_s - self._process_s - background_s
        self._background_clocks, self._updated_at, self._process_s = readings, now, process_s
        self._spent_s += max(0.0, own_s)
        self._background_s += background_s

        foreground_level_s = (
            self._foreground_level_s + (_PACED_SHARE - _BACKGROUND_SHARE) * elapsed_s
        )
        foreground_level_s -= (own_s + others_s) / self._cores
        self._foreground_level_s = min(max(foreground_level_s, -_MAX_DEBT_S), _MAX_FOREGROUND_S)
        earned_s = _BACKGROUND_SHARE * elapsed_s + max(0.0, foreground_level_s - _MAX_FOREGROUND_S)
        background_level_s = self._background_level_s + earned_s - background_s / self._cores
        self._background_level_s = min(max(background_level_s, -_MAX_DEBT_S), _MAX_BACKGROUND_S)
