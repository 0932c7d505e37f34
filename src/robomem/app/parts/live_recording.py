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
    from robomem.app.background.turns import Turns
    from robomem.app.ingestion.recorder import Recorder

#: Upkeep holds the store's write lock, so it may run for only this share of the time.
_UPKEEP_DUTY_CYCLE = 0.1
#: These models are large and needed only now and then, so they are freed after `_IDLE_S` unused.
_OCCASIONAL_ROLES = ("open_vocabulary", "image_text", "second_hearing", "captions", "masked_lm")
_IDLE_S = 300.0
#: Scans need the text encoders only for a word that they have not met, and then keep its vector.
_NEW_WORD_IDLE_S = 5.0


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
                    self._write_path.models.shared_reader = None

    @contextmanager
    def answering(self) -> Iterator[None]:
        """Share this process's reader with the memory's recorder, and free idle models."""
        from robomem.app.shared_reader import reader_address, serving_reader

        address = reader_address(self._write_path.store.folder)
        reader = partial(self._write_path.models.get, "reader")
        releasing = self._start_releasing(_IDLE_S)
        try:
            with serving_reader(address, reader, lambda: self.cpu_budget.serving_background()):
                yield
        finally:
            releasing.stop()

    def _start_releasing(self, text_idle_s: float) -> Worker:
        def release() -> None:
            self._write_path.models.release(_OCCASIONAL_ROLES, _IDLE_S)
            self._write_path.models.release_text_encoders(text_idle_s)

        return Worker("freeing models", release)

    def _use_shared_reader(self) -> None:
        from robomem.app.shared_reader import SharedReader, reader_address

        models = self._write_path.models

        def on_served(cpu_s: float) -> None:
            self.cpu_budget.charge_background(cpu_s)
            models.release(["reader"])  # It may have been loaded before the reasoner started.

        address = reader_address(self._write_path.store.folder)
        models.shared_reader = SharedReader(address, partial(models.load, "reader"), on_served)

    def _turns(self) -> Turns:
        from robomem.app.background.cpu_budget import BackgroundTask
        from robomem.app.background.jobs import MAX_ORDERED_SCANS
        from robomem.app.background.turns import Turns

        jobs, hearing = self._write_path.jobs, BackgroundTask.SECOND_HEARING
        kinds = {
            BackgroundTask.NEW_VIEW_SCAN: [job_kinds.SCAN_NEW_VIEW],
            BackgroundTask.LATE_SCAN: [job_kinds.SCAN],
            hearing: [job_kinds.SECOND_HEARING],
        }

        def run(task: BackgroundTask) -> object:
            chosen = kinds[task]
            # With time to spare, every keyframe is scanned in its order, to see what moved or went.
            if (
                task is BackgroundTask.NEW_VIEW_SCAN
                and 0 < jobs.pending([job_kinds.SCAN]) <= MAX_ORDERED_SCANS
                and self.cpu_budget.allows(BackgroundTask.LATE_SCAN)
                and jobs.pending(chosen)
            ):
                chosen = [job_kinds.SCAN]
            return self.cpu_budget.run(task, partial(jobs.run_some, chosen))

        return Turns(
            lambda task: bool(jobs.pending(kinds[task])),
            run,
            lambda task: self._write_path.models.release(
                ["second_hearing" if task is hearing else "open_vocabulary"]
            ),
        )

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

        self._use_shared_reader()
        caption = partial(jobs.run_some, [job_kinds.CAPTION])
        has_endpoint = bool(self._write_path.settings.llm_url)
        learning = BackgroundTask.LEARNING
        captioning = BackgroundTask.ENDPOINT_CAPTION if has_endpoint else learning
        return [
            Worker("upkeep", partial(run, learning, keep_up), busy_share=_UPKEEP_DUTY_CYCLE),
            Worker("learning", partial(run, learning, learn)),
            Worker("scanning and hearing again", self._turns().step),
            self._start_releasing(_NEW_WORD_IDLE_S),
            Worker("captioning", partial(run, captioning, caption)),
        ]
