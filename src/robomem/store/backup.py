"""Backs up a memory while other processes may be writing to it."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import apsw

from robomem.records.episodes import Evidence
from robomem.records.errors import BadInput, StoreFailure
from robomem.records.reports import BackupSummary
from robomem.store.files import FILE_PATTERN, FOLDER_NAME, sync_folder, write_durably
from robomem.store.folder import DATABASE_NAME
from robomem.store.health import read_only
from robomem.store.store import PURGE_DUE, Store

_ATTEMPTS = 3

ReadFile = Callable[[Evidence], bytes | None]


def back_up(folder: Path, target: Path, copy_into: Callable[[Path], object]) -> BackupSummary:
    """Make a backup at `target`, with `copy_into` filling an empty temporary folder.

    The folder is renamed to `target` only when it is complete.
    """
    target = target.resolve()
    try:
        if target.is_relative_to(folder.resolve()):
            raise BadInput(f"{target} is in the memory's own folder; a backup belongs elsewhere")
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise BadInput(f"{target} exists already; give a new or empty folder")
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(".partial", f"{target.name}.", target.parent))
    except OSError as error:
        raise BadInput(f"cannot keep a backup at {target}: {error.strerror}") from error
    try:
        copy_into(partial)
        summary = _summary(partial, target)
        sync_folder(partial)
        partial.rename(target)
        sync_folder(target.parent)
    except (OSError, apsw.Error) as error:
        raise StoreFailure(f"cannot back up to {target}: {error}") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return summary


def _summary(folder: Path, target: Path) -> BackupSummary:
    with closing(Store(folder, create=False)) as copy:
        records = copy.size()
    return BackupSummary(
        path=str(target),
        records=records,
        files=len(list((folder / FOLDER_NAME).glob(FILE_PATTERN))),
        size_bytes=sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()),
    )


def copy_store(store: Store, into: Path, read_file: ReadFile) -> None:
    """Copy an undamaged store, and start again if records are erased during the copy."""
    for _ in range(_ATTEMPTS):
        erasures = len(store.tombstones)
        _copy(store, into, read_file)
        if erasures == len(store.tombstones):
            return
        shutil.rmtree(into)
        into.mkdir(mode=0o700)
    raise StoreFailure("records kept being erased during the backup; try again")


def _copy(store: Store, folder: Path, read_file: ReadFile) -> None:
    (folder / DATABASE_NAME).touch(mode=0o600)
    # Copy through a read-only connection, whose snapshot blocks no writer.
    with closing(read_only(store.folder)) as source:
        source.execute("VACUUM INTO ?", [str(folder / DATABASE_NAME)])
    with closing(Store(folder, create=False)) as copy:
        copy.journal.end()
        for evidence in copy.scan(Evidence):
            if (data := read_file(evidence)) is not None:
                write_durably(copy.files.path(evidence), data)
            elif store.get(evidence.id) is None:  # The record was deleted after the snapshot.
                copy.delete(evidence.id)
            else:
                copy.files.mark_missing(evidence)
        if copy.meta(PURGE_DUE):  # A purge is pending, so the indexes still hold erased words.
            copy.purge()
