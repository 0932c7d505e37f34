"""Tracks the records that Neo4j has yet to receive.

Each such record has one mark, which identifies the record and its version but holds no content.
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

from robomem.store.database import Database

_GIVEN = "(SELECT value FROM json_each(?1))"
_OF_IDS = (
    f"key IN (SELECT key FROM records WHERE id IN {_GIVEN}"
    f" UNION ALL SELECT key FROM outbox WHERE removed_id IN {_GIVEN})"
)
_MARKS = (
    "SELECT coalesce(removed_id, (SELECT id FROM records WHERE records.key = outbox.key)), version"
    " FROM outbox"
)


class Mark(NamedTuple):
    id: str
    #: The store's change counter at the record's last change, which may be its deletion.
    version: int


class Outbox:
    def __init__(self, database: Database):
        self._database = database

    def __len__(self) -> int:
        return self._database.value("SELECT count(*) FROM outbox")

    def mark(self, versions: Iterable[tuple[int, int]]) -> None:
        """Mark records by (key, version). Call this in the transaction that changes them."""
        self._database.each("INSERT OR REPLACE INTO outbox VALUES (?, ?, NULL)", versions)

    def mark_new(self, key: int, version: int, record_id: str) -> None:
        """Mark a stored record, replacing any pending deletion of a record with the same id."""
        self._database.rows("DELETE FROM outbox WHERE removed_id = ?", [record_id])
        self.mark([(key, version)])

    def mark_removed(self, key: int, version: int, record_id: str) -> None:
        self._database.rows(
            "INSERT OR REPLACE INTO outbox VALUES (?, ?, ?)", (key, version, record_id)
        )

    def pending(self, limit: int) -> list[Mark]:
        """Return the oldest marks."""
        rows = self._database.rows(f"{_MARKS} ORDER BY version LIMIT ?", [limit])
        return [Mark(*row) for row in rows]

    def waiting(self, record_ids: Iterable[str]) -> set[str]:
        """Return those of the ids that have a change which Neo4j has yet to receive."""
        rows = self._database.rows(f"{_MARKS} WHERE {_OF_IDS}", [json.dumps(list(record_ids))])
        return {record_id for record_id, _ in rows}

    def acknowledge(self, marks: Iterable[Mark]) -> None:
        """Clear marks, but not those of records that changed again in the meantime."""
        self._clear(f"version IN {_GIVEN}", [mark.version for mark in marks])

    def unmark(self, record_ids: Iterable[str]) -> None:
        """Clear the marks of these records, which came from Neo4j and need not be sent back."""
        self._clear(_OF_IDS, list(record_ids))

    def _clear(self, condition: str, given: list) -> None:
        with self._database.transaction():
            self._database.rows("INSERT OR IGNORE INTO meta VALUES ('outbox.sent', 1)")
            self._database.rows(f"DELETE FROM outbox WHERE {condition}", [json.dumps(given)])

    def mark_all(self) -> None:
        """Mark every record to be sent again, for example to a new Neo4j database."""
        with self._database.transaction():
            # Deletions are sent too, in case Neo4j was restored from an older backup.
            self._database.rows(
                "INSERT OR REPLACE INTO outbox SELECT key, version, id FROM removals"
                " WHERE id NOT IN (SELECT id FROM records) ORDER BY version"
            )
            self._database.rows(
                "INSERT OR REPLACE INTO outbox SELECT key, version, NULL FROM records"
            )

    def drop_unsynced_deletions(self) -> None:
        """Drop the marks of deletions if nothing has ever been sent to Neo4j."""
        self._database.rows(
            "DELETE FROM outbox WHERE NOT EXISTS (SELECT 1 FROM meta WHERE name = 'outbox.sent')"
            " AND removed_id IS NOT NULL"
        )
