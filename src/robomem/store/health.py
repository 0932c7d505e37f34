"""Quick health checks of a memory, through a read-only connection."""

import zlib
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import apsw

from robomem.records.errors import StoreFailure
from robomem.store import schema
from robomem.store.database import DiskFull, is_disk_full
from robomem.store.folder import DATABASE_NAME, damaged, database_loss
from robomem.store.jobs import MAX_ATTEMPTS

_BUSY_TIMEOUT_MS = 5000
#: SQLite's integrity check covers page structure but not content, so this query checks content.
_FIND_CORRUPT_CONTENT = """
SELECT id || ' is not as it was written' FROM records WHERE crc != crc32(CAST(body AS BLOB))
UNION ALL SELECT 'the setting ' || name || ' is damaged' FROM meta
    WHERE typeof(value) = 'text' AND instr(CAST(value AS BLOB), x'00')
LIMIT 1
"""


@dataclass(frozen=True)
class Health:
    format: int
    meta: dict[str, Any]
    records: int
    waiting_jobs: int
    failed_jobs: int
    #: Changes that Neo4j has yet to receive.
    outbox: int


def read_health(folder: Path) -> Health:
    """Return the memory's format, settings and counts.

    Raises `BadInput` for another program's file or a newer format, and `StoreFailure` for any other
    fault.
    """
    if cause := database_loss(folder):
        raise damaged(cause)
    try:
        with closing(read_only(folder)) as connection:
            version = schema.check_format(connection, schema.MIGRATIONS)
            counts = connection.execute(
                "SELECT (SELECT count(*) FROM records),"
                " (SELECT count(*) FROM jobs WHERE attempts < ?1),"
                " (SELECT count(*) FROM jobs WHERE attempts >= ?1), (SELECT count(*) FROM outbox)",
                [MAX_ATTEMPTS],
            ).get
            meta: Any = connection.execute("SELECT name, value FROM meta").fetchall()
            return Health(version, dict(meta), *counts)
    except apsw.Error as error:
        raise StoreFailure(f"{folder / DATABASE_NAME}: {error}") from error


def first_damage(folder: Path) -> str | None:
    """Read every page and record, and describe the first damage found, if there is any.

    Raises `BadInput` for another program's file or a newer format.
    """
    if cause := database_loss(folder):
        return cause
    try:
        with closing(read_only(folder)) as connection:
            schema.check_format(connection, schema.MIGRATIONS)
            connection.create_scalar_function("crc32", cast(Any, zlib.crc32), 1, deterministic=True)
            verdict = connection.execute("PRAGMA integrity_check(1)").get
            if verdict == "ok":
                verdict = connection.execute(_FIND_CORRUPT_CONTENT).get or verdict
    except (apsw.CantOpenError, apsw.ReadOnlyError, apsw.BusyError) as error:
        raise StoreFailure(f"{folder / DATABASE_NAME}: {error}") from error
    except (apsw.Error, UnicodeDecodeError) as error:
        if isinstance(error, apsw.IOError) and is_disk_full(folder):
            raise DiskFull(f"{folder} cannot be read while its disk is full") from error
        verdict = error
    return None if verdict == "ok" else " ".join(str(verdict).split())


def ingest_holder(folder: Path) -> str | None:
    """Describe the process that is ingesting, or return None if there is none.

    The file `ingest.holder` describes that process but remains after it ends, so the lock itself is
    tested.
    """
    from filelock import FileLock, Timeout

    holder_file = folder / "ingest.holder"
    if not holder_file.exists():
        return None
    try:
        with FileLock(folder / "ingest.lock", timeout=0, mode=0o600):
            return None
    except Timeout:
        return holder_file.read_text() or "another process"


def read_only(folder: Path) -> apsw.Connection:
    connection = apsw.Connection(str(folder / DATABASE_NAME), flags=apsw.SQLITE_OPEN_READONLY)
    connection.set_busy_timeout(_BUSY_TIMEOUT_MS)
    return connection
