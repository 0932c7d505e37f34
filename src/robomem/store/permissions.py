"""Sets file permissions so that only a memory's owner has access."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMORY_FILES = ("memory.sqlite*", "memory.reserve", "evidence", "ingest.lock", "ingest.holder")
_GROUP_AND_OTHER_BITS = 0o077


def private_opener(path: str, flags: int) -> int:
    """An `opener` for `open` that creates files which only their owner can ever read."""
    return os.open(path, flags, 0o600)


def exposed(folder: Path) -> Iterator[Path]:
    """Yield the memory's files and folders to which other users have access.

    The folder itself is left out if it also holds unrelated files, as a home folder does.
    """
    parts = {path for pattern in _MEMORY_FILES for path in folder.glob(pattern)}
    if parts == set(folder.iterdir()) and not folder.stat().st_mode & stat.S_ISVTX:
        parts.add(folder)
    for path in sorted(parts):
        with suppress(FileNotFoundError):  # The WAL may be deleted meanwhile.
            if path.stat().st_mode & _GROUP_AND_OTHER_BITS:
                yield path


def restrict(folder: Path) -> None:
    """Remove other users' access where the file system allows. `robomem check` reports the rest."""
    with suppress(OSError):
        for path in exposed(folder):
            path.chmod(stat.S_IMODE(path.stat().st_mode) & ~_GROUP_AND_OTHER_BITS)
