"""Works with the integer keys by which the search indexes identify records."""

import json
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from robomem.store.database import Database
from robomem.store.search.blocks import drop_blocks


def keys_of(database: Database, record_ids: Iterable[str]) -> dict[str, int]:
    """Return the integer key for each of these ids that is stored."""
    sql = "SELECT id, key FROM records WHERE id IN (SELECT value FROM json_each(?))"
    return dict(database.rows(sql, [json.dumps(list(record_ids))]))


def with_ids(database: Database, scores: dict[int, float]) -> list[tuple[str, float]]:
    sql = "SELECT key, id FROM records WHERE key IN (SELECT value FROM json_each(?))"
    ids = dict(database.rows(sql, [json.dumps(list(scores))]))
    return [(ids[key], score) for key, score in scores.items() if key in ids]


def mark_changed(database: Database, keys: Collection[int]) -> dict[int, int]:
    """Give records new versions, so that every process refreshes their index entries."""
    last = database.next_version(len(keys))
    versions = dict(zip(keys, range(last - len(keys) + 1, last + 1), strict=True))
    database.each("UPDATE records SET version = ?2 WHERE key = ?1", versions.items())
    drop_blocks(database, keys)
    return versions


#: The memory overhead of one cached list, measured in keys.
_OVERHEAD = 64


def key_array(database: Database, select: str, parameters: Sequence[Any]) -> np.ndarray:
    """Return a query's `key` column. One joined string is much faster to fetch than many rows."""
    joined = database.value(f"SELECT group_concat(key) FROM ({select})", parameters)
    return np.fromstring(joined, dtype=np.int64, sep=",") if joined else np.empty(0, np.int64)


class _HasKeys(Protocol):
    @property
    def keys(self) -> np.ndarray: ...


L = TypeVar("L", bound=_HasKeys)


class KeyListCache(Generic[L]):
    """An LRU cache limited by its total number of keys. To update an entry, pop and put it."""

    def __init__(self, max_keys: int):
        self._lists: dict[Hashable, L] = {}
        self._room = max_keys

    def pop(self, name: Hashable) -> L | None:
        if (entry := self._lists.pop(name, None)) is not None:
            self._room += len(entry.keys) + _OVERHEAD
        return entry

    def put(self, name: Hashable, entry: L) -> None:
        self._lists[name] = entry
        self._room -= len(entry.keys) + _OVERHEAD
        while self._room < 0:
            self.pop(next(iter(self._lists)))
