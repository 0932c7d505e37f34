"""An on-disk queue that holds percepts until the memory node has stored them."""

import fcntl
import os
import re
import threading
import uuid
from contextlib import suppress
from pathlib import Path

from robomem.records.errors import BadInput
from robomem.store.disk import can_spool

_FILE_NAME = re.compile(r"([0-9a-f]{32})-(\d+)\.percept")
_UNFINISHED = "unfinished"


class PerceptSpool:
    """A queue of numbered files that survives restarts. One thread puts, and another may release.

    The files contain faces and speech, so only their owner can read them.
    """

    def __init__(self, folder: Path, max_bytes: int = 2**30) -> None:
        self.folder = folder
        self.dropped = 0
        self._max_bytes = max_bytes
        self._lock = threading.Lock()
        try:
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            folder.chmod(0o700)
            self._descriptor = _claim(folder)
            (folder / _UNFINISHED).unlink(missing_ok=True)
            found = [
                match for path in folder.iterdir() if (match := _FILE_NAME.fullmatch(path.name))
            ]
            #: The id under which the percepts are numbered. An empty spool restarts at 1, so it
            #: takes a new id, to which the memory node's earlier receipts do not apply.
            self.sender = found[0][1] if found else uuid.uuid4().hex
            numbers = [int(match[2]) for match in found if match[1] == self.sender]
            self._sizes = {number: self._path(number).stat().st_size for number in numbers}
        except OSError as error:
            raise BadInput(f"the spool {folder} cannot be used: {error.strerror}") from None
        self._bytes = sum(self._sizes.values())
        #: The sequence numbers of the percepts in the spool.
        self.numbers = range(min(numbers, default=1), max(numbers, default=0) + 1)

    def put(self, data: bytes) -> bool:
        """Append a percept. Return False if the spool is full or its disk is nearly full."""
        number = self.numbers.stop
        if self._bytes + len(data) > self._max_bytes or not self._write(number, data):
            self.dropped += 1
            return False
        with self._lock:
            self._sizes[number] = len(data)
            self._bytes += len(data)
            self.numbers = range(self.numbers.start, number + 1)
        return True

    def read(self, number: int) -> bytes:
        """Return a percept's bytes, which are empty if its file has been lost."""
        try:
            return self._path(number).read_bytes()
        except OSError:
            return b""

    def release(self, up_to: int) -> None:
        """Delete the percepts numbered up to and including `up_to`."""
        with self._lock:
            while self.numbers and self.numbers.start <= up_to:
                with suppress(OSError):
                    self._path(self.numbers.start).unlink()
                self._bytes -= self._sizes.pop(self.numbers.start, 0)
                self.numbers = self.numbers[1:]

    def close(self) -> None:
        with suppress(OSError):  # `rmdir` fails unless the folder is empty.
            self.folder.rmdir()
            self.folder.parent.rmdir()
        os.close(self._descriptor)

    def _path(self, number: int) -> Path:
        return self.folder / f"{self.sender}-{number:09d}.percept"

    def _write(self, number: int, data: bytes) -> bool:
        unfinished = self.folder / _UNFINISHED
        try:
            if not can_spool(self.folder, len(data)):
                return False
            unfinished.touch(mode=0o600)
            with unfinished.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            unfinished.rename(self._path(number))
            # Sync the folder too. If a power cut undid the rename, this number would be used twice.
            os.fsync(self._descriptor)
        except OSError:
            with suppress(OSError):
                unfinished.unlink()
            return False
        return True


def _claim(folder: Path) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise BadInput(f"another node of this name uses the spool {folder}") from None
    return descriptor
