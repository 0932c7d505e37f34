"""Erases people, objects, sentences and spans of time."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import nullcontext
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from robomem.app.ingestion.spools import empty_spools
from robomem.app.parts.fleet import FleetLink
from robomem.app.time_arguments import When, window
from robomem.app.write_path import WritePath
from robomem.memory.corrections import find_entity
from robomem.recall.snapshot import Snapshot
from robomem.recall.validation import checked_text
from robomem.records.reports import ErasureSummary, ForgetSummary, SpanSummary
from robomem.records.times import EPOCH, now

if TYPE_CHECKING:
    from robomem.privacy.erasure.forgetting import Forgetter


class Erasing:
    """Erases from the store, the spools and Neo4j. It works while another process ingests."""

    def __init__(self, write_path: WritePath, fleet: FleetLink):
        self._write_path = write_path
        self._store = write_path.store
        self._settings = write_path.settings
        self._fleet = fleet

    def forget(
        self,
        name_or_id: str,
        *,
        dry_run: bool = False,
        also: Collection[str] = (),
        keep: Collection[str] = (),
        plan_id: str | None = None,
    ) -> ForgetSummary:
        from robomem.privacy.erasure.name_scrubbing import Choices

        with self._fleet.syncing_erasure(dry_run):
            if not dry_run:
                # Finish the purge of an earlier `forget`, in case its process died first.
                self._store.finish_purge()
            entity_id = find_entity(self._store, name_or_id)
            with nullcontext() if dry_run else self._write_path.disk_guard.room_to_erase():
                summary = self._forgetter.forget(
                    entity_id,
                    Choices(frozenset(also), frozenset(keep)),
                    dry_run=dry_run,
                    plan_id=plan_id,
                )
            if not dry_run:
                try:
                    if summary.entity.kind == "person":
                        empty_spools(self._store)
                finally:
                    self._store.purge()
            return summary

    def forget_between(self, since: When, until: When, *, dry_run: bool = False) -> SpanSummary:
        from robomem.privacy.erasure.forgetting import forget_between

        with self._fleet.syncing_erasure(dry_run):
            span = window(since, until, Snapshot(self._store, self._settings.zone))
            with nullcontext() if dry_run else self._write_path.disk_guard.room_to_erase():
                summary = forget_between(self._store, *span, dry_run=dry_run)
            if not dry_run:
                try:
                    empty_spools(self._store, summary.since, summary.until)
                finally:
                    self._store.purge()
            return summary

    def forget_sentence(self, record_id: str, *, dry_run: bool = False) -> ErasureSummary:
        from robomem.privacy.erasure.forgetting import forget_sentence

        record_id = checked_text(record_id, "record id")
        with self._fleet.syncing_erasure(dry_run):
            with nullcontext() if dry_run else self._write_path.disk_guard.room_to_erase():
                summary = forget_sentence(self._store, record_id, dry_run=dry_run)
            if not dry_run:
                self._store.purge()
            return summary

    def expire_strangers(self, at: datetime | None = None) -> int:
        """Erase unnamed people who have not been seen for `stranger_days`, and return how many."""
        if self._settings.stranger_days is None:
            return 0
        from robomem.privacy.erasure.stranger_expiry import expire_strangers

        at = at or now()
        unseen = min(timedelta(days=self._settings.stranger_days), at - EPOCH)
        with self._store.disk.using_reserve():
            return expire_strangers(self._store, at - unseen, self._fleet.reader)

    @cached_property
    def _forgetter(self) -> Forgetter:
        from robomem.privacy.erasure.forgetting import Forgetter

        return Forgetter(self._store, lambda: self._write_path.models.get("masked_lm"))
