"""Where the sensing nodes keep percepts that a memory has yet to store."""

import hashlib
import os
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from robomem.records.errors import StoreFailure
from robomem.store.store import Store

#: In the store's `meta`: what tells this memory from any other, once a memory node has run.
MEMORY_ID = "ros.memory"
#: Speech reaches the spool only once it has ended and is transcribed.
_LATEST = timedelta(minutes=1)


def spool_root() -> Path:
    from platformdirs import user_state_path

    folder = os.environ.get("ROBOMEM_SPOOL")
    return Path(folder).expanduser() if folder else user_state_path("robomem") / "spool"


def spool_name(memory_id: str) -> str:
    return hashlib.sha256(memory_id.encode()).hexdigest()[:16]


def empty_spools(store: Store, since: datetime | None = None, until: datetime | None = None) -> int:
    """Empty this computer's waiting percepts, or those of a span. Returns how many.

    The files stay, so that the nodes' numbering has no gap.
    """
    memory_id, emptied = store.meta(MEMORY_ID), 0
    folder = spool_root() / spool_name(memory_id or "")
    for path in (*folder.glob("*/*.percept"), *folder.glob("*/unfinished")) if memory_id else ():
        try:
            with suppress(FileNotFoundError):  # it was stored meanwhile
                status = path.stat()
                is_early = since is not None and status.st_mtime < since.timestamp()
                is_late = until is not None and status.st_mtime > (until + _LATEST).timestamp()
                if status.st_size and not (is_early or is_late):
                    os.truncate(path, 0)
                    emptied += 1
        except OSError as error:
            raise StoreFailure(f"cannot empty {path}: {error.strerror}") from error
    return emptied
