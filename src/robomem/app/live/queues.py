"""Bounded queues between a ROS callback and a slow worker thread."""

import os
import pickle
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import IO, Generic, TypeVar

from robomem.store.disk import can_spool

Item = TypeVar("Item")


class OverflowQueue(Generic[Item]):
    """A FIFO queue that spills to a temporary file beyond `in_memory` items.

    A new item is dropped, and counted in `dropped`, only if the file has reached `on_disk_bytes` or
    the disk is nearly full.
    """

    def __init__(self, in_memory: int, on_disk_bytes: int = 2**30) -> None:
        self.dropped = 0
        self._in_memory = in_memory
        self._on_disk_bytes = on_disk_bytes
        self._head: deque[Item] = deque()
        self._file: IO[bytes] | None = None
        self._on_disk = 0
        self._read_at = 0
        self._write_at = 0
        self._changed = threading.Condition()

    def __len__(self) -> int:
        with self._changed:
            return len(self._head) + self._on_disk

    def put(self, item: Item) -> None:
        with self._changed:
            if not self._on_disk and len(self._head) < self._in_memory:
                self._head.append(item)
            elif not self._write(pickle.dumps(item)):
                self.dropped += 1
            self._changed.notify()

    def take(self, timeout_s: float = 0.0) -> Item | None:
        """Remove and return the oldest item, or return None after `timeout_s`."""
        with self._changed:
            if not self._changed.wait_for(self.__len__, timeout_s):
                return None
            return self._head.popleft() if self._head else self._read()

    def _write(self, data: bytes) -> bool:
        entry = len(data).to_bytes(8, "little") + data
        if self._write_at + len(entry) > self._on_disk_bytes:
            return False
        try:
            if not can_spool(tempfile.gettempdir(), len(entry)):
                return False
            # The file is unnamed, so no one else can open it and it vanishes with the process.
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            if os.pwrite(self._file.fileno(), entry, self._write_at) < len(entry):
                return False
        except OSError:
            return False
        self._write_at += len(entry)
        self._on_disk += 1
        return True

    def _read(self) -> Item:
        assert self._file is not None
        size = int.from_bytes(os.pread(self._file.fileno(), 8, self._read_at), "little")
        item = pickle.loads(os.pread(self._file.fileno(), size, self._read_at + 8))
        self._read_at += 8 + size
        self._on_disk -= 1
        if not self._on_disk:
            self._file.close()
            self._file, self._read_at, self._write_at = None, 0, 0
        return item


class KeepLatestQueue(Generic[Item]):
    """A queue that returns the newest item that is `complete`, and drops the older ones.

    Depth and transforms arrive after their image, so the newest item is often incomplete. An
    incomplete item is returned once it has waited `max_wait_s`, or if it is the oldest in a full
    queue.
    """

    def __init__(self, complete: Callable[[Item], bool], max_wait_s: float, max_items: int) -> None:
        self.dropped = 0
        self._complete = complete
        self._max_wait_s = max_wait_s
        self._items: deque[tuple[float, Item]] = deque(maxlen=max_items)
        self._changed = threading.Condition()

    def put(self, item: Item) -> None:
        with self._changed:
            self.dropped += len(self._items) == self._items.maxlen
            self._items.append((time.monotonic() + self._max_wait_s, item))
            self._changed.notify()

    def take(self, timeout_s: float) -> Item | None:
        with self._changed:
            if not self._changed.wait_for(self._drop_to_best, timeout_s):
                return None
            return self._items.popleft()[1]

    def _drop_to_best(self) -> bool:
        full = len(self._items) == self._items.maxlen
        for index in reversed(range(len(self._items))):
            due_at, item = self._items[index]
            if time.monotonic() >= due_at or (full and index == 0) or self._complete(item):
                for _ in range(index):
                    self._items.popleft()
                self.dropped += index
                return True
        return False
