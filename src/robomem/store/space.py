"""What consolidation asks of the database: what has changed, and what takes needless room."""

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
from robomem.store.search.marking import keys_of

R = TypeVar("R", bound=Record)

#: Every time zone's days begin on a quarter of an hour.
_QUARTER_US = 900 * 10**6


class Space:
    def __init__(self, database: Database, folder: Path):
        self._database = database
        self._folder = folder

    def size(self) -> int:
        """Bytes of the database and the evidence, without SQLite's log, which comes and goes."""
        value = self._database.value
        files = sum(map(self.file_size, self._folder.glob("evidence/*/*")))
        return value("PRAGMA page_count") * value("PRAGMA page_size") + files

    @staticmethod
    def file_size(path: Path) -> int:
        try:
            return path.stat().st_size
        except FileNotFoundError:  # another process dropped it meanwhile
            return 0

    def free(self) -> int:
        """Bytes of the database's empty pages, which `Store.compact` gives back."""
        value = self._database.value
        return value("PRAGMA freelist_count") * value("PRAGMA page_size")

    def drop_removals(self, types: Collection[type[Record]]) -> None:
        """Forget that records of these types were deleted. No mirror may follow them."""
        Outbox(self._database).drop_needless_marks()
        condition, parameters = Scope(types).sql()
        self._database.rows(f"DELETE FROM removals WHERE {condition}", parameters)
        if set(types) != {Trace}:  # the indexes follow deletions too, but hold no traces
            start_epoch(self._database)

    def times_changed(
        self, types: Collection[type[Record]], version: int, since: datetime
    ) -> list[datetime]:
        """Quarter hours with a record that changed after `version`, or starts from `since` on."""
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
        """The records that start in that time, oldest first."""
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
        """The records with one of the ids in a field. No index helps, so it is slow."""
        rows = self._database.rows(
            "SELECT body FROM records WHERE type = ? AND body ->> ? IN"
            " (SELECT value FROM json_each(?))",
            [record_type.type_name(), field, json.dumps(list(ids))],
        )
        return [cast(R, codec.decode(body)) for (body,) in rows]

    def awaited_ids(self, kind: str) -> set[str]:
        """The records that a background job of that kind has yet to read."""
        rows = self._database.rows("SELECT record_id FROM jobs WHERE kind = ?", [kind])
        return {record_id for (record_id,) in rows}

    def drop_needless_jobs(self) -> None:
        self._database.rows("DELETE FROM jobs WHERE record_id NOT IN (SELECT id FROM records)")
