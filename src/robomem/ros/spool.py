"""A queue between a ROS callback and a slow thread, for what must not be dropped."""

import os
import pickle
import tempfile
import threading
from collections import deque
from typing import IO, Generic, TypeVar

from robomem.store.disk import can_spool

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """First in, first out. Past `in_memory` items it uses the disk.

    Only when its share of the disk is used up, or the disk is nearly full, is the newest item
    dropped, and counted.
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
        """The oldest item, or None if none comes in time."""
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
            # The file has no name, so no one else can read it and it goes with the process.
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
