"""The part of `Memory` that keeps it small, and notices the unusual."""

from __future__ import annotations

import time
from collections.abc import Generator
from datetime import datetime, timedelta
from functools import cached_property

from robomem.app.correcting import Correcting
from robomem.app.time_arguments import When, window
from robomem.consolidation import pins
from robomem.memory import job_kinds
from robomem.recall.anomalies import find_anomalies
from robomem.recall.operators import checked_text
from robomem.recall.presence import subject_of
from robomem.records.errors import BadInput
from robomem.records.events import Event
from robomem.records.observations import Sighting, Utterance
from robomem.records.summaries import Consolidation, Pin

_BYTES_AN_MB = 10**6
#: While live: the pause between passes, the same when over budget, and between looks at the size.
_PASS_EVERY_S, _URGENT_EVERY_S, _LOOK_EVERY_S = 3600.0, 600.0, 30.0
#: The robot is idle once it has seen and heard nobody for this long.
_QUIET = timedelta(seconds=60)

Pass = Generator[None, None, Consolidation]


class _Idling:
    """Where upkeep in idle time stands. Times are on the monotonic clock."""

    def __init__(self) -> None:
        self.steps: Pass | None = None
        self.is_urgent = False
        self.began = self.looked = -float("inf")


class Upkeeping(Correcting):
    """These work while another process ingests."""

    def consolidate(self, budget_mb: float | None = None) -> Consolidation:
        """Summarise, draw habits, merge duplicates, and keep to `budget_mb` or the setting's."""
        if budget_mb is not None and (
            isinstance(budget_mb, bool)
            or not isinstance(budget_mb, int | float)
            or not 0 < budget_mb < float("inf")
        ):
            raise BadInput(f"the budget must be a positive number of MB, not {budget_mb!r}")
        self.expire_strangers()
        steps = self._pass(self._local().now, budget_mb or self.settings.disk_budget_mb)
        while True:
            try:
                next(steps)
            except StopIteration as finished:
                return finished.value

    def upkeep_step(self, now: datetime | None = None) -> bool:
        """Do a little of `consolidate` if it is due. Returns whether it did. For one thread."""
        idling, budget_mb, clock = self._idling, self.settings.disk_budget_mb, time.monotonic()
        if not self.settings.upkeep:
            return False
        now = now or self._local().now
        if idling.steps is None:
            if clock - idling.looked < _LOOK_EVERY_S or clock - idling.began < _URGENT_EVERY_S:
                return False
            idling.looked = clock
            idling.is_urgent = bool(
                budget_mb and self.store.space.size() > budget_mb * _BYTES_AN_MB
            )
            if not idling.is_urgent and clock - idling.began < _PASS_EVERY_S:
                return False
            idling.steps, idling.began = self._pass(now, budget_mb), clock
        if not idling.is_urgent and self._has_company(now):
            return False
        steps, idling.steps = idling.steps, None  # A pass that fails is not taken up again.
        if next(steps, False) is None:
            idling.steps = steps
        return True

    @cached_property
    def _idling(self) -> _Idling:
        return _Idling()

    def _has_company(self, now: datetime) -> bool:
        entity_index = self.store.entity_index
        recent = self.store.select(Sighting, Utterance, since=now - _QUIET, until=now)
        subjects = (entity_index.get(subject_of(observation) or "") for observation in recent)
        return any(subject is None or subject.kind == "person" for subject in subjects)

    def _pass(self, now: datetime, budget_mb: float | None) -> Pass:
        from robomem.consolidation.steps import consolidate
        from robomem.models.thresholds import thresholds_for

        return consolidate(
            self.store,
            self.settings.zone,
            now,
            None if budget_mb is None else int(budget_mb * _BYTES_AN_MB),
            thresholds_for,
            lambda: self.jobs.run_all([job_kinds.TEXT_INDEX, job_kinds.RECONSIDER]),
            self.sensitivity.signals_secret,
        )

    def pin(self, name_or_id: str) -> Pin:
        """Keep an entity's records, or one record and its evidence, whatever the budget."""
        return pins.pin(self.store, checked_text(name_or_id, "name or id"), self._local().now)

    def unpin(self, name_or_id: str) -> Pin:
        return pins.unpin(self.store, checked_text(name_or_id, "name or id"))

    def pins(self) -> list[Pin]:
        return self.store.select(Pin)

    def unusual(self, *, at: When = None, since: When = None, until: When = None) -> list[Event]:
        """The unusual events that `events` raised, or would have, oldest first."""
        snapshot = self._local(at)
        start, end = window(since, until, snapshot)
        if start and end and start > end:
            raise BadInput(f"since ({start.isoformat()}) is after until ({end.isoformat()})")
        return find_anomalies(snapshot, start, end)
