"""Time-ordered record queries, which read only the index entries that they return."""

import json
import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import chain, count, pairwise
from typing import Any, NamedTuple

import numpy as np

from robomem.records import codec
from robomem.records.base import Record
from robomem.records.times import to_us
from robomem.store.database import Database
from robomem.store.schema import IS_LONG, LONG_US
from robomem.store.scope import Scope
from robomem.store.search.hits import Hits

#: Up to this many sorted index ranges are merged as they are read. Beyond that, SQLite sorts.
_MAX_MERGED_RANGES = 24
#: The stand-in key for a record that is not in the store.
NO_KEY = 0


class _IndexRange(NamedTuple):
    table: str
    #: The SQL condition that selects one time-ordered range of the table's index, or several.
    run: str


_LISTED = "IN (SELECT value FROM json_each(?))"
_BY_TYPE = _IndexRange("records", "type = ?")
_BY_TARGET = _IndexRange("mentions", "target = ? AND type = ?")
_BY_LISTS = _IndexRange("mentions", f"target {_LISTED} AND type {_LISTED}")


class Repeats(NamedTuple):
    """A group of records that report the same thing at different times (see `Record.gist`)."""

    example: Record
    #: Shape (records, 3): each one's key, start and end in microseconds.
    rows: np.ndarray

    @classmethod
    def of_one(cls, record: Record) -> "Repeats":
        return cls(record, np.array([[NO_KEY, to_us(record.time), to_us(record.last_time)]]))


def in_order(
    database: Database, scope: Scope, newest_first: bool, limit: int | None
) -> list[Record]:
    keys, parameters = _ordered("time_us, key", scope, newest_first, limit)
    rows = database.rows(
        f"SELECT found.time_us, key, body FROM ({keys}) AS found CROSS JOIN records USING (key)",
        parameters,
    )
    # SQL does not guarantee the join's order, and ORDER BY would copy every body, so sort here.
    rows.sort(reverse=newest_first)
    return [codec.decode(row[2]) for row in rows]


def repeats(database: Database, scope: Scope, among: int) -> list[Repeats]:
    """Group the latest `among` records in scope by `Record.gist`, decoding one per group."""
    select, parameters = _ordered("time_us, key, end_us, gist", scope, True, among)
    (columns,) = database.rows(
        "SELECT group_concat(key), group_concat(time_us), group_concat(end_us - time_us),"
        f" group_concat(coalesce(gist, -key)) FROM ({select})",
        parameters,
    )
    if columns[0] is None:
        return []
    keys, starts, spans, gists = (np.fromstring(c, dtype=np.int64, sep=",") for c in columns)
    order = np.lexsort((starts, gists))
    rows = np.column_stack((keys, starts, starts + spans))[order]
    ends = [*(np.flatnonzero(np.diff(gists[order])) + 1).tolist(), len(rows)]
    groups = {int(rows[end - 1, 0]): rows[start:end] for start, end in pairwise([0, *ends])}
    return [Repeats(record, groups[key]) for key, record in Hits(database).get(groups).items()]


def last_about_each(
    database: Database, types: Collection[type[Record]], targets: Iterable[str], until_us: int
) -> dict[str, Record]:
    """Return, for each target id, the latest record of these types that mentions it."""
    rows = database.rows(
        "SELECT target.value, body FROM json_each(?1) AS target CROSS JOIN records"
        " ON records.key = (SELECT key FROM mentions WHERE mentions.target = target.value"
        " AND type IN (SELECT value FROM json_each(?2)) AND time_us <= ?3"
        " ORDER BY time_us DESC, key DESC LIMIT 1)",
        (json.dumps(list(targets)), json.dumps(Scope(types).type_names), until_us),
    )
    return {target: codec.decode(body) for target, body in rows}


def unmentioned(
    database: Database, types: Collection[type[Record]], targets: Iterable[str]
) -> dict[str, set[str]]:
    """Return, for each type name, the target ids that no record of that type mentions."""
    listed = json.dumps(list(targets))
    sql = (
        "SELECT json_group_array(given.value) FROM json_each(?1) AS given"
        " WHERE NOT EXISTS (SELECT 1 FROM mentions WHERE target = given.value AND type = ?2)"
    )
    names = Scope(types).type_names
    return {name: set(json.loads(database.value(sql, (listed, name)))) for name in names}


def _ordered(
    columns: str, scope: Scope, newest_first: bool, limit: int | None
) -> tuple[str, list[Any]]:
    names, about, since, until = scope.type_names, scope.about, scope.since, scope.until
    runs: list[tuple[str, ...]]
    if about is None and names:
        source, runs = _BY_TYPE, [(name,) for name in names]
    elif about and 0 < len(names) * len(about) <= _MAX_MERGED_RANGES:
        source, runs = _BY_TARGET, [(target, name) for target in about for name in names]
    else:
        source, runs = _BY_LISTS, [(json.dumps(list(about or ())), json.dumps(names))]
    sql = _statement(columns, source, len(runs), since is not None, until is not None, newest_first)
    bounds = since and to_us(since), until and to_us(until), -1 if limit is None else limit
    return sql, [*bounds, *chain.from_iterable(runs)]


@lru_cache(maxsize=256)
def _statement(
    columns: str,
    source: _IndexRange,
    runs: int,
    has_since: bool,
    has_until: bool,
    newest_first: bool,
) -> str:
    """Build the query. Its parameters are since, until and limit, then those of each range."""
    table, times = source.table, " AND time_us <= ?2" if has_until else ""
    by_time = " INDEXED BY records_by_time" if table == "records" else ""
    spans = [(by_time, times)]
    # A record that ends after `since` either starts at most an hour before it, or is in the small
    # index of long records.
    if has_since:
        spans = [
            (by_time, f"{times} AND end_us >= ?1 AND time_us >= ?1 - {LONG_US}"),
            (f" INDEXED BY long_{table}", f"{times} AND end_us >= ?1 AND {IS_LONG}"),
        ]
    numbers = count(4)
    conditions = [re.sub(r"\?", lambda _: f"?{next(numbers)}", source.run) for _ in range(runs)]
    # Only `_BY_LISTS` needs DISTINCT, since it can match one record through several targets.
    select = "SELECT DISTINCT" if source is _BY_LISTS else "SELECT"
    merged = " UNION ".join(
        f"{select} {columns} FROM {table}{index} WHERE {condition}{within}"
        for condition in conditions
        for index, within in spans
    )
    order = "DESC" if newest_first else "ASC"
    # The unary plus stops SQLite from recompiling the statement for each new limit.
    return f"{merged} ORDER BY time_us {order}, key {order} LIMIT +?3"
