"""Scans the rows of a ROS 2 bag's SQLite file that is cut short, damaged, or left with its log."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import apsw
from rosbags.interfaces import Connection

from robomem.sources.bags.recovery import MessageEntry, make_connection

#: After a damaged row, ever further rows are tried, up to this far on.
_MAX_SKIP_ROWS = 2**24


def write_ahead_log(path: Path) -> Path | None:
    """Return the log in which a killed recorder left its latest messages, if there is one."""
    log = path.with_name(f"{path.name}-wal")
    return log if log.is_file() and log.stat().st_size else None


class SqliteScanner:
    """Its positions are row ids."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.connections: dict[int, Connection] = {}
        self.faults = ["was never closed"] if write_ahead_log(path) else []
        with closing(self._open()) as database:
            definitions = {}
            with suppress(apsw.Error):  # Bags from before Iron have no such table.
                query = "SELECT topic_type, encoding, encoded_message_definition"
                rows = database.execute(f"{query} FROM message_definitions")
                definitions = {name: (encoding, text) for name, encoding, text in rows}
            for number, topic, kind in database.execute("SELECT id, name, type FROM topics"):
                encoding, text = definitions.get(kind, ("", ""))
                self.connections[number] = make_connection(
                    number, topic, kind, encoding, text, is_ros1=False
                )

    def scan(self, position: int) -> Iterator[tuple[int, list[MessageEntry]]]:
        query = "SELECT id, topic_id, timestamp, data FROM messages WHERE id >= ? ORDER BY id"
        skip = 0
        with closing(self._open()) as database:
            while skip <= _MAX_SKIP_ROWS:
                try:
                    for number, topic, logged_ns, data in database.execute(
                        query, [position + skip]
                    ):
                        if not (isinstance(logged_ns, int) and isinstance(data, bytes)):
                            raise apsw.CorruptError
                        position, skip = number + 1, 0
                        yield position, [MessageEntry(topic, logged_ns, data)]
                    return
                except apsw.CorruptError:
                    self.faults = ["is cut short or damaged"]
                    skip += 1 + skip // 8

    def _open(self) -> apsw.Connection:
        # Without locks, and in exclusive mode, SQLite reads the log and makes no file beside it.
        flags = apsw.SQLITE_OPEN_READONLY
        database = apsw.Connection(str(self._path), flags=flags, vfs="unix-none")
        database.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        # This makes SQLite accept a file that is shorter than its header says.
        database.config(apsw.SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1)
        database.execute("PRAGMA locking_mode = EXCLUSIVE").fetchall()
        return database
