"""Long lists of record keys: read at once, and kept within a limit."""

from collections.abc import Hashable, Sequence
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from robomem.store.database import Database

#: What keeping a list takes beside its keys, counted in keys.
_OVERHEAD = 64


def key_array(database: Database, select: str, parameters: Sequence[Any]) -> np.ndarray:
    """The column `key` of a query. One text is many times quicker to pass than its rows."""
    joined = database.value(f"SELECT group_concat(key) FROM ({select})", parameters)
    return np.fromstring(joined, dtype=np.int64, sep=",") if joined else np.empty(0, np.int64)


class _HasKeys(Protocol):
    @property
    def keys(self) -> np.ndarray: ...


L = TypeVar("L", bound=_HasKeys)


class KeyListCache(Generic[L]):
    """Take one out, bring it up to date and put it back. The longest unused go first."""

    def __init__(self, most_keys: int):
        self._lists: dict[Hashable, L] = {}
        self._room = most_keys

    def pop(self, name: Hashable) -> L | None:
        if (kept := self._lists.pop(name, None)) is not None:
            self._room += len(kept.keys) + _OVERHEAD
        return kept

    def put(self, name: Hashable, kept: L) -> None:
        self._lists[name] = kept
        self._room -= len(kept.keys) + _OVERHEAD
        while self._room < 0:
            self.pop(next(iter(self._lists)))
