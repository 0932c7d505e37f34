"""When the disk is nearly full, drops keyframes, and failing that stops the recording."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo

from robomem.consolidation.disk_budget import drop_keyframes
from robomem.consolidation.eviction import EvictionScorer
from robomem.consolidation.pins import ProtectedRecords
from robomem.records.times import now
from robomem.store.database import DiskFull
from robomem.store.store import Store

log = logging.getLogger(__name__)

#: Dropping frees this share of the margin beyond the shortage, so that it is not due again at once.
_OVERSHOOT = 0.25
_MB = 10**6


class DiskGuard:
    def __init__(self, store: Store, zone: tzinfo):
        self._store = store
        self._zone = zone
        #: The change sequence when nothing was left to drop. Until it grows, looking is needless.
        self._exhausted_at: int | None = None
        self.dropped_keyframes = 0
        self._is_stopped = False

    def require_room(self, size_bytes: int = 0) -> None:
        """Call this before recording anything. Raises `DiskFull` if no room can be made.

        Inside a transaction it only checks, as deleted files go when that commits.
        """
        if not self._store.is_in_transaction():
            for _ in self.make_room(size_bytes):
                pass
        self.check_room(size_bytes)
        self._store.disk.fill_reserve()

    def check_room(self, size_bytes: int = 0) -> None:
        """Raise `DiskFull` unless that much is to spare. It drops nothing."""
        if (lacking := size_bytes - self._store.disk.headroom_bytes()) > 0:
            self._is_stopped = True
            raise DiskFull(
                f"the disk of {self._store.folder} is nearly full, so recording has stopped;"
                f" free {math.ceil(lacking / _MB)} MB or more, or set disk_budget_mb"
                " and run `robomem consolidate`"
            )
        if self._is_stopped:
            self._is_stopped = False
            log.warning("the disk has room again, and recording goes on")

    @contextmanager
    def room_to_erase(self) -> Iterator[None]:
        """Free the reserve on a full disk. If that is too small, keyframes go as well."""
        for _ in self.make_room(self._store.disk.least_headroom_bytes):
            pass
        with self._store.disk.using_reserve():
            yield

    def make_room(self, size_bytes: int = 0) -> Iterator[None]:
        """If that much is not to spare, drop the keyframes of least worth, in short steps."""
        store, disk = self._store, self._store.disk
        if disk.headroom_bytes() >= size_bytes or self._exhausted_at == store.sequence:
            return
        disk.empty_log()
        if (lacking := size_bytes - disk.headroom_bytes()) <= 0:
            return
        keeping = ProtectedRecords(store, now())
        appraisal = EvictionScorer(store, self._zone, keeping)
        yield from appraisal.run()
        before, wanted = self.dropped_keyframes, lacking + _OVERSHOOT * disk.margin_bytes
        for _ in drop_keyframes(store, appraisal.offers["keyframe"], keeping, wanted):
            self.dropped_keyframes += 1
            yield
        disk.empty_log()
        if dropped := self.dropped_keyframes - before:
            log.warning("the disk is nearly full: dropped %d keyframes to make room", dropped)
        if disk.headroom_bytes() < size_bytes:
            self._exhausted_at = store.sequence
