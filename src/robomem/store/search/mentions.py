"""The keys of the records about an entity. A busy place has a tenth of all, so they are kept."""

import json
from typing import NamedTuple

import numpy as np

from robomem.store.database import Database
from robomem.store.schema import TYPE_NAMES
from robomem.store.search.key_lists import KeyListCache, key_array

_MOST_KEPT_KEYS = 2_000_000
_CHANGED = (
    "SELECT key, type, time_us FROM records"
    " WHERE type IN (SELECT value FROM json_each(?1)) AND version > ?2"
)
#: Following a change costs about as much as reading this many keys anew.
_FOLLOWING_COST = 10


class _Kept(NamedTuple):
    keys: np.ndarray
    sequence: int


class Mentions:
    """Hold the database's lock to use it."""

    def __init__(self, database: Database):
        self._database = database
        self._kept: KeyListCache[_Kept] = KeyListCache(_MOST_KEPT_KEYS)
        self._rollbacks = database.rollbacks

    def keys(self, target: str, type_names: list[str]) -> np.ndarray:
        """In no order. Some may be of records that have since been deleted."""
        database, types = self._database, json.dumps(type_names)
        if self._rollbacks != database.rollbacks:
            self._kept, self._rollbacks = KeyListCache(_MOST_KEPT_KEYS), database.rollbacks
        sequence, kept = database.sequence, self._kept.pop((target, types))
        if kept is None or (sequence - kept.sequence) * _FOLLOWING_COST > len(kept.keys):
            keys = key_array(
                database,
                "SELECT key FROM mentions WHERE target = ?"
                " AND type IN (SELECT value FROM json_each(?))",
                (target, types),
            )
        else:
            keys = kept.keys if kept.sequence == sequence else self._followed(kept, target, types)
        self._kept.put((target, types), _Kept(keys, sequence))
        return keys

    def _followed(self, kept: _Kept, target: str, types: str) -> np.ndarray:
        # In this order, so that what another process writes meanwhile is not listed twice.
        mentioning = key_array(
            self._database,
            f"SELECT key FROM ({_CHANGED}) CROSS JOIN mentions USING (type, time_us, key)"
            " WHERE target = ?3",
            (types, kept.sequence, target),
        )
        changed = key_array(self._database, _CHANGED, (json.dumps(TYPE_NAMES), kept.sequence))
        return np.concatenate((kept.keys[~np.isin(kept.keys, changed)], mentioning))
