"""Tracks the senders' sequence numbers, so that each percept is stored exactly once."""

import json
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from robomem.app.ingestion.spools import MEMORY_ID
from robomem.store.store import Store

#: The `meta` key that holds the last stored number of each sender.
_STORED = "ros.stored"
_MAX_SENDERS = 64


class Deliveries:
    """The last received and stored number of each sender. One thread admits, and another stores."""

    def __init__(self, store: Store) -> None:
        self.memory_id = store.setdefault_meta(MEMORY_ID, uuid.uuid4().hex)
        self._store = store
        self._stored: dict[str, int] = json.loads(store.meta(_STORED) or "{}")
        self._received = dict(self._stored)
        self._lock = threading.Lock()

    def admit(self, sender: str, number: int, oldest: int) -> bool:
        """Return whether this is the sender's next percept, and not a repeat or one after a gap."""
        with self._lock:
            if number != max(self._received.get(sender, 0) + 1, oldest):
                return False
            self._received = _with_latest(self._received, sender, number)
            return True

    @contextmanager
    def storing(self, sender: str, number: int) -> Iterator[None]:
        """Open a transaction that commits the percept's records together with its number."""
        stored = _with_latest(self._stored, sender, number) if sender else self._stored
        with self._store.transaction():
            yield
            self._store.set_meta(_STORED, json.dumps(stored))
        self._stored = stored

    def progress(self) -> list[tuple[str, int, int]]:
        """Return (sender, last received number, last stored number) for each sender."""
        stored = self._stored
        return [(sender, got, stored.get(sender, 0)) for sender, got in self._received.items()]


def _with_latest(numbers: dict[str, int], sender: str, number: int) -> dict[str, int]:
    others = [item for item in numbers.items() if item[0] != sender]
    return dict([*others, (sender, number)][-_MAX_SENDERS:])
