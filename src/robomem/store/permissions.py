"""Keeps a memory to its owner."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_OURS = ("memory.sqlite*", "memory.reserve", "evidence", "ingest.lock", "ingest.holder")
_OTHERS = 0o077


def private_opener(path: str, flags: int) -> int:
    """For `open`, so that a new file is never readable by others, not even briefly."""
    return os.open(path, flags, 0o600)


def exposed(folder: Path) -> Iterator[Path]:
    """The parts of a memory to which others have access.

    A folder that also holds other things, such as a home folder, is not ours to close.
    """
    parts = {path for pattern in _OURS for path in folder.glob(pattern)}
    if parts == set(folder.iterdir()) and not folder.stat().st_mode & stat.S_ISVTX:
        parts.add(folder)
    for path in sorted(parts):
        with suppress(FileNotFoundError):  # the log goes when the last process closes
            if path.stat().st_mode & _OTHERS:
                yield path


def restrict(folder: Path) -> None:
    """Some file systems have no modes. `robomem check` reports what stays open."""
    with suppress(OSError):
        for path in exposed(folder):
            path.chmod(stat.S_IMODE(path.stat().st_mode) & ~_OTHERS)
