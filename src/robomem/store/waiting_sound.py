"""Holds the sound of doubtful utterances until a larger model has heard them again.

The files have no record, so they reach no export, backup, graph or other robot. Any of them may be
deleted at any time: the utterance then keeps its quick transcript.
"""

import hashlib
import logging
import time
from pathlib import Path

from robomem.records.errors import StoreFailure
from robomem.store.files import FOLDER_NAME, write_durably
from robomem.store.storage_queries import StorageQueries

log = logging.getLogger(__name__)

#: About an hour of speech.
MAX_BYTES = 120 * 10**6
MAX_AGE_S = 24 * 3600.0


class WaitingSound:
    def __init__(self, memory_folder: Path):
        # Under the evidence folder, the files count towards the memory's size.
        self._folder = memory_folder / FOLDER_NAME / "waiting"

    def add(self, utterance_id: str, wav: bytes) -> bool:
        """Keep an utterance's sound, and return whether there was room for it."""
        self.expire()
        if sum(map(StorageQueries.file_size, self._folder.glob("*"))) + len(wav) > MAX_BYTES:
            return False
        write_durably(self._path(utterance_id), wav)
        return True

    def read(self, utterance_id: str) -> bytes | None:
        try:
            return self._path(utterance_id).read_bytes()
        except FileNotFoundError:
            return None

    def discard(self, utterance_id: str) -> None:
        _unlink(self._path(utterance_id))

    def clear(self) -> int:
        """Delete all the sound, and return how many utterances had some."""
        paths = list(self._folder.glob("*"))
        for path in paths:
            _unlink(path)
        return len(paths)

    def expire(self) -> None:
        """Delete the sound that has waited for longer than `MAX_AGE_S`."""
        old = [path for path in self._folder.glob("*") if _age_s(path) > MAX_AGE_S]
        for path in old:
            _unlink(path)
        if old:
            log.warning("%d utterances waited a day for a second hearing, and get none", len(old))

    def _path(self, utterance_id: str) -> Path:
        # The id is hashed, so that a crafted id in an import cannot point to another path.
        return self._folder / f"{hashlib.sha256(utterance_id.encode()).hexdigest()[:32]}.wav"


def _age_s(path: Path) -> float:
    try:
        return abs(time.time() - path.stat().st_mtime)
    except FileNotFoundError:
        return 0.0


def _unlink(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise StoreFailure(f"cannot delete {path}: {error.strerror}") from error
