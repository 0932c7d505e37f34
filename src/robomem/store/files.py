"""Reads and writes evidence files: keyframes, image crops and voice clips."""

import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from robomem.records.episodes import Evidence
from robomem.records.errors import StoreFailure
from robomem.store.database import Database
from robomem.store.permissions import private_opener

FOLDER_NAME = "evidence"
FILE_PATTERN = "??/" + "[0-9a-f]" * 32 + ".*"


def _stem(evidence_id: str) -> str:
    # The id is hashed, so that a crafted id in an import cannot point to another path.
    return hashlib.sha256(evidence_id.encode()).hexdigest()[:32]


def file_of(memory_folder: Path, evidence: Evidence) -> Path:
    stem, suffix = _stem(evidence.id), "wav" if evidence.kind == "voice" else "jpg"
    return memory_folder / FOLDER_NAME / stem[:2] / f"{stem}.{suffix}"


def read_checked(memory_folder: Path, evidence: Evidence, crc: int | None) -> bytes | None:
    """Return the evidence file's bytes, or None if the record never had a file.

    Raises `StoreFailure` if the file is missing, unreadable or fails its checksum.
    """
    path = file_of(memory_folder, evidence)
    try:
        data = path.read_bytes()
    except OSError as error:
        if isinstance(error, FileNotFoundError) and crc is None:
            return None
        raise StoreFailure(f"{path} cannot be read: {error.strerror}") from error
    if not data or crc not in (None, zlib.crc32(data)):
        raise StoreFailure(f"{path} is not as it was written")
    return data


def stray_files(memory_folder: Path, evidence_ids: Iterable[str]) -> Iterator[Path]:
    """Yield the files that belong to none of these records, as left by a crash or a rollback."""
    stems = set(map(_stem, evidence_ids))
    for path in (memory_folder / FOLDER_NAME).glob(FILE_PATTERN):
        if path.stem not in stems or path.suffix == ".partial":
            yield path


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_durably(path: Path, data: bytes) -> None:
    """Write a file atomically, and sync it so that it survives a power cut."""
    partial = path.with_suffix(".partial")
    try:
        for folder in (path.parent.parent, path.parent):
            if not folder.is_dir():
                folder.mkdir(mode=0o700, exist_ok=True)
                sync_folder(folder.parent)
        with open(partial, "wb", opener=private_opener) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise StoreFailure(f"cannot write {path}: {error.strerror}") from error


class EvidenceFiles:
    def __init__(self, memory_folder: Path, database: Database):
        self._folder = memory_folder
        self._database = database

    def path(self, evidence: Evidence) -> Path:
        return file_of(self._folder, evidence)

    def write(self, evidence: Evidence, data: bytes) -> None:
        """Write the file. Call this in the transaction that stores its record."""
        write_durably(self.path(evidence), data)
        self._database.rows(
            "INSERT OR REPLACE INTO files VALUES (?, ?)", (evidence.id, zlib.crc32(data))
        )

    def read(self, evidence: Evidence) -> bytes | None:
        try:
            return self.path(evidence).read_bytes()
        except FileNotFoundError:
            return None

    def checksum(self, evidence: Evidence) -> int | None:
        """Return the file's stored CRC, or None if the record is deleted or never had a file."""
        return self._database.value("SELECT crc FROM files WHERE id = ?", [evidence.id])

    def mark_missing(self, evidence: Evidence) -> None:
        """Note that the record has no file, so that `check` does not look for one."""
        self._database.rows("DELETE FROM files WHERE id = ?", [evidence.id])

    def sweep(self) -> None:
        """Delete the files that have no record.

        This runs in a transaction, so that nobody can be writing a new file meanwhile.
        """
        with self._database.transaction():
            rows = self._database.rows(
                "SELECT id FROM records WHERE type = 'evidence' UNION SELECT id FROM journal"
            )
            for path in stray_files(self._folder, (evidence_id for (evidence_id,) in rows)):
                try:
                    path.unlink(missing_ok=True)
                except OSError as error:
                    raise StoreFailure(f"cannot delete {path}: {error.strerror}") from error
