"""Records percepts as they arrive, with background work running in threads beside it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING

from robomem.app.background.workers import Worker
from robomem.app.parts.ingesting import Ingesting
from robomem.app.parts.upkeep import Upkeep
from robomem.app.write_path import WritePath
from robomem.memory import job_kinds

if TYPE_CHECKING:
    from robomem.app.background.cpu_budget import CpuBudget
    from robomem.app.ingestion.recorder import Recorder

#: Upkeep holds the store's write lock, so it may run for only this share of the time.
_UPKEEP_DUTY_CYCLE = 0.1


class LiveRecording:
    def __init__(self, write_path: WritePath, ingesting: Ingesting, upkeep: Upkeep):
        self._write_path = write_path
        self._ingesting = ingesting
        self._upkeep = upkeep

    @cached_property
    def cpu_budget(self) -> CpuBudget:
        """The CPU budget that limits the background threads."""
        from robomem.app.background.cpu_budget import CpuBudget

        return CpuBudget(self._write_path.settings.cpu_budget)

    @contextmanager
    def recorder(self, holder: str = "a live recording") -> Iterator[Recorder]:
        """Yield a `Recorder`, and run jobs, upkeep and the Neo4j sync until it ends."""
        from robomem.app.ingestion.recorder import Recorder

        with self._ingesting.locked(holder):
            recorder = Recorder(self._write_path, f"live {self._write_path.store.robot}")
            workers = self._start_workers(recorder)
            try:
                yield recorder
            finally:
                for worker in workers:
                    worker.ask_to_stop()
                try:
                    recorder.finish()
                finally:
                    for worker in workers:
                        worker.stop()

    def _start_workers(self, recorder: Recorder) -> list[Worker]:
        from robomem.app.background.cpu_budget import BackgroundTask
        from robomem.app.background.jobs import QUICK_KINDS
        from robomem.app.background.steady_clock import SteadyClock

        jobs, run, clock = self._write_path.jobs, self.cpu_budget.run, SteadyClock()

        def keep_up() -> bool:
            now = clock.now()  # The clock is read even when busy, to notice a jump early.
            return recorder.is_idle() and self._upkeep.idle_step(now)

        def learn() -> int:
            if not (done := jobs.run_some(QUICK_KINDS)):
                jobs.warm_up()
            return done

        def scan() -> object:
            return run(
                BackgroundTask.NEW_VIEW_SCAN, partial(jobs.run_some, [job_kinds.SCAN_NEW_VIEW])
            ) or run(BackgroundTask.LATE_SCAN, partial(jobs.run_some, [job_kinds.SCAN]))

        caption = partial(jobs.run_some, [job_kinds.CAPTION])
        hear_again = partial(jobs.run_some, [job_kinds.SECOND_HEARING])
        has_endpoint = bool(self._write_path.settings.llm_url)
        learning = BackgroundTask.LEARNING
        captioning = BackgroundTask.ENDPOINT_CAPTION if has_endpoint else learning
        return [
            Worker("upkeep", partial(run, learning, keep_up), busy_share=_UPKEEP_DUTY_CYCLE),
            Worker("learning", partial(run, learning, learn)),
            Worker("scanning", scan),
            Worker("second hearing", partial(run, BackgroundTask.SECOND_HEARING, hear_again)),
            Worker("captioning", partial(run, captioning, caption)),
        ]
