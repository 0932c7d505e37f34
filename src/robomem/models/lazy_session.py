"""A network that is opened at first use, and can be closed while it is idle."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


class LazySession:
    def __init__(self, open_session: Callable[[], InferenceSession]) -> None:
        self._open = open_session
        self._session: InferenceSession | None = None
        self._used_at = 0.0
        self._lock = threading.Lock()

    def get(self) -> InferenceSession:
        with self._lock:
            session = self._session = self._session or self._open()
            self._used_at = time.monotonic()
            return session

    def release(self, idle_s: float) -> None:
        """Let go of the network if `get` has not been called for `idle_s`."""
        with self._lock:
            if time.monotonic() - self._used_at >= idle_s:
                self._session = None
