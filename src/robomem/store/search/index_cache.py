"""The in-memory part of a search index, which filters records by scope with array operations."""

import json
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from robomem.records.times import to_us
from robomem.store.database import Database
from robomem.store.schema import TYPE_NAMES
from robomem.store.scope import Scope
from robomem.store.search.blocks import KEYS_PER_BLOCK, Blocks, epoch
from robomem.store.search.columns import Columns
from robomem.store.search.mentions import Mentions
from robomem.store.search.record_keys import key_array
from robomem.store.search.selection import Selection, picked
from robomem.store.search.time_ranges import TimeRanges

T = TypeVar("T")

#: The fields that every index entry starts with, and the `records` columns that they come from.
RECORD_FIELDS = [("key", "<i8"), ("type", "u1"), ("time_us", "<i8"), ("end_us", "<i8")]
RECORD_COLUMNS = "key, type, time_us, end_us"

_TYPE_CODES = {name: code for code, name in enumerate(TYPE_NAMES)}
#: With more changes than this to apply, reloading the blocks is quicker.
_MAX_INCREMENTAL_CHANGES = 50_000
_MAX_MEMOISED = 16


class Layout(Protocol):
    """The fields of one index's entries, and how to read them from the tables."""

    @property
    def dtype(self) -> np.dtype: ...

    def entries(self, condition: str, parameters: Sequence[Any]) -> np.ndarray:
        """Return the entries whose `key` meets an SQL condition, sorted by key."""


def entries_of(rows: Sequence[Sequence[Any]], dtype: np.dtype) -> np.ndarray:
    """Return entries with `RECORD_FIELDS` set, from rows that start with `RECORD_COLUMNS`."""
    entries = np.zeros(len(rows), dtype)
    if rows:
        keys, types, entries["time_us"], entries["end_us"], *_ = zip(*rows, strict=True)
        entries["key"], entries["type"] = keys, [_TYPE_CODES[name] for name in types]
    return entries


class IndexCache:
    """One index's entries, updated by `refresh`. Hold the database's lock while using it."""

    def __init__(
        self, database: Database, name: str, layout: Callable[[], Layout], mentions: Mentions
    ):
        self._database = database
        self._make_layout = layout
        self._mentions = mentions
        self.blocks = Blocks(database, name)
        self._epoch: int | None = None
        #: The database's rollback count, if the cache was last refreshed inside a transaction.
        self._rollbacks: int | None = None
        self._memo: dict[object, Any] = {}
        self.layout: Layout
        self.columns: Columns
        self._time_ranges: TimeRanges
        #: The database's change counter at the last refresh.
        self.sequence = 0

    def refresh(self) -> None:
        database = self._database
        if self._rollbacks not in (None, database.rollbacks):
            self._epoch = None
        self._rollbacks = database.rollbacks if database.is_writing else None
        # Loop, because another process may start a new epoch between any two reads.
        while (
            self._epoch != (present := epoch(database))
            or database.sequence > self.sequence + _MAX_INCREMENTAL_CHANGES
        ):
            self._epoch, self._memo = None, {}
            self._load()
            self._epoch = present
        if (sequence := database.sequence) != self.sequence:
            self._memo = {}
            self._apply_changes()
            self.sequence = sequence

    def _load(self) -> None:
        self.sequence, self.layout = self._database.sequence, self._make_layout()
        self.columns = Columns(self.layout.dtype)
        for page in self.blocks.pages():
            packed = [_packed(self.layout, n) if data is None else data for n, data in page]
            entries = np.frombuffer(b"".join(packed), self.layout.dtype)
            self.columns.update(entries, dropped=np.empty(0, np.int64))
        self._time_ranges = TimeRanges(self.columns)

    def _apply_changes(self) -> None:
        changed = key_array(
            self._database,
            "SELECT key FROM records WHERE type IN (SELECT value FROM json_each(?1))"
            " AND version > ?2 UNION ALL SELECT key FROM removals WHERE version > ?2",
            (json.dumps(TYPE_NAMES), self.sequence),
        )
        entries = self.layout.entries(
            "key IN (SELECT value FROM json_each(?))", [json.dumps(changed.tolist())]
        )
        self.columns.update(entries, dropped=np.setdiff1d(changed, entries["key"]))
        if len(changed):
            self._time_ranges.update(int(self.columns["key"].searchsorted(changed.min())))

    def pack_blocks(self, max_blocks: int) -> int:
        """Write up to `max_blocks` missing blocks in the caller's transaction. Return how many."""
        if missing := self.blocks.missing()[:max_blocks]:
            layout = self._make_layout()
            for number in missing:
                self.blocks.save(number, _packed(layout, number))
        return len(missing)

    def within(self, scope: Scope) -> Selection:
        since_us, until_us = (time and to_us(time) for time in (scope.since, scope.until))
        about = None if scope.about is None else tuple(scope.about)
        return self.memoised(self._select, tuple(scope.type_names), about, since_us, until_us)

    def memoised(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """Return `make(*arguments)`, cached until the index changes. Do not modify the result."""
        if (made := self._memo.pop((make, arguments), None)) is None:
            made = make(*arguments)
        self._memo[make, arguments] = made
        if len(self._memo) > _MAX_MEMOISED:
            del self._memo[next(iter(self._memo))]
        return made

    def _select(
        self,
        types: tuple[str, ...],
        about: tuple[str, ...] | None,
        since_us: int | None,
        until_us: int | None,
    ) -> Selection:
        if about is None:
            span = self._time_ranges.span(since_us, until_us)
            mask = self.memoised(self._of_types, *types)[span]
            if since_us is not None or until_us is not None:
                mask = mask & self.memoised(self._in_window_over_span, since_us, until_us)
            return Selection.of_mask(span.start, mask)
        rows = self._about(about, list(types))
        return Selection(rows.compress(self._in_window(rows, since_us, until_us)))

    def _of_types(self, *names: str) -> np.ndarray:
        mask = np.zeros(len(self.columns), bool)
        for name in names:
            mask |= self.columns["type"] == _TYPE_CODES[name]
        return mask

    def _about(self, targets: Sequence[str], types: list[str]) -> np.ndarray:
        each = [self.columns.rows(self._mentions.keys(target, types)) for target in targets]
        if len(each) == 1:
            return each[0].compress(each[0] >= 0)
        # The extra item absorbs row -1, which means a record that is not indexed.
        mask = np.zeros(len(self.columns) + 1, bool)
        for rows in each:
            mask[rows] = True
        return np.flatnonzero(mask[:-1])

    def _in_window_over_span(self, since_us: int | None, until_us: int | None) -> np.ndarray:
        return self._in_window(self._time_ranges.span(since_us, until_us), since_us, until_us)

    def _in_window(
        self, index: np.ndarray | slice, since_us: int | None, until_us: int | None
    ) -> np.ndarray:
        flags = np.ones(index.stop - index.start if isinstance(index, slice) else len(index), bool)
        if until_us is not None:
            flags &= picked(self.columns["time_us"], index) <= until_us
        if since_us is not None:
            flags &= picked(self.columns["end_us"], index) >= since_us
        return flags

    def best(self, rows: np.ndarray, scores: np.ndarray, k: int) -> dict[int, float]:
        """Return the keys and scores of the top `k` of these rows. Later records win ties."""
        times = self.columns["time_us"]
        if len(rows) > k:
            cutoff = np.partition(scores, -k)[-k]
            above, equal = np.flatnonzero(scores > cutoff), np.flatnonzero(scores == cutoff)
            tied, room = times.take(rows.take(equal)), k - len(above)
            kept = np.concatenate((above, equal[tied >= np.partition(tied, -room)[-room]]))
            rows, scores = rows[kept], scores[kept]
        order = np.lexsort((rows, -times[rows], -scores))[:k]
        keys = self.columns["key"][rows[order]]
        return dict(zip(keys.tolist(), scores[order].tolist(), strict=True))


def _packed(layout: Layout, number: int) -> bytes:
    first = number * KEYS_PER_BLOCK
    return layout.entries("key BETWEEN ? AND ?", (first, first + KEYS_PER_BLOCK - 1)).tobytes()
