"""Follows changes to the records, whichever process makes them, by their version numbers."""

from typing import Generic, TypeVar, cast

from robomem.records import codec
from robomem.records.base import Record
from robomem.store.database import Database
from robomem.store.scope import Scope

R = TypeVar("R", bound=Record)


class RecordCache(Generic[R]):
    """An in-memory copy of all the records of some types."""

    def __init__(self, database: Database, *types: type[R]):
        self._database = database
        self._condition, self._parameters = Scope(types).sql()
        self._sequence = 0
        self._rollbacks = database.rollbacks
        self.records: dict[str, R] = {}

    def refresh(self) -> list[tuple[R | None, R | None]]:
        """Apply the changes since the last call, and return each as (before, after)."""
        with self._database.lock:
            changes: list[tuple[R | None, R | None]] = []
            if self._rollbacks != self._database.rollbacks:
                changes = [(record, None) for record in self.records.values()]
                self.records, self._sequence = {}, 0
                self._rollbacks = self._database.rollbacks
            sequence = self._database.sequence
            if sequence == self._sequence:
                return changes
            if self.records:
                for (record_id,) in self._since("id", "removals"):
                    if record_id in self.records:
                        changes.append((self.records.pop(record_id), None))
            for (body,) in self._since("body", "records"):
                record = cast(R, codec.decode(body))
                changes.append((self.records.get(record.id), record))
                self.records[record.id] = record
            self._sequence = sequence
            return changes

    def _since(self, column: str, table: str) -> list[tuple[str]]:
        return self._database.rows(
            f"SELECT {column} FROM {table} WHERE {self._condition} AND version > ?",
            [*self._parameters, self._sequence],
        )


class ChangeFeed(Generic[R]):
    """Reports the records that are added after the feed is created, and later changes to those."""

    def __init__(self, database: Database, *types: type[R]):
        self._database = database
        self._condition, self._parameters = Scope(types).sql()
        self._version = database.sequence
        self._key = database.value("SELECT coalesce(max(key), 0) FROM records")

    def poll(self) -> list[R]:
        rows = self._database.rows(
            "SELECT version, body FROM records INDEXED BY records_by_version"
            f" WHERE {self._condition} AND version > ? AND key > ? ORDER BY version",
            [*self._parameters, self._version, self._key],
        )
        self._version = rows[-1][0] if rows else self._version
        return [cast(R, codec.decode(body)) for _, body in rows]
