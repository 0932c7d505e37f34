"""Drops keyframes when the disk is nearly full, and stops recording if that is not enough."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo

from robomem.consolidation.disk_budget import drop_keyframes
from robomem.consolidation.eviction_scores import EvictionScorer
from robomem.consolidation.pins import ProtectedRecords
from robomem.records.times import now
from robomem.store.database import DiskFull
from robomem.store.store import Store

log = logging.getLogger(__name__)

#: Eviction frees the shortfall plus this share of the disk's `margin_bytes`, so that it is not
#: needed again at once.
_OVERSHOOT = 0.25
_MB = 10**6


class DiskGuard:
    def __init__(self, store: Store, zone: tzinfo):
        self._store = store
        self._zone = zone
        #: The store's change number when nothing was left to drop. No new scan is needed until it
        #: changes.
        self._exhausted_at: int | None = None
        self.dropped_keyframes = 0
        self._is_stopped = False

    def require_room(self, size_bytes: int = 0) -> None:
        """Make room before recording anything, or raise `DiskFull`.

        Inside a transaction it only checks, because files are not deleted until the commit.
        """
        if not self._store.is_in_transaction():
            for _ in self.make_room(size_bytes):
                pass
        self.check_room(size_bytes)
        self._store.disk.fill_reserve()

    def check_room(self, size_bytes: int = 0) -> None:
        """Raise `DiskFull` unless `size_bytes` are free. Nothing is dropped."""
        if (shortfall := size_bytes - self._store.disk.headroom_bytes()) > 0:
            self._is_stopped = True
            raise DiskFull(
                f"the disk of {self._store.folder} is nearly full, so recording has stopped;"
                f" free {math.ceil(shortfall / _MB)} MB or more, or set disk_budget_mb"
                " and run `robomem consolidate`"
            )
        if self._is_stopped:
            self._is_stopped = False
            log.warning("the disk has room again, and recording goes on")

    @contextmanager
    def room_to_erase(self) -> Iterator[None]:
        """Make room for an erasure: release the disk reserve, and drop keyframes if needed."""
        for _ in self.make_room(self._store.disk.min_headroom_bytes):
            pass
        with self._store.disk.using_reserve():
            yield

    def make_room(self, size_bytes: int = 0) -> Iterator[None]:
        """Drop the lowest-scoring keyframes, in short steps, until `size_bytes` are free."""
        store, disk = self._store, self._store.disk
        if disk.headroom_bytes() >= size_bytes or self._exhausted_at == store.sequence:
            return
        if store.waiting_sound.clear():
            log.warning("the disk is nearly full, so waiting speech gets no second hearing")
        disk.truncate_wal()
        if (shortfall := size_bytes - disk.headroom_bytes()) <= 0:
            return
        protected = ProtectedRecords(store, now())
        scorer = EvictionScorer(store, self._zone, protected)
        yield from scorer.run()
        before, wanted = self.dropped_keyframes, shortfall + _OVERSHOOT * disk.margin_bytes
        for _ in drop_keyframes(store, scorer.candidates["keyframe"], protected, wanted):
            self.dropped_keyframes += 1
            yield
        disk.truncate_wal()
        if dropped := self.dropped_keyframes - before:
            log.warning("the disk is nearly full: dropped %d keyframes to make room", dropped)
        if disk.headroom_bytes() < size_bytes:
            self._exhausted_at = store.sequence
