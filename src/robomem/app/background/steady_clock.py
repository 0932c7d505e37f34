"""A clock that ignores a sudden jump ahead, for irreversible work such as expiry and eviction."""

import logging
import time
from collections.abc import Callable
from datetime import datetime

from robomem.records.times import NS_PER_S, from_ns

log = logging.getLogger(__name__)

_MIN_JUMP_NS = 300 * NS_PER_S
#: If the wall clock is still ahead after this long, the jump was a correction and is accepted.
_ACCEPT_JUMP_AFTER_NS = 24 * 3600 * NS_PER_S


class SteadyClock:
    """Follows the wall clock: a jump back at once, but a jump ahead only after a day."""

    def __init__(
        self,
        wall_ns: Callable[[], int] = time.time_ns,
        steady_ns: Callable[[], int] = time.monotonic_ns,
    ):
        self._wall_ns, self._steady_ns = wall_ns, steady_ns
        self._offset_ns = wall_ns() - steady_ns()
        self._ahead_since_ns: int | None = None

    def now(self) -> datetime:
        steady_ns = self._steady_ns()
        offset_ns = self._wall_ns() - steady_ns
        if offset_ns - self._offset_ns > _MIN_JUMP_NS:
            if self._ahead_since_ns is None:
                self._ahead_since_ns = steady_ns
                log.warning("the clock jumped ahead; upkeep keeps to the earlier time for a day")
            if steady_ns - self._ahead_since_ns < _ACCEPT_JUMP_AFTER_NS:
                return from_ns(steady_ns + self._offset_ns)
        self._offset_ns, self._ahead_since_ns = offset_ns, None
        return from_ns(steady_ns + offset_ns)
