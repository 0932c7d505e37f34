"""Stops a memory from filling the disk, and reserves space so that erasure works on a full one."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from robomem.records.errors import StoreFailure
from robomem.store.database import MAX_IN_RAM_VACUUM_BYTES, Database
from robomem.store.permissions import private_opener

RESERVE_NAME = "memory.reserve"

_MB = 10**6
_MARGIN_FRACTION, _MIN_MARGIN_BYTES, _MAX_MARGIN_BYTES = 0.05, _MB, 500 * _MB
#: The most disk space that a small write, such as recording a pause, can need.
SMALL_CHANGE_BYTES = 2**19
#: `trim_reserve` shrinks the reserve only if the headroom is larger than this.
_AMPLE_HEADROOM_BYTES = 2000 * _MB
#: The free space left for the file system's own use when the reserve file grows.
_OVERHEAD_BYTES = 2**15


def margin_bytes(folder: Path | str) -> int:
    """Return the margin: the free space that a memory leaves on its disk for other programs."""
    disk = os.statvfs(folder)
    share = _MARGIN_FRACTION * disk.f_blocks * disk.f_frsize
    return int(min(max(share, _MIN_MARGIN_BYTES), _MAX_MARGIN_BYTES))


def can_spool(folder: Path | str, size_bytes: int) -> bool:
    """Return whether a percept spool may write this many more bytes.

    Spools may use half of the margin, so that percepts can be queued while recording is stopped.
    """
    return shutil.disk_usage(folder).free - size_bytes >= margin_bytes(folder) // 2


@contextmanager
def released_reserve(folder: Path, size_bytes: int) -> Iterator[None]:
    """Shrink the reserve file by `size_bytes`, and lock it so that no process refills it."""
    if not os.access(folder / RESERVE_NAME, os.W_OK):
        yield
        return
    with (folder / RESERVE_NAME).open("r+b") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        file.truncate(max(0, file.seek(0, os.SEEK_END) - size_bytes))
        yield


class Disk:
    """Measures free space and manages the reserve.

    The reserve is a file that only occupies disk space. It is shrunk to make room for an essential
    write, such as an erasure, on a full disk.
    """

    def __init__(self, folder: Path, database: Database):
        self._folder = folder
        self._database = database
        self._reserve = folder / RESERVE_NAME

    @property
    def margin_bytes(self) -> int:
        return margin_bytes(self._folder)

    @property
    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    @property
    def reserve_bytes(self) -> int:
        try:
            return self._reserve.stat().st_size
        except FileNotFoundError:
            return 0

    def headroom_bytes(self) -> int:
        """Return how much the memory may still grow, after the margin and a full reserve.

        A negative value is a shortage.
        """
        spare = self.free_bytes + self.reserve_bytes - self._database.unwritten_bytes()
        return spare - self._rewrite_bytes() - self.margin_bytes

    @property
    def min_headroom_bytes(self) -> int:
        """The headroom below which a `VACUUM` does not fit even in the margin and the reserve."""
        return -self.margin_bytes - SMALL_CHANGE_BYTES

    def _rewrite_bytes(self) -> int:
        """Return the space needed to rewrite the database, as `forget` does with `VACUUM`."""
        size = self._database.size_bytes()
        copies = 1 if size <= MAX_IN_RAM_VACUUM_BYTES else 2
        return int(1.05 * copies * size) + 2 * SMALL_CHANGE_BYTES

    def fill_reserve(self) -> None:
        """Resize the reserve to its target size, as far as free space allows."""
        wanted, held = self._wanted_reserve_bytes(), self.reserve_bytes
        if held < wanted:
            spare = self.free_bytes - self.margin_bytes // 2
            self._resize_unless_in_use(max(held, min(wanted, held + spare)))
        elif held > wanted + _OVERHEAD_BYTES:
            self._resize_unless_in_use(wanted)

    def _wanted_reserve_bytes(self) -> int:
        """Return the reserve's target size: enough to checkpoint and rewrite the database.

        The target is the same on a roomy disk, because another program can fill it at any time.
        """
        return self._rewrite_bytes() + self._database.unwritten_bytes()

    def trim_reserve(self, max_bytes: int) -> None:
        """Shrink the reserve to `max_bytes` to fit a disk budget, but only if free space is ample.

        The reserve stays that small only until `fill_reserve` is next called.
        """
        if self._has_ample_headroom() and self.reserve_bytes > max_bytes:
            self._resize_unless_in_use(max(0, max_bytes))

    def _has_ample_headroom(self) -> bool:
        return self.headroom_bytes() > _AMPLE_HEADROOM_BYTES

    def _resize_unless_in_use(self, size_bytes: int) -> None:
        # Failure is harmless: a memory works without a reserve, for example on a read-only disk.
        with suppress(OSError), open(self._reserve, "ab", opener=private_opener) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if size_bytes > file.tell():
                os.posix_fallocate(file.fileno(), 0, size_bytes)
            else:
                file.truncate(size_bytes)

    @contextmanager
    def using_reserve(self, needed_bytes: int | None = None) -> Iterator[None]:
        """Release reserve space during the block if the disk has less than `needed_bytes` free.

        The default is enough to rewrite the database. The reserve is refilled afterwards, as far as
        possible. Call this outside any transaction.
        """
        needed_bytes = needed_bytes or self._rewrite_bytes() + self._database.unwritten_bytes()
        lacking, held = needed_bytes - self.free_bytes, self.reserve_bytes
        if lacking <= 0 or self._database.is_writing_here():
            yield
            return
        try:
            with released_reserve(self._folder, lacking), self._database.frequent_checkpoints():
                yield
        finally:
            self.truncate_wal()
            spare = max(0, self.free_bytes - _OVERHEAD_BYTES)
            wanted = min(held, self._wanted_reserve_bytes())
            self._resize_unless_in_use(min(wanted, self.reserve_bytes + spare))

    def truncate_wal(self) -> None:
        """Free the disk space of SQLite's write-ahead log, unless the log is in use."""
        with suppress(StoreFailure):
            self._database.truncate_wal(wait_s=0)
