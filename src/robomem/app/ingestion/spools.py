"""Finds and empties the spools: folders where sensing nodes queue percepts for the memory node."""

import hashlib
import os
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from robomem.records.errors import StoreFailure
from robomem.store.store import Store

#: The key in the store's `meta` table of the memory's unique id, which the memory node creates.
MEMORY_ID = "ros.memory"
#: How long after its own time a percept may reach the spool. Speech must first end and be
#: transcribed.
_MAX_SPOOL_DELAY = timedelta(minutes=1)


def spool_root() -> Path:
    from platformdirs import user_state_path

    folder = os.environ.get("ROBOMEM_SPOOL")
    return Path(folder).expanduser() if folder else user_state_path("robomem") / "spool"


def spool_name(memory_id: str) -> str:
    return hashlib.sha256(memory_id.encode()).hexdigest()[:16]


def empty_spools(store: Store, since: datetime | None = None, until: datetime | None = None) -> int:
    """Erase this computer's spooled percepts, or those in a time span, and return how many.

    The files are truncated and not deleted, so that the nodes' sequence numbers have no gap.
    """
    memory_id, emptied = store.meta(MEMORY_ID), 0
    folder = spool_root() / spool_name(memory_id or "")
    for path in (*folder.glob("*/*.percept"), *folder.glob("*/unfinished")) if memory_id else ():
        try:
            # The memory node may store and delete the file meanwhile.
            with suppress(FileNotFoundError):
                status = path.stat()
                is_early = since is not None and status.st_mtime < since.timestamp()
                is_late = (
                    until is not None and status.st_mtime > (until + _MAX_SPOOL_DELAY).timestamp()
                )
                if status.st_size and not (is_early or is_late):
                    os.truncate(path, 0)
                    emptied += 1
        except OSError as error:
            raise StoreFailure(f"cannot empty {path}: {error.strerror}") from error
    return emptied
