"""Opens a memory's folder: creates the database in a new one, and detects a lost database."""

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
#: The files that a memory has beside its database. Any of them shows that a database existed.
_COMPANIONS = (
    *(f"{DATABASE_NAME}-wal", f"{DATABASE_NAME}-shm", RESERVE_NAME),
    *("ingest.lock", "ingest.holder", f"{FOLDER_NAME}/{FILE_PATTERN}"),
)
_MIN_PAGE_BYTES = 512


def has_memory(folder: Path) -> bool:
    """Return whether the folder holds a memory, even one whose database is lost."""
    return (folder / DATABASE_NAME).is_file() or _has_companions(folder)


def _has_companions(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in _COMPANIONS)


def database_loss(folder: Path) -> str | None:
    """Return a message if the memory's database file is missing or empty, and otherwise None.

    Call this before SQLite opens the file, because SQLite would create a new database there and
    delete the old write-ahead log.
    """
    path = folder / DATABASE_NAME
    if not path.exists():
        return f"{path} is missing, though the folder holds a memory's other files"
    return f"{path} is empty" if path.stat().st_size < _MIN_PAGE_BYTES else None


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
    # Opening needs disk space if the WAL files are missing or the format needs a migration, so
    # retry with space from the reserve.
    except DiskFull:
        with released_reserve(folder, SMALL_CHANGE_BYTES):
            return Database(folder / DATABASE_NAME)


def _create(folder: Path) -> None:
    """Create the database under a temporary name, and rename it when it is complete.

    An empty file under the real name therefore always means damage.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    unfinished = folder / f"{DATABASE_NAME}.new"
    with _locked(folder):
        if has_memory(folder):  # Another process created it first.
            return
        try:
            _delete_database(unfinished)
            database = Database(unfinished)
            try:
                database.truncate_wal()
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
