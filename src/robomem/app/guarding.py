"""The part of `Memory` that forgets, keeps things out, and keeps the rest safe."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import nullcontext
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from robomem.app.ingestion.spools import empty_spools
from robomem.app.reading import Reading
from robomem.app.time_arguments import When, instant, window
from robomem.memory.corrections import find_entity
from robomem.recall.snapshot import Snapshot
from robomem.records.errors import BadInput
from robomem.records.reports import (
    BackupSummary,
    CheckSummary,
    ForgetSummary,
    Privacy,
    SpanSummary,
)
from robomem.records.times import EPOCH, now
from robomem.store import privacy_rules
from robomem.store.disk import SMALL_CHANGE_BYTES

if TYPE_CHECKING:
    from robomem.consolidation.low_disk import DiskGuard
    from robomem.privacy.erasure.forgetting import Forgetter


class Guarding(Reading):
    """These work while another process ingests."""

    @cached_property
    def _forgetter(self) -> Forgetter:
        from robomem.privacy.erasure.forgetting import Forgetter

        return Forgetter(self.store, lambda: self.models.get("masked_lm"))

    def forget(
        self,
        name_or_id: str,
        *,
        dry_run: bool = False,
        also: Collection[str] = (),
        keep: Collection[str] = (),
        plan_id: str | None = None,
    ) -> ForgetSummary:
        """Erase a person or an object for good, with their words, pictures and facts.

        `dry_run` only reports what would happen. `also` gives ids of records in doubt that do mean
        the person, and `keep` ids of records that hold the name but do not. With a dry run's
        `plan_id`, it raises `BadInput` if others would now be affected differently.
        """
        from robomem.privacy.erasure.name_search import Choices

        if not dry_run:
            self.store.finish_purge()  # an earlier forget may have been killed before its purge
        entity_id = find_entity(self.store, name_or_id)
        with nullcontext() if dry_run else self.disk_guard.room_to_erase():
            summary = self._forgetter.forget(
                entity_id,
                Choices(frozenset(also), frozenset(keep)),
                dry_run=dry_run,
                plan_id=plan_id,
            )
        if not dry_run:
            try:
                if summary.entity.kind == "person":
                    empty_spools(self.store)
            finally:
                self.store.purge()
        return summary

    def forget_between(
        self, since: When = None, until: When = None, *, dry_run: bool = False
    ) -> SpanSummary:
        """Erase all that was sensed in a span. A day counts from its start, or up to its end."""
        from robomem.privacy.erasure.forgetting import forget_between

        span = window(since, until, self._local())
        with nullcontext() if dry_run else self.disk_guard.room_to_erase():
            summary = forget_between(self.store, *span, dry_run=dry_run)
        if not dry_run:
            try:
                empty_spools(self.store, summary.since, summary.until)
            finally:
                self.store.purge()
        return summary

    def expire_strangers(self, at: datetime | None = None) -> int:
        """Erase unnamed people who were unseen for `stranger_days`. Returns how many."""
        if self.settings.stranger_days is None:
            return 0
        from robomem.privacy.erasure.stranger_expiry import expire_strangers

        at = at or now()
        unseen = min(timedelta(days=self.settings.stranger_days), at - EPOCH)
        with self.store.disk.using_reserve():
            return expire_strangers(self.store, at - unseen, self._source)

    def pause(self) -> Privacy:
        """Record nothing, in any process and across restarts, until `resume`."""
        with self.store.disk.using_reserve(SMALL_CHANGE_BYTES):
            privacy_rules.set_paused(self.store, True)
        return self.privacy()

    def resume(self) -> Privacy:
        with self.store.disk.using_reserve(SMALL_CHANGE_BYTES):
            privacy_rules.set_paused(self.store, False)
        return self.privacy()

    def privacy(self) -> Privacy:
        return privacy_rules.privacy(self.store)

    def refuse_if_paused(self) -> None:
        if privacy_rules.paused_since(self.store) is not None:
            raise BadInput("recording is paused; `robomem resume` starts it again")

    @cached_property
    def disk_guard(self) -> DiskGuard:
        """Ask it for room before recording anything."""
        from robomem.consolidation.low_disk import DiskGuard

        return DiskGuard(self.store, self.settings.zone)

    def backup(self, path: str | os.PathLike[str]) -> BackupSummary:
        """Copy the memory, as it is at one instant, to a new folder.

        Of a damaged memory it saves what can be read, and then raises `StoreFailure`.
        """
        from robomem.app.transfer.export_and_backup import back_up

        return back_up(self.store.folder, Path(path).expanduser())

    def check(self) -> CheckSummary:
        """Read everything, and report what is damaged. It changes nothing."""
        from robomem.store.integrity import check

        return check(self.store.folder)

    def _local(self, at: When = None) -> Snapshot:
        """This robot's own store, with no wait for a fleet."""
        return Snapshot(self.store, self.settings.zone, instant(at, self.settings.zone))
