"""Runs the jobs in the store's queue: indexing, facts, image vectors, scans and captions."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from robomem.app.models import Models
from robomem.app.progress import progress_bar
from robomem.app.settings import Settings
from robomem.memory import job_kinds
from robomem.memory.episodes import captions, image_index
from robomem.memory.indexing import Indexer
from robomem.records.errors import EndpointFailure, ModelUnavailable, StoreFailure
from robomem.store.store import Store

if TYPE_CHECKING:
    from robomem.app.background.scanning import ScanJob
    from robomem.app.second_hearing import SecondHearingJob
    from robomem.app.teaching import ObjectTeacher
    from robomem.memory.facts.learner import FactLearner
    from robomem.memory.galleries import Galleries
    from robomem.models.endpoint import Endpoint

log = logging.getLogger(__name__)

#: Job kinds, most urgent first. Scans and captions are slow, so they get their own threads.
QUICK_KINDS = (
    job_kinds.TEXT_INDEX,
    job_kinds.REORDER,
    job_kinds.SHOWING,
    job_kinds.RECOGNISE,
    job_kinds.FACTS,
    job_kinds.RECONSIDER,
    job_kinds.IMAGE_VECTOR,
    job_kinds.SCENE_VECTOR,
)
#: In this order, a recording is scanned in the order of time. A live robot takes new views first.
SCAN_KINDS = (job_kinds.SCAN, job_kinds.SCAN_NEW_VIEW)
# A recording is heard again before its facts are learnt, so that they are learnt only once.
ALL_KINDS = (job_kinds.SECOND_HEARING, *SCAN_KINDS, *QUICK_KINDS, job_kinds.CAPTION)
MAX_ORDERED_SCANS = 8
_BATCH_SIZES = {job_kinds.TEXT_INDEX: 64, job_kinds.FACTS: 8, job_kinds.RECOGNISE: 256}
#: The reader is three times as fast on many lines at once, but such a batch takes long to stop.
_BULK_SIZES = _BATCH_SIZES | {job_kinds.FACTS: 256, job_kinds.TEXT_INDEX: 1024}


class Jobs:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        models: Models,
        indexer: Indexer,
        endpoint: Callable[[], "Endpoint | None"],
        galleries: Callable[[], "Galleries"],
    ):
        self._store = store
        self._settings = settings
        self._models = models
        self._indexer = indexer
        self._endpoint = endpoint
        #: Job kinds that this run skips, since they are turned off or their model is missing.
        self._deferred_kinds: set[str] = set() if settings.captions else {job_kinds.CAPTION}
        if not settings.open_vocabulary:
            self._deferred_kinds.update((*SCAN_KINDS, job_kinds.SHOWING))
        self._galleries = galleries
        self._is_warm = False

    @cached_property
    def _scanning(self) -> "ScanJob":
        from robomem.app.background.scanning import ScanJob

        return ScanJob(self._store, self._settings, self._models, self._indexer, self._galleries)

    @cached_property
    def _second_hearing(self) -> "SecondHearingJob":
        from robomem.app.second_hearing import SecondHearingJob

        return SecondHearingJob(self._store, self._settings, self._models, self._indexer)

    @cached_property
    def learner(self) -> "FactLearner":
        from robomem.app.background.fact_learning import fact_learner

        extractor = None
        if (endpoint := self._endpoint()) is not None:
            from robomem.memory.facts.endpoint_extractor import EndpointExtractor

            extractor = EndpointExtractor(endpoint)
        return fact_learner(self._store, self._settings, self._models.get, self._indexer, extractor)

    @cached_property
    def teacher(self) -> "ObjectTeacher":
        from robomem.app.teaching import ObjectTeacher

        parts = self._store, self._settings, self._models, self._indexer, self._galleries()
        return ObjectTeacher(*parts, lambda: self.learner)

    def warm_up(self) -> None:
        """Get ready to learn facts, so that the first one waits for no download."""
        if not self._is_warm:
            self._is_warm = True
            # The first job that needs the model logs the error.
            with suppress(ModelUnavailable):
                self._models.get("fact_gate")
                if self._models.get("reader") is self._models.shared_reader:
                    self._models.name("reader")  # This fetches it, in case no reasoner runs.

    def pending(self, kinds: Collection[str] = ALL_KINDS) -> int:
        return sum(
            self._store.jobs.count(kind) for kind in kinds if kind not in self._deferred_kinds
        )

    def run_all(self, kinds: Sequence[str] = ALL_KINDS, *, progress: bool = False) -> int:
        """Run jobs until none is due, and return how many were tried."""
        tried = 0
        with progress_bar(progress, "learning", self.pending(kinds), "jobs") as bar:
            while count := self.run_some(kinds, _BULK_SIZES):
                tried += count
                # Jobs add jobs, but counting them reads the whole queue.
                if tried >= (bar.total or 0):
                    bar.total = tried + self.pending(kinds)
                bar.update(count)
        return tried

    def run_some(self, kinds: Sequence[str], sizes: Mapping[str, int] = _BATCH_SIZES) -> int:
        """Run one batch of the most urgent kind, and return its size, or 0 if no job is due."""
        queue = self._store.jobs
        for kind in (kind for kind in kinds if kind not in self._deferred_kinds):
            # Scans in the order of time see what has moved or gone, so only a backlog is skipped.
            is_behind = kind == job_kinds.SCAN_NEW_VIEW and queue.count(kind) > MAX_ORDERED_SCANS
            jobs = queue.due(kind, sizes.get(kind, 1), newest_first=is_behind)
            if not jobs:
                continue
            # A failed job is retried alone, so that one bad record does not block its batch.
            if jobs[0].attempts:
                jobs = jobs[:1]
            try:
                self._run(kind, [job.record_id for job in jobs])
            except ModelUnavailable as error:
                log.warning("%s jobs wait for a later run: %s", kind, error)
                self._deferred_kinds.add(kind)
            except StoreFailure:
                raise
            except Exception as error:
                log.warning("a %s job failed on %s: %r", kind, jobs[0].record_id, error)
                queue.fail(jobs)
            else:
                queue.finish(jobs)
            return len(jobs)
        return 0

    def _run(self, kind: str, record_ids: list[str]) -> None:
        store = self._store
        if kind == job_kinds.TEXT_INDEX:
            records = store.get_many(record_ids)
            self._indexer.prepare(records)
            self._indexer.index(*records)
        elif kind == job_kinds.FACTS:
            self.learner.learn(record_ids)
        elif kind == job_kinds.SECOND_HEARING:
            self._second_hearing.run(record_ids[0])
        elif kind == job_kinds.SHOWING:
            self.teacher.learn_shown(record_ids[0], self._scanning.run)
        elif kind == job_kinds.RECOGNISE:
            self.teacher.recognise(record_ids)
        elif kind == job_kinds.RECONSIDER:
            self.learner.reconsider(record_ids[0])
        elif kind == job_kinds.REORDER:
            self.learner.reorder(record_ids[0])
        elif kind == job_kinds.IMAGE_VECTOR:
            image_index.embed_images(store, self._models.get("image_text"), record_ids)
        elif kind in SCAN_KINDS:
            self._scanning.run(record_ids[0])
            if self._galleries().has_taught_objects():
                store.jobs.add(job_kinds.RECOGNISE, record_ids[0])
        elif kind == job_kinds.SCENE_VECTOR:
            image_index.embed_scenes(store, self._models.get("image_text"), record_ids)
        else:
            self._describe(record_ids[0])

    def _describe(self, episode_id: str) -> None:
        if (endpoint := self._endpoint()) is not None:
            try:
                captioner = captions.Captioner(self._store, endpoint, self._models.get("reader"))
                captions.describe(self._store, self._indexer, episode_id, captioner)
                return
            except EndpointFailure as failure:
                log.warning("describing on board, because %s", failure)
        captions.describe(self._store, self._indexer, episode_id)
