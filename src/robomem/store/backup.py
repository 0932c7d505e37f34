"""Copies a memory while others write to it."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import apsw

from robomem.records.episodes import Evidence
from robomem.records.errors import BadInput, StoreFailure
from robomem.records.reports import BackupSummary
from robomem.store.files import sync_folder, write_durably
from robomem.store.folder import DATABASE_NAME
from robomem.store.health import read_only
from robomem.store.store import PURGE_DUE, Store

_ATTEMPTS = 3


def back_up(store: Store, target: Path) -> BackupSummary:
    """The copy gets its name only once it is whole."""
    target = target.resolve()
    try:
        if target.is_relative_to(store.folder.resolve()):
            raise BadInput(f"{target} is in the memory's own folder; a backup belongs elsewhere")
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise BadInput(f"{target} exists already; give a new or empty folder")
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(".partial", f"{target.name}.", target.parent))
    except OSError as error:
        raise BadInput(f"cannot keep a backup at {target}: {error.strerror}") from error
    try:
        summary = _copy_without_the_forgotten(store, partial, target)
        partial.rename(target)
        sync_folder(target.parent)
    except (OSError, apsw.Error) as error:
        raise StoreFailure(f"cannot back up to {target}: {error}") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return summary


def _copy_without_the_forgotten(store: Store, partial: Path, target: Path) -> BackupSummary:
    for _ in range(_ATTEMPTS):
        erasures = len(store.tombstones)
        summary = _copy(store, partial, target)
        if erasures == len(store.tombstones):
            return summary
        shutil.rmtree(partial)
        partial.mkdir(mode=0o700)
    raise StoreFailure("records kept being erased during the backup; try again")


def _copy(store: Store, folder: Path, target: Path) -> BackupSummary:
    (folder / DATABASE_NAME).touch(mode=0o600)
    with closing(read_only(store.folder)) as source:  # one snapshot, and no writer waits for it
        source.execute("VACUUM INTO ?", [str(folder / DATABASE_NAME)])
    with closing(Store(folder, create=False)) as copy:
        copy.journal.end()
        files = 0
        for evidence in copy.scan(Evidence):
            if (data := store.files.read(evidence)) is not None:
                write_durably(copy.files.path(evidence), data)
                files += 1
            elif store.get(evidence.id) is None:  # dropped since the snapshot
                copy.delete(evidence.id)
        if copy.meta(PURGE_DUE):  # the indexes still hold words that were erased
            copy.purge()
        records = copy.size()
    sync_folder(folder)
    size_bytes = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return BackupSummary(path=str(target), records=records, files=files, size_bytes=size_bytes)
