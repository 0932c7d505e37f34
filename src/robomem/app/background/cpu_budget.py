"""Keeps a live robot's processes within `cpu_budget` cores, on average.

There are two accounts of CPU seconds. Sensing, storing and answering draw on the first, and vision
slows down while that is in debt. What overflows it goes to the second, for background work.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from functools import partial

from robomem.records.throttle import Throttle

#: Work is paced to this share of the budget. The rest pays for bursts within a quarter of an hour.
_PACED_SHARE = 0.95
#: Background work gets this share whatever the load, so that what is said still becomes facts.
_BACKGROUND_SHARE = 0.1
#: The accounts' limits, in seconds of the whole budget.
_MOST_SAVED_S, _MOST_OWED_S, _MOST_SPARE_S = 10.0, 10.0, 15.0
_MOST_SLOWDOWN = 6.0
_LIPS_UP_TO_SLOWDOWN = 4.0


class BackgroundTask(Enum):
    """Background work. The value is how full its account must be for the work to start."""

    #: Upkeep too, as it erases strangers and keeps the disk budget, so no backlog may starve it.
    LEARNING = 0.0
    ENDPOINT_CAPTION = 0.3
    #: One takes many seconds, which are saved up first, lest learning wait for them to be repaid.
    CAPTION = 0.8


class CpuBudget:
    """One for each process. They share it by passing their `spent_s` to each other's `note`."""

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
        self._thread_clock = thread_clock or _clock_of_this_thread
        self._lock = threading.Lock()
        #: In seconds of the whole budget.
        self._saved_s, self._spare_s = _MOST_SAVED_S, _MOST_SPARE_S
        self._settled_at, self._process_s = clock(), process_clock()
        self._spent_s = 0.0
        self._others_s: dict[str, float] = {}
        #: The CPU clock of each thread that is at a chore, and its last reading.
        self._chores: dict[Callable[[], float], float] = {}

    def spent_s(self) -> float:
        """This process's CPU time so far, but for background work. It never falls."""
        with self._lock:
            self._settle()
            return self._spent_s

    def note(self, process: str, spent_s: float) -> None:
        """Take another process's `spent_s`. Its first, and its first after a restart, are free."""
        if not math.isfinite(spent_s):
            return
        with self._lock:
            before, self._others_s[process] = self._others_s.get(process, spent_s), spent_s
            self._settle(others_s=max(0.0, spent_s - before))

    def pace(self) -> Throttle:
        """How far vision must hold back."""
        with self._lock:
            self._settle()
            slowdown = 1 + (_MOST_SLOWDOWN - 1) * max(0.0, -self._saved_s) / _MOST_OWED_S
        return Throttle(slowdown, lips=slowdown <= _LIPS_UP_TO_SLOWDOWN)

    def allows(self, chore: BackgroundTask) -> bool:
        with self._lock:
            self._settle()
            if chore is BackgroundTask.CAPTION and self._saved_s < _MOST_SAVED_S / 2:
                return False
            return self._spare_s > chore.value * _MOST_SPARE_S

    def run(self, chore: BackgroundTask, step: Callable[[], object]) -> object:
        """Do one step of background work if there is time for it; else return False."""
        if not self.allows(chore):
            return False
        with self._in_background():
            return step()

    @contextmanager
    def _in_background(self) -> Iterator[None]:
        thread_clock = self._thread_clock()
        with self._lock:
            self._chores[thread_clock] = thread_clock()
        try:
            yield
        finally:
            with self._lock:
                self._settle()
                del self._chores[thread_clock]

    def _settle(self, others_s: float = 0.0) -> None:
        readings = {thread_clock: thread_clock() for thread_clock in self._chores}
        background_s = sum(readings.values()) - sum(self._chores.values())
        now, process_s = self._clock(), self._process_clock()
        passed_s, own_s = now - self._settled_at, process_s - self._process_s - background_s
        self._chores, self._settled_at, self._process_s = readings, now, process_s
        self._spent_s += max(0.0, own_s)

        saved_s = self._saved_s + (_PACED_SHARE - _BACKGROUND_SHARE) * passed_s
        saved_s -= (own_s + others_s) / self._cores
        self._saved_s = min(max(saved_s, -_MOST_OWED_S), _MOST_SAVED_S)
        earned_s = _BACKGROUND_SHARE * passed_s + max(0.0, saved_s - _MOST_SAVED_S)
        spare_s = self._spare_s + earned_s - background_s / self._cores
        self._spare_s = min(max(spare_s, -_MOST_OWED_S), _MOST_SPARE_S)


def _clock_of_this_thread() -> Callable[[], float]:
    """One that other threads can read, so that a long chore is told apart while it runs."""
    if hasattr(time, "pthread_getcpuclockid"):
        return partial(time.clock_gettime, time.pthread_getcpuclockid(threading.get_ident()))
    return partial(time.monotonic)  # an upper bound
