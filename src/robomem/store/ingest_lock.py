"""A file lock that lets one process ingest at a time. The OS releases it if the process dies."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from robomem.records.errors import MemoryBusy, StoreFailure
from robomem.records.times import now


@contextmanager
def ingest_lock(folder: Path, holder: str) -> Iterator[None]:
    # Imported late, because it loads asyncio, which slows start-up for reads.
    from filelock import FileLock, Timeout

    lock = FileLock(folder / "ingest.lock", mode=0o600, thread_local=False)
    holder_file = folder / "ingest.holder"
    try:
        lock.acquire(timeout=0)
    except Timeout:
        who = holder_file.read_text() if holder_file.exists() else ""
        raise MemoryBusy(
            f"{folder} is held by {who or 'another process'}; only one may ingest at a time"
        ) from None
    except OSError as error:
        raise StoreFailure(f"cannot lock {folder}: {error.strerror}") from error
    try:
        # This file only says who holds the lock, so a full disk must not fail the ingest here.
        with suppress(OSError):
            holder_file.touch(mode=0o600)
            holder_file.write_text(
                f"{holder} (process {os.getpid()} on {socket.gethostname()}, "
                f"since {now().isoformat(timespec='seconds')})",
                errors="replace",
            )
        yield
    finally:
        lock.release()
