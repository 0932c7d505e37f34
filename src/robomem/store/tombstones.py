"""Looks up erasures, to stop erased data from being stored again."""

import json
from datetime import datetime
from typing import cast

from robomem.records import codec
from robomem.records.base import Record
from robomem.records.erasures import SPAN, Erasure, owners
from robomem.records.ids import make_id
from robomem.records.times import from_ns, now
from robomem.store.database import Database

_OF_TARGET = "FROM mentions WHERE type = 'erasure' AND target"


class Tombstones:
    def __init__(self, database: Database):
        self._database = database
        self._spans: list[Erasure] = []
        self._spans_as_of = (0, 0)
        self._latest: list[Erasure] = []
        self._latest_as_of = (0, 0, 0)
        self._named: list[str] = []
        self._named_as_of = (0, 0)

    def __len__(self) -> int:
        return self._database.value("SELECT count(*) FROM records WHERE type = 'erasure'")

    def holds(self, record_id: str) -> bool:
        return bool(self._database.value(f"SELECT 1 {_OF_TARGET} = ? LIMIT 1", [record_id]))

    def bars(self, record: Record) -> bool:
        """Return whether the record, a record it depends on, or its time span was erased."""
        # This runs on every write, so the common case takes a single query.
        targets = [SPAN, record.id, *filter(None, owners(record))]
        found = self._database.rows(
            f"SELECT DISTINCT target {_OF_TARGET} IN (SELECT value FROM json_each(?))",
            [json.dumps(targets)],
        )
        if found == [(SPAN,)]:
            return any(span.covers(record) for span in self.spans())
        return bool(found)

    def spans(self) -> list[Erasure]:
        """Return the erased time spans, each ending no later than when its erasure was made.

        An erasure that is dated in the future is ignored, so that a clock which ran ahead cannot
        block new records.
        """
        return [
            passed
            for span in self._stored_spans()
            if (passed := span.passed()) and span.time <= now()
        ]

    def _stored_spans(self) -> list[Erasure]:
        database = self._database
        with database.lock:
            as_of = database.value(f"SELECT count(*) {_OF_TARGET} = ?", [SPAN]), database.rollbacks
            if as_of != self._spans_as_of:
                rows = database.rows(
                    f"SELECT body FROM records WHERE key IN (SELECT key {_OF_TARGET} = ?)", [SPAN]
                )
                self._spans = [cast(Erasure, codec.decode(body)) for (body,) in rows]
                self._spans_as_of = as_of
            return self._spans

    def latest(self, count: int) -> list[Erasure]:
        """Return the `count` most recently stored erasures."""
        database = self._database
        with database.lock:
            if (as_of := (len(self), database.rollbacks, count)) != self._latest_as_of:
                rows = database.rows(
                    "SELECT body FROM records WHERE type = 'erasure' ORDER BY version DESC LIMIT ?",
                    [count],
                )
                self._latest = [cast(Erasure, codec.decode(body)) for (body,) in rows]
                self._latest_as_of = as_of
            return self._latest

    def erased_name_and_person_ids(self) -> list[str]:
        """Return the ids of erased names, and of the people who were erased with them."""
        database = self._database
        with database.lock:
            if (as_of := (len(self), database.rollbacks)) != self._named_as_of:
                rows = database.rows(
                    "SELECT DISTINCT value FROM records, json_each(body, '$.erased')"
                    f" WHERE records.key IN (SELECT key {_OF_TARGET} GLOB 'name_*')"
                    " AND (value GLOB 'name_*' OR value GLOB 'person_*')"
                )
                self._named, self._named_as_of = [target for (target,) in rows], as_of
            return self._named

    def aliases(self) -> dict[str, datetime]:
        """Return the hashes of forgotten names, each with the time of its latest erasure."""
        rows = self._database.rows(
            f"SELECT target, max(time_us) {_OF_TARGET} GLOB 'alias_*' GROUP BY target"
        )
        return {alias_id: from_ns(time_us * 1000) for alias_id, time_us in rows}

    def fresh_id(self, record_id: str) -> str:
        while self.holds(record_id):
            record_id = make_id(record_id.partition("_")[0], record_id)
        return record_id
