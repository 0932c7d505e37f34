"""What a live memory does while no percept waits."""

import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from robomem.app.background.steady_clock import SteadyClock

if TYPE_CHECKING:
    from robomem.app.memory import Memory

#: Each expiry rewrites the database's file, so strangers are let go in batches.
_EXPIRY_EVERY_S = 3600


class IdleTasks:
    def __init__(self, memory: "Memory", is_idle: Callable[[], bool]):
        self._memory = memory
        self._is_idle = is_idle
        self._clock = SteadyClock()
        self._expiry_at = -math.inf

    def step(self) -> bool:
        """Returns whether it found work."""
        now = self._clock.now()
        if not self._is_idle():
            return False
        if time.monotonic() >= self._expiry_at:
            self._expiry_at = time.monotonic() + _EXPIRY_EVERY_S
            self._memory.store.finish_purge()
            self._memory.expire_strangers(now)
        return self._memory.upkeep_step(now)
