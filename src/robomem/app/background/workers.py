"""A thread that repeats one step of background work, and backs off when it fails."""

import logging
import threading
import time
from collections.abc import Callable

from robomem.records.errors import RobomemError

log = logging.getLogger(__name__)

_IDLE_POLL_S = 0.5
_MAX_BACKOFF_S = 30.0


class Worker:
    """Calls `step`, which returns whether it found work, until it is stopped.

    After a step that worked, it rests so as to be busy for at most `busy_share` of the time.
    """

    def __init__(self, name: str, step: Callable[[], object], *, busy_share: float = 1.0):
        self._name = name
        self._step = step
        self._busy_share = busy_share
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"robomem {name}", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        failures = 0
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                worked = self._step()
            except Exception as error:
                if not (failures or self._stopping.is_set()):
                    is_bug = not isinstance(error, RobomemError)
                    log.warning("%s waits: %s", self._name, error, exc_info=is_bug)
                failures += 1
                pause_s = min(_MAX_BACKOFF_S, _IDLE_POLL_S * 2 ** min(failures, 10))
            else:
                if failures:
                    log.info("%s works again", self._name)
                failures = 0
                rest_s = (time.monotonic() - started) * (1 / self._busy_share - 1)
                pause_s = rest_s if worked else _IDLE_POLL_S
            self._stopping.wait(pause_s)

    def ask_to_stop(self) -> None:
        self._stopping.set()

    def stop(self) -> None:
        """Stop, and wait for the current step: exiting during model inference crashes Python."""
        self.ask_to_stop()
        self._thread.join()
