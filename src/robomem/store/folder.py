"""Tells a memory's folder from a new one, and creates the database in a new one."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from robomem.records.errors import BadInput, StoreFailure
from robomem.store.database import Database, DiskFull
from robomem.store.disk import RESERVE_NAME, SMALL_CHANGE_BYTES, released_reserve
from robomem.store.files import FILE_PATTERN, FOLDER_NAME, sync_folder

DATABASE_NAME = "memory.sqlite"
#: What a memory keeps beside its database. Any of it shows that there has been a database.
_COMPANIONS = (
    *(f"{DATABASE_NAME}-wal", f"{DATABASE_NAME}-shm", RESERVE_NAME),
    *("ingest.lock", "ingest.holder", f"{FOLDER_NAME}/{FILE_PATTERN}"),
)
_SMALLEST_PAGE_BYTES = 512


def has_memory(folder: Path) -> bool:
    """Whether the folder holds a memory, or what is left of one."""
    return (folder / DATABASE_NAME).is_file() or _has_companions(folder)


def _has_companions(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in _COMPANIONS)


def database_loss(folder: Path) -> str | None:
    """For a memory's folder, say so if the database is missing or empty.

    Ask before SQLite opens it, as SQLite starts a new database there and deletes the old log.
    """
    path = folder / DATABASE_NAME
    if not path.exists():
        return f"{path} is missing, though the folder holds a memory's other files"
    return f"{path} is empty" if path.stat().st_size < _SMALLEST_PAGE_BYTES else None


def damaged(cause: str) -> StoreFailure:
    return StoreFailure(
        f"the memory is damaged: {cause}. Use a backup, or move the folder away to start anew"
    )


def open_database(folder: Path, *, create: bool) -> Database:
    try:
        if folder.exists() and not folder.is_dir():
            raise BadInput(f"{folder} is a file, but a memory is a folder")
        if not has_memory(folder):
            if not create:
                raise BadInput(f"there is no memory at {folder}; `robomem ingest` starts one")
            _create(folder)
        if cause := database_loss(folder):
            raise damaged(cause)
    except OSError as error:
        raise BadInput(f"cannot keep a memory at {folder}: {error.strerror}") from error
    try:
        return Database(folder / DATABASE_NAME)
    except DiskFull:  # SQLite's own files were not copied along, or the format needs an upgrade
        with released_reserve(folder, SMALL_CHANGE_BYTES):
            return Database(folder / DATABASE_NAME)


def _create(folder: Path) -> None:
    """The database gets its name only once it is whole, so an empty one always means damage."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    unfinished = folder / f"{DATABASE_NAME}.new"
    with _locked(folder):
        if has_memory(folder):  # another process was first
            return
        try:
            _delete_database(unfinished)
            database = Database(unfinished)
            try:
                database.empty_log()
            finally:
                database.close()
            unfinished.rename(folder / DATABASE_NAME)
            sync_folder(folder)
        finally:
            _delete_database(unfinished)


def _delete_database(path: Path) -> None:
    for suffix in ("", "-wal", "-shm", "-journal"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
