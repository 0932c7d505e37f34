"""A filter on records by type, entity and time."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from robomem.records.base import Record
from robomem.records.times import to_us


@dataclass(frozen=True)
class Scope:
    types: Collection[type[Record]]
    #: Match records that mention any of these ids. Pass `EntityIndex.members` to follow merges.
    about: Collection[str] | None = None
    #: Match records that end at or after this time.
    since: datetime | None = None
    #: Match records that start at or before this time.
    until: datetime | None = None

    @property
    def type_names(self) -> list[str]:
        return [record_type.type_name() for record_type in self.types]

    def sql(self) -> tuple[str, list[Any]]:
        """Return the filter as an SQL condition on the `records` table, with its parameters."""
        ends = {" AND time_us <= ?": self.until, " AND end_us >= ?": self.since}
        given = {sql: to_us(time) for sql, time in ends.items() if time is not None}
        times, bounds = "".join(given), given.values()
        condition = f"type IN ({', '.join('?' * len(self.types))}){times}"
        if self.about is None:
            return condition, [*self.type_names, *bounds]
        return (
            f"records.key IN (SELECT key FROM mentions WHERE {condition}"
            " AND target IN (SELECT value FROM json_each(?)))"
        ), [*self.type_names, *bounds, json.dumps(list(self.about))]
