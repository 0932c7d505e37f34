"""Consolidates a memory, on request or in idle time, and pins what must survive that."""

import math
import time
from collections.abc import Callable, Generator
from datetime import datetime, timedelta

from robomem.app.write_path import WritePath
from robomem.consolidation import pins
from robomem.memory import job_kinds
from robomem.privacy.sensitivity import SensitivityJudge
from robomem.recall.presence import subject_of
from robomem.recall.snapshot import Snapshot
from robomem.recall.validation import checked_text
from robomem.records.errors import BadInput
from robomem.records.observations import Sighting, Utterance
from robomem.records.summaries import Consolidation, Pin

_BYTES_PER_MB = 10**6
#: The time between consolidation passes while recording live: usually, and when over budget.
_PASS_INTERVAL_S, _URGENT_PASS_INTERVAL_S = 3600.0, 600.0
_SIZE_CHECK_INTERVAL_S = 30.0
#: Strangers are expired only this often, since each expiry rewrites the database file.
_EXPIRY_INTERVAL_S = 3600.0
#: The robot is alone once it has seen and heard nobody for this long.
_ALONE_AFTER = timedelta(seconds=60)

#: A consolidation pass. It yields after each small step, and returns its summary.
ConsolidationPass = Generator[None, None, Consolidation]


class Upkeep:
    """Consolidation and pins. All methods work while another process ingests."""

    def __init__(
        self,
        write_path: WritePath,
        sensitivity: SensitivityJudge,
        expire_strangers: Callable[[datetime | None], int],
    ):
        self._write_path = write_path
        self._store = write_path.store
        self._settings = write_path.settings
        self._sensitivity = sensitivity
        self._expire_strangers = expire_strangers
        self._running_pass: ConsolidationPass | None = None
        self._is_over_budget = False
        #: These times are on the monotonic clock.
        self._pass_started_s = self._size_checked_s = self._next_expiry_s = -math.inf

    def consolidate(self, budget_mb: float | None = None) -> Consolidation:
        if budget_mb is not None and (
            isinstance(budget_mb, bool)
            or not isinstance(budget_mb, int | float)
            or not 0 < budget_mb < math.inf
        ):
            raise BadInput(f"the budget must be a positive number of MB, not {budget_mb!r}")
        self._expire_strangers(None)
        steps = self._new_pass(self._now(), budget_mb or self._settings.disk_budget_mb)
        while True:
            try:
                next(steps)
            except StopIteration as finished:
                return finished.value

    def idle_step(self, now: datetime) -> bool:
        """Expire strangers if that is due, and then do one `consolidation_step`."""
        if time.monotonic() >= self._next_expiry_s:
            self._next_expiry_s = time.monotonic() + _EXPIRY_INTERVAL_S
            self._store.finish_purge()
            self._expire_strangers(now)
        return self.consolidation_step(now)

    def consolidation_step(self, now: datetime) -> bool:
        """Do a small step of consolidation if one is due, and return whether it did.

        It waits while people are present, unless the memory is over its disk budget. Call it from
        one thread only.
        """
        if not self._settings.upkeep:
            return False
        steps = self._running_pass = self._running_pass or self._new_pass_if_due(now)
        if steps is None or (not self._is_over_budget and self._has_company(now)):
            return False
        self._running_pass = None  # A pass that raises is dropped, not resumed.
        if next(steps, False) is None:
            self._running_pass = steps
        return True

    def pin(self, name_or_id: str) -> Pin:
        return pins.pin(self._store, checked_text(name_or_id, "name or id"), self._now())

    def unpin(self, name_or_id: str) -> Pin:
        return pins.unpin(self._store, checked_text(name_or_id, "name or id"))

    def pins(self) -> list[Pin]:
        return self._store.select(Pin)

    def _new_pass_if_due(self, now: datetime) -> ConsolidationPass | None:
        budget_mb, clock_s = self._settings.disk_budget_mb, time.monotonic()
        since_pass_s = clock_s - self._pass_started_s
        if (
            clock_s - self._size_checked_s < _SIZE_CHECK_INTERVAL_S
            or since_pass_s < _URGENT_PASS_INTERVAL_S
        ):
            return None
        self._size_checked_s = clock_s
        self._is_over_budget = bool(
            budget_mb and self._store.space.size() > budget_mb * _BYTES_PER_MB
        )
        if not self._is_over_budget and since_pass_s < _PASS_INTERVAL_S:
            return None
        self._pass_started_s = clock_s
        return self._new_pass(now, budget_mb)

    def _new_pass(self, now: datetime, budget_mb: float | None) -> ConsolidationPass:
        from robomem.consolidation.steps import consolidate
        from robomem.models.thresholds import thresholds_for

        return consolidate(
            self._store,
            self._settings.zone,
            now,
            None if budget_mb is None else int(budget_mb * _BYTES_PER_MB),
            thresholds_for,
            lambda: self._write_path.jobs.run_all([job_kinds.TEXT_INDEX, job_kinds.RECONSIDER]),
            self._sensitivity.signals_secret,
        )

    def _has_company(self, now: datetime) -> bool:
        entity_index = self._store.entity_index
        recent = self._store.select(Sighting, Utterance, since=now - _ALONE_AFTER, until=now)
        subjects = (entity_index.get(subject_of(observation) or "") for observation in recent)
        return any(subject is None or subject.kind == "person" for subject in subjects)

    def _now(self) -> datetime:
        return Snapshot(self._store, self._settings.zone).now
