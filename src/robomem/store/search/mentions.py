"""Caches the keys of the records that mention an entity, which for a busy place are very many."""

import json
from typing import NamedTuple

import numpy as np

from robomem.store.database import Database
from robomem.store.schema import TYPE_NAMES
from robomem.store.search.record_keys import KeyListCache, key_array

_MAX_CACHED_KEYS = 2_000_000
_CHANGED = (
    "SELECT key, type, time_us FROM records"
    " WHERE type IN (SELECT value FROM json_each(?1)) AND version > ?2"
)
#: Applying one change costs about as much as reading this many keys from scratch.
_UPDATE_COST = 10


class _CachedKeys(NamedTuple):
    keys: np.ndarray
    sequence: int


class Mentions:
    """The cache of keys by entity. Hold the database's lock while using it."""

    def __init__(self, database: Database):
        self._database = database
        self._lists: KeyListCache[_CachedKeys] = KeyListCache(_MAX_CACHED_KEYS)
        self._rollbacks = database.rollbacks

    def keys(self, target: str, type_names: list[str]) -> np.ndarray:
        """Return the keys of the records that mention `target`, unsorted.

        The result may include keys of deleted records.
        """
        database, types = self._database, json.dumps(type_names)
        if self._rollbacks != database.rollbacks:
            self._lists, self._rollbacks = KeyListCache(_MAX_CACHED_KEYS), database.rollbacks
        sequence, cached = database.sequence, self._lists.pop((target, types))
        if cached is None or (sequence - cached.sequence) * _UPDATE_COST > len(cached.keys):
            keys = key_array(
                database,
                "SELECT key FROM mentions WHERE target = ?"
                " AND type IN (SELECT value FROM json_each(?))",
                (target, types),
            )
        else:
            keys = (
                cached.keys if cached.sequence == sequence else self._updated(cached, target, types)
            )
        self._lists.put((target, types), _CachedKeys(keys, sequence))
        return keys

    def _updated(self, cached: _CachedKeys, target: str, types: str) -> np.ndarray:
        # Run the queries in this order, so that a record written between them is not listed twice.
        mentioning = key_array(
            self._database,
            f"SELECT key FROM ({_CHANGED}) CROSS JOIN mentions USING (type, time_us, key)"
            " WHERE target = ?3",
            (types, cached.sequence, target),
        )
        changed = key_array(self._database, _CHANGED, (json.dumps(TYPE_NAMES), cached.sequence))
        return np.concatenate((cached.keys[~np.isin(cached.keys, changed)], mentioning))
