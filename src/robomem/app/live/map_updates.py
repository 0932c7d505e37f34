"""Stores the map that SLAM or a map server publishes, no more often than is useful."""

import math
import time
from collections.abc import Callable

from robomem.app.memory import Memory
from robomem.records.errors import BadInput
from robomem.records.grid import Grid
from robomem.store.privacy_rules import paused_since

_MIN_INTERVAL_S = 20.0
#: Finding the rooms of a large map may take at most this share of a core.
_MAX_CPU_SHARE = 0.02


class MapUpdates:
    """Holds the latest map until it is due. `offer` and `step` may run on different threads."""

    def __init__(self, clock_s: Callable[[], float] = time.monotonic):
        self._clock_s = clock_s
        self._latest: Callable[[], Grid] | None = None
        self._done: Callable[[], Grid] | None = None
        self._stored: tuple[str, str] | None = None
        self._due_s = -math.inf

    def offer(self, read: Callable[[], Grid]) -> None:
        """Take a new map. It is read only if no later one has come by the time that it is due."""
        self._latest = read

    def step(self, memory: Memory, *, is_last: bool = False) -> Grid | None:
        """Store the latest map if it is due and has changed, and return it.

        Raises `BadInput` once for a malformed map. After any other error it is tried again.
        """
        read = self._latest
        if read is None or read is self._done or (self._clock_s() < self._due_s and not is_last):
            return None
        if paused_since(memory.store):
            return None
        began_s = time.thread_time()
        try:
            grid = read()
        except BadInput:
            self._done = read
            raise
        # SLAM's first map may be empty.
        is_news = grid.free.any() and (grid.frame, grid.fingerprint) != self._stored
        if is_news:
            memory.load_map(grid)
            self._stored = grid.frame, grid.fingerprint
        self._done = read
        rest_s = (time.thread_time() - began_s) / _MAX_CPU_SHARE
        self._due_s = self._clock_s() + max(rest_s, _MIN_INTERVAL_S if is_news else 0)
        return grid if is_news else None
