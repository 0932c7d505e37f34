"""Loads records by the integer keys that the search indexes return."""

import json
from collections.abc import Iterable
from datetime import timedelta
from typing import cast

from robomem.records import codec
from robomem.records.base import Record
from robomem.records.facts import Fact
from robomem.records.times import to_us
from robomem.store.database import Database

# The unary plus in `LIMIT +?` stops SQLite from recompiling the statement for each new limit.
_SAME_KIND = "SELECT key, body FROM records WHERE type = ?1 AND body ->> 'origin' = ?2"
_BEFORE = (
    f"{_SAME_KIND} AND time_us BETWEEN ?3 - ?5 AND ?3 AND (time_us < ?3 OR key < ?4)"
    " ORDER BY time_us DESC, key DESC LIMIT +?6"
)
_AFTER = (
    f"{_SAME_KIND} AND time_us BETWEEN ?3 AND ?3 + ?5 AND (time_us > ?3 OR key > ?4)"
    " ORDER BY time_us, key LIMIT +?6"
)


class Hits:
    def __init__(self, database: Database):
        self._database = database

    def get(self, keys: Iterable[int]) -> dict[int, Record]:
        rows = self._database.rows(
            "SELECT key, body FROM records WHERE key IN (SELECT value FROM json_each(?))",
            [json.dumps(list(keys))],
        )
        return {key: codec.decode(body) for key, body in rows}

    def retracted_facts(self) -> list[Fact]:
        """Return every fact that a user has ever retracted, even if it was later stated again."""
        rows = self._database.rows(
            "SELECT body FROM records WHERE type = 'fact' AND instr(body, ?)", ['"retracts":true']
        )
        return [cast(Fact, codec.decode(body)) for (body,) in rows]

    def around(self, key: int, record: Record, reach: int, within: timedelta) -> dict[int, Record]:
        """Return the record with up to `reach` neighbours on each side, oldest first.

        Neighbours have the same type and robot, and start no further from it than `within`.
        """
        span_us = within // timedelta(microseconds=1)
        parameters = record.type, record.origin, to_us(record.time), key, span_us, reach
        before, after = (
            {found: codec.decode(body) for found, body in self._database.rows(sql, parameters)}
            for sql in (_BEFORE, _AFTER)
        )
        return dict(reversed(before.items())) | {key: record} | after
