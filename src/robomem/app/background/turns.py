"""Lets scans and second hearings take turns, so that only one of their models is in RAM."""

import math
import time
from collections.abc import Callable

from robomem.app.background.cpu_budget import BackgroundTask

#: A task gives way when the other has waited this long, so that neither starves.
_MAX_WAIT_S = 30.0
#: Whisper is slow to load. So while new views keep coming within this time of each other, doubtful
#: utterances gather to be heard in one turn.
_SCAN_LULL_S = 6.0

_SCAN, _HEARING = BackgroundTask.NEW_VIEW_SCAN, BackgroundTask.SECOND_HEARING


class Turns:
    """Chooses the next job of the tasks that need a large model.

    `run` does one job of a task if the budget allows, and returns whether it did. `release` frees
    a task's model. Late scans fill the time that the other two tasks leave.
    """

    def __init__(
        self,
        is_due: Callable[[BackgroundTask], bool],
        run: Callable[[BackgroundTask], object],
        release: Callable[[BackgroundTask], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._is_due, self._run, self._release, self._clock = is_due, run, release, clock
        self._turn = _SCAN
        self._has_worked = False
        self._other_due_at = math.inf
        self._scanned_at = -math.inf

    def step(self) -> bool:
        """Do one job, and return whether there was one to do."""
        now, other = self._clock(), _HEARING if self._turn is _SCAN else _SCAN
        self._other_due_at = min(self._other_due_at, now) if self._is_due(other) else math.inf
        is_overdue = now - self._other_due_at >= _MAX_WAIT_S
        if self._is_due(self._turn):
            # On a tight budget, a turn may not have earned its first job yet.
            gives_way = is_overdue and self._has_worked
        elif self._turn is _SCAN:
            is_lull = now - self._scanned_at >= _SCAN_LULL_S
            gives_way = is_overdue or (is_lull and self._other_due_at <= now)
        else:
            gives_way = self._other_due_at <= now or self._is_due(BackgroundTask.LATE_SCAN)
        if gives_way:
            self._release(self._turn)
            self._turn, self._has_worked, self._other_due_at = other, False, math.inf
            return True
        if self._run(self._turn):
            self._has_worked = True
            if self._turn is _SCAN:
                self._scanned_at = self._clock()
            return True
        is_free = self._turn is _SCAN and self._other_due_at == math.inf
        return is_free and bool(self._run(BackgroundTask.LATE_SCAN))
