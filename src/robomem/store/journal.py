"""An undo log, which lets a long task such as an ingest start again cleanly after a crash."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from robomem.records import codec
from robomem.records.base import Record
from robomem.store.database import Database


class _JournalState(NamedTuple):
    work: str
    #: Records with a higher key than this were added by the task.
    last_key: int
    #: The store's change counter after the task's latest step.
    sequence: int


class Journal:
    """Saves the earlier version of each record that a task changes.

    The journal becomes invalid when anyone else writes, since their changes may build on the
    task's. Storing an answer's trace does not invalidate it.
    """

    def __init__(self, database: Database):
        self._database = database
        self._active: _JournalState | None = None

    def may_restore(self, key: int) -> bool:
        """Return whether a change to this record is being journalled, and so may be undone."""
        return self._active is not None and key <= self._active.last_key

    def begin(self, work: str) -> None:
        database = self._database
        with database.transaction():
            self.end()
            last_key = database.value("SELECT coalesce(max(key), 0) FROM records")
            self._save(_JournalState(work, last_key, database.sequence))

    @contextmanager
    def step(self, work: str) -> Iterator[None]:
        """Run one journalled transaction of the task named `work`."""
        with self._database.transaction():
            self._active = self._valid_state(work)
            try:
                yield
                if self._active is not None:
                    self._save(self._active._replace(sequence=self._database.sequence))
            finally:
                self._active = None

    def note(self, key: int, record_id: str, body: str) -> None:
        """Save a record's current body. Call this before the record is changed or deleted."""
        if self.may_restore(key):
            self._database.rows("INSERT OR IGNORE INTO journal VALUES (?, ?)", (record_id, body))

    def changes(self, work: str) -> tuple[list[str], list[Record]] | None:
        """Return the ids that the task added, and the earlier versions of the records it changed.

        Return None if there is no valid journal for this task.
        """
        if (state := self._valid_state(work)) is None:
            return None
        rows = self._database.rows
        added = rows(
            "SELECT id FROM records WHERE key > ? AND type != 'trace'"
            " AND id NOT IN (SELECT id FROM journal)",
            [state.last_key],
        )
        earlier = rows("SELECT body FROM journal")
        return [record_id for (record_id,) in added], [codec.decode(body) for (body,) in earlier]

    def can_undo(self) -> bool:
        """Return whether an interrupted task can be undone, which needs a still valid journal."""
        state = self._saved()
        return state is not None and self._valid_state(state.work) is not None

    def has_entries(self) -> bool:
        return bool(self._database.value("SELECT 1 FROM journal LIMIT 1"))

    def end(self) -> None:
        with self._database.transaction():
            self._database.rows("DELETE FROM journal")
            self._database.rows("DELETE FROM meta WHERE name = 'journal'")

    def _saved(self) -> _JournalState | None:
        saved = self._database.value("SELECT value FROM meta WHERE name = 'journal'")
        return _JournalState(*json.loads(saved)) if saved else None

    def _valid_state(self, work: str) -> _JournalState | None:
        state = self._saved()
        if state is None or state.work != work:
            return None
        changes = self._database.sequence - state.sequence
        traces = "SELECT count(*) FROM records WHERE type = 'trace' AND version > ?"
        return state if changes == self._database.value(traces, [state.sequence]) else None

    def _save(self, state: _JournalState) -> None:
        self._database.rows(
            "INSERT OR REPLACE INTO meta VALUES ('journal', ?)", [json.dumps(state)]
        )
