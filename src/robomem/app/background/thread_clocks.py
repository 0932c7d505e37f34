"""Measures a thread's CPU time, together with that of the native threads which work for it."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

_TASKS = Path("/proc/self/task")
_of_thread = threading.local()


def clock_of_this_thread() -> Callable[[], float]:
    """Return a clock of this thread's CPU seconds. Other threads can read it while this runs."""
    if not hasattr(_of_thread, "clock"):
        _of_thread.clock = _new_clock()
    return partial(_of_thread.clock)


def _new_clock() -> Callable[[], float]:
    # The main thread's name is the process's, and so must stay.
    if threading.current_thread() is not threading.main_thread():
        with suppress(OSError):
            return _FamilyClock()
    if hasattr(time, "pthread_getcpuclockid"):
        return partial(time.clock_gettime, time.pthread_getcpuclockid(threading.get_ident()))
    # Wall time is an upper bound on the thread's CPU time.
    return time.monotonic


class _FamilyClock:
    """Adds up this thread and those that it starts, which on Linux inherit its name.

    CTranslate2 does all its work on threads of its own, which start when a model is loaded.
    """

    def __init__(self) -> None:
        self._name = f"robomem {threading.get_native_id()}"
        (_TASKS / str(threading.get_native_id()) / "comm").write_text(self._name)
        #: The last reading of each living thread, or None if it is not of this family.
        self._readings: dict[str, float | None] = {}
        self._total_s = 0.0
        self._lock = threading.Lock()

    def __call__(self) -> float:
        with self._lock:
            readings: dict[str, float | None] = {}
            for task in _TASKS.iterdir():
                with suppress(OSError):  # The thread has just ended.
                    readings[task.name] = self._advance(task)
            self._readings = readings
            return self._total_s

    def _advance(self, task: Path) -> float | None:
        if task.name in self._readings:
            before_s = self._readings[task.name]
        else:
            before_s = 0.0 if (task / "comm").read_bytes().strip() == self._name.encode() else None
        if before_s is None:
            return None
        # This is how Linux numbers a thread's CPU clock: see MAKE_THREAD_CPUCLOCK in its source.
        now_s = time.clock_gettime(~int(task.name) << 3 | 6)
        self._total_s += max(0.0, now_s - before_s)
        return now_s
