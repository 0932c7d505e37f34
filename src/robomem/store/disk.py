"""Keeps a memory clear of the disk's last free space, and holds some in reserve for it."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from robomem.records.errors import StoreFailure
from robomem.store.database import MOST_COPIED_IN_RAM_BYTES, Database
from robomem.store.permissions import private_opener

RESERVE_NAME = "memory.reserve"

_MB = 10**6
_MARGIN_SHARE, _LEAST_MARGIN_BYTES, _MOST_MARGIN_BYTES = 0.05, _MB, 500 * _MB
#: What a small change, such as a pause, needs at most.
SMALL_CHANGE_BYTES = 2**19
#: With this much to spare, a disk budget may shrink the reserve.
_ROOMY_BYTES = 2000 * _MB
#: A file system needs a little room of its own to extend a file.
_OVERHEAD_BYTES = 2**15


def margin_bytes(folder: Path | str) -> int:
    """The free space that a memory leaves to the rest of the computer, on that folder's disk."""
    disk = os.statvfs(folder)
    share = _MARGIN_SHARE * disk.f_blocks * disk.f_frsize
    return int(min(max(share, _LEAST_MARGIN_BYTES), _MOST_MARGIN_BYTES))


def can_spool(folder: Path | str, size_bytes: int) -> bool:
    """Spools may use half of the margin, so that percepts can wait while the memory is stopped."""
    return shutil.disk_usage(folder).free - size_bytes >= margin_bytes(folder) // 2


@contextmanager
def released_reserve(folder: Path, size_bytes: int) -> Iterator[None]:
    """Free that much of the reserve. A lock keeps other processes from filling it meanwhile."""
    if not os.access(folder / RESERVE_NAME, os.W_OK):
        yield
        return
    with (folder / RESERVE_NAME).open("r+b") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        file.truncate(max(0, file.seek(0, os.SEEK_END) - size_bytes))
        yield


class Disk:
    """The reserve is a file of zeros, which is given up while a write needs its room."""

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
        """What the memory may still grow by, beside a full reserve. Negative is a shortage."""
        spare = self.free_bytes + self.reserve_bytes - self._database.unwritten_bytes()
        return spare - self._rewrite_bytes() - self.margin_bytes

    @property
    def least_headroom_bytes(self) -> int:
        """Below this headroom, even the margin and the reserve cannot hold a rewrite."""
        return -self.margin_bytes - SMALL_CHANGE_BYTES

    def _rewrite_bytes(self) -> int:
        """Room to rewrite the database, as `forget` does: for its log, and maybe for a copy."""
        size = self._database.size_bytes()
        copies = 1 if size <= MOST_COPIED_IN_RAM_BYTES else 2
        return int(1.05 * copies * size) + 2 * SMALL_CHANGE_BYTES

    def fill_reserve(self) -> None:
        """Bring the reserve to its size, as far as there is room outside the margin."""
        wanted, held = self._wanted_reserve_bytes(), self.reserve_bytes
        if held < wanted:
            spare = self.free_bytes - self.margin_bytes // 2
            self._resize_unless_in_use(max(held, min(wanted, held + spare)))
        elif held > wanted + _OVERHEAD_BYTES:
            self._resize_unless_in_use(wanted)

    def _wanted_reserve_bytes(self) -> int:
        """Return the full size even on a roomy disk, which another program can fill at any time."""
        return self._rewrite_bytes() + self._database.unwritten_bytes()

    def trim_reserve(self, most_bytes: int) -> None:
        """On a roomy disk, make the reserve fit in what a budget leaves, until the next write."""
        if self._is_roomy() and self.reserve_bytes > most_bytes:
            self._resize_unless_in_use(max(0, most_bytes))

    def _is_roomy(self) -> bool:
        return self.headroom_bytes() > _ROOMY_BYTES

    def _resize_unless_in_use(self, size_bytes: int) -> None:
        # A memory works without its reserve, as on a read-only disk.
        with suppress(OSError), open(self._reserve, "ab", opener=private_opener) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if size_bytes > file.tell():
                os.posix_fallocate(file.fileno(), 0, size_bytes)
            else:
                file.truncate(size_bytes)

    @contextmanager
    def using_reserve(self, needed_bytes: int | None = None) -> Iterator[None]:
        """Free that much for the work, or enough to rewrite the database, if the disk lacks it.

        Afterwards the reserve takes back what it can. Call it outside any transaction.
        """
        needed_bytes = needed_bytes or self._rewrite_bytes() + self._database.unwritten_bytes()
        lacking, held = needed_bytes - self.free_bytes, self.reserve_bytes
        if lacking <= 0 or self._database.is_writing_here():
            yield
            return
        try:
            with released_reserve(self._folder, lacking), self._database.short_log():
                yield
        finally:
            self.empty_log()
            spare = max(0, self.free_bytes - _OVERHEAD_BYTES)
            wanted = min(held, self._wanted_reserve_bytes())
            self._resize_unless_in_use(min(wanted, self.reserve_bytes + spare))

    def empty_log(self) -> None:
        """Give back the room of SQLite's log, unless it is in use."""
        with suppress(StoreFailure):
            self._database.empty_log(wait_s=0)
