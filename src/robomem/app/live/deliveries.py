"""The memory's side of the hand-over, by which each numbered percept is stored exactly once."""

import json
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from robomem.app.ingestion.spools import MEMORY_ID
from robomem.store.store import Store

#: In the store's `meta`.
_STORED = "ros.stored"
_MOST_SENDERS = 64


class Deliveries:
    """One thread admits, and another stores."""

    def __init__(self, store: Store) -> None:
        self.memory_id = store.keep_meta(MEMORY_ID, uuid.uuid4().hex)
        self._store = store
        self._stored: dict[str, int] = json.loads(store.meta(_STORED) or "{}")
        self._received = dict(self._stored)
        self._lock = threading.Lock()

    def admit(self, sender: str, number: int, oldest: int) -> bool:
        """False for a repeat, and for one that follows a gap, which the sender will fill."""
        with self._lock:
            if number != max(self._received.get(sender, 0) + 1, oldest):
                return False
            self._received = _with_latest(self._received, sender, number)
            return True

    @contextmanager
    def storing(self, sender: str, number: int) -> Iterator[None]:
        """What is written inside commits together with its number, or neither does."""
        stored = _with_latest(self._stored, sender, number) if sender else self._stored
        with self._store.transaction():
            yield
            self._store.set_meta(_STORED, json.dumps(stored))
        self._stored = stored

    def progress(self) -> list[tuple[str, int, int]]:
        """Each sender, with the numbers up to which it is received, and stored."""
        stored = self._stored
        return [(sender, got, stored.get(sender, 0)) for sender, got in self._received.items()]


def _with_latest(numbers: dict[str, int], sender: str, number: int) -> dict[str, int]:
    others = [item for item in numbers.items() if item[0] != sender]
    return dict([*others, (sender, number)][-_MOST_SENDERS:])
