"""The queries that consolidation needs: disk usage, changed records and obsolete rows."""

import json
from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import TypeVar, cast

from robomem.records import codec
from robomem.records.base import Record
from robomem.records.outcomes import Trace
from robomem.records.times import from_ns, to_us
from robomem.store.database import Database
from robomem.store.outbox import Outbox
from robomem.store.scope import Scope
from robomem.store.search.blocks import start_epoch
from robomem.store.search.record_keys import keys_of

R = TypeVar("R", bound=Record)

#: Times are grouped by quarter hour of UTC, because midnight in every time zone falls on one.
_QUARTER_US = 900 * 10**6


class StorageQueries:
    def __init__(self, database: Database, folder: Path):
        self._database = database
        self._folder = folder

    def size(self) -> int:
        """Return the bytes of the database and evidence files, without the write-ahead log."""
        value = self._database.value
        files = sum(map(self.file_size, self._folder.glob("evidence/*/*")))
        return value("PRAGMA page_count") * value("PRAGMA page_size") + files

    @staticmethod
    def file_size(path: Path) -> int:
        try:
            return path.stat().st_size
        except FileNotFoundError:  # Another process deleted it meanwhile.
            return 0

    def free(self) -> int:
        """Return the bytes in the database's free pages, which `Store.compact` releases."""
        value = self._database.value
        return value("PRAGMA freelist_count") * value("PRAGMA page_size")

    def drop_removals(self, types: Collection[type[Record]]) -> None:
        """Clear the log of deletions for these types.

        Do not pass a type that a `RecordCache` tracks, because the cache would miss the deletions.
        """
        Outbox(self._database).drop_unsynced_deletions()
        condition, parameters = Scope(types).sql()
        self._database.rows(f"DELETE FROM removals WHERE {condition}", parameters)
        # The search indexes read that log too, so they must reload. Traces are not indexed.
        if set(types) != {Trace}:
            start_epoch(self._database)

    def times_changed(
        self, types: Collection[type[Record]], version: int, since: datetime
    ) -> list[datetime]:
        """Return the start of each quarter hour in which a changed or recent record starts.

        A record counts if it was written after `version`, or if it starts at or after `since`.
        """
        condition, parameters = Scope(types).sql()
        quarters = f"SELECT time_us / {_QUARTER_US} FROM records WHERE {condition}"
        rows = self._database.rows(
            f"{quarters} AND version > ? UNION {quarters} AND time_us >= ?",
            [*parameters, version, *parameters, to_us(since)],
        )
        return [from_ns(quarter * _QUARTER_US * 1000) for (quarter,) in rows]

    def starting(
        self, types: Collection[type[Record]], first: datetime, last: datetime
    ) -> list[Record]:
        """Return the records that start between `first` and `last`, oldest first."""
        condition, parameters = Scope(types, until=last).sql()
        rows = self._database.rows(
            f"SELECT body FROM records WHERE {condition} AND time_us >= ? ORDER BY time_us, key",
            [*parameters, to_us(first)],
        )
        return [codec.decode(body) for (body,) in rows]

    def last_key(self) -> int:
        """Return the newest record's key. Keys grow in the order in which records are added."""
        return self._database.value("SELECT coalesce(max(key), 0) FROM records")

    def keys(self, record_ids: Collection[str]) -> dict[str, int]:
        return keys_of(self._database, record_ids)

    def referring(self, record_type: type[R], field: str, ids: Collection[str]) -> list[R]:
        """Return the records whose `field` holds one of the ids. It uses no index, so is slow."""
        rows = self._database.rows(
            "SELECT body FROM records WHERE type = ? AND body ->> ? IN"
            " (SELECT value FROM json_each(?))",
            [record_type.type_name(), field, json.dumps(list(ids))],
        )
        return [cast(R, codec.decode(body)) for (body,) in rows]

    def ids_with_queued_jobs(self, kind: str) -> set[str]:
        """Return the ids of the records that have a queued job of this kind."""
        rows = self._database.rows("SELECT record_id FROM jobs WHERE kind = ?", [kind])
        return {record_id for (record_id,) in rows}

    def drop_orphaned_jobs(self) -> None:
        self._database.rows("DELETE FROM jobs WHERE record_id NOT IN (SELECT id FROM records)")
