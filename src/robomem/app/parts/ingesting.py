"""Adds files and notes to a memory, and runs the jobs that they queue."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from robomem.app.parts.fleet import FleetLink
from robomem.app.time_arguments import When, instant
from robomem.app.write_path import WritePath
from robomem.memory import job_kinds
from robomem.memory.naming import checked_name
from robomem.recall.snapshot import Snapshot
from robomem.recall.validation import checked_text
from robomem.records.answers import Hit
from robomem.records.errors import BadInput, MemoryBusy
from robomem.records.reports import IngestSummary, ReindexSummary
from robomem.records.times import now
from robomem.store.current_time import future_cutoff
from robomem.store.privacy_rules import refuse_if_private
from robomem.store.private_stays import refuse_if_inside

if TYPE_CHECKING:
    from robomem.sources.options import SourceOptions

log = logging.getLogger(__name__)


class Ingesting:
    """Adds files and notes to the memory, runs their jobs, and reindexes.

    `ingest`, `learn` and `reindex` take the ingest lock, and raise `MemoryBusy` if it is held.
    """

    def __init__(self, write_path: WritePath, fleet: FleetLink):
        self._write_path = write_path
        self._store = write_path.store
        self._settings = write_path.settings
        self._fleet = fleet

    @contextmanager
    def locked(self, holder: str) -> Iterator[None]:
        """Hold the ingest lock and keep Neo4j up to date.

        `holder` describes this work in the error that a blocked process gets.
        """
        from robomem.store.ingest_lock import ingest_lock

        with ingest_lock(self._store.folder, holder):
            self._store.finish_purge()
            self._store.jobs.retry_failed()
            with self._fleet.syncing():
                try:
                    yield
                finally:
                    self._store.disk.fill_reserve()

    @cached_property
    def source_options(self) -> SourceOptions:
        from robomem.sources.options import FrameNames, SourceOptions

        return SourceOptions(
            time_zone=self._settings.zone, frames=FrameNames(map_id=self._settings.map_id)
        )

    def ingest(
        self,
        path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        start: When = None,
        *,
        wait: bool = True,
        options: SourceOptions | None = None,
        progress: bool = False,
    ) -> IngestSummary:
        from robomem.app.ingestion.ingest import ingest_source
        from robomem.sources.opening import open_source, path_list

        start_time, paths = instant(start, self._settings.zone), path_list(path)
        with self.locked(f"an ingest of {Path(paths[0]).name}"):
            source = open_source(paths, options or self.source_options)
            summary = ingest_source(self._write_path, source, str(paths[0]), start_time, progress)
            # Run no jobs while another file's interrupted ingest can still be rolled back, since
            # their writes would prevent the rollback.
            if wait and not (summary.already_ingested and self._store.journal.can_undo()):
                self._write_path.jobs.run_all(progress=progress)
        return summary

    def remember(
        self,
        text: str,
        *,
        at: When = None,
        speaker: str | None = None,
        place: str | None = None,
        wait: bool = True,
    ) -> Hit:
        from robomem.memory.log_writer import LogWriter, line_id
        from robomem.records.logs import LogLine

        store, zone = self._store, self._settings.zone
        self._write_path.require_writable()
        line = LogLine(
            type="utterance" if speaker else "note",
            time=instant(at, zone) or now(),
            text=checked_text(text, "text"),
            speaker=checked_name(speaker) if speaker else None,
            place=checked_name(place) if place else None,
        )
        refuse_if_private(store, line.time, line.place)
        refuse_if_inside(store, line.time, is_now=not at)
        LogWriter(store, self._write_path.indexer).write([line])
        if (record := store.get(line_id(line))) is None:
            raise BadInput(
                "that time, or those very words at that time, were erased or consolidated"
            )
        if line.time > future_cutoff(store):
            log.warning("that is dated in the future, and is left out of answers until then")
        if wait and not self._is_locked():
            self._write_path.jobs.run_some([job_kinds.FACTS])
        return Snapshot(store, zone).hit(record)

    def learn(self, *, again: bool = False, progress: bool = False) -> int:
        from robomem.memory.facts.relearning import queue_relearning

        with self.locked("background jobs"):
            if again:
                # No fact is deleted unless the models that learn it again are there.
                for role in ("text", "fact_gate", "reader"):
                    self._write_path.models.get(role)
                queue_relearning(self._store)
            return self._write_path.jobs.run_all(progress=progress)

    def reindex(self, *, progress: bool = False) -> ReindexSummary:
        from robomem.app.background.jobs import QUICK_KINDS
        from robomem.app.ingestion.reindex import reindex

        with self.locked("a reindex"):
            summary = reindex(self._store, self._settings, progress)
            self._write_path.jobs.run_all(QUICK_KINDS, progress=progress)
        return summary

    def _is_locked(self) -> bool:
        from robomem.store.ingest_lock import ingest_lock

        try:
            with ingest_lock(self._store.folder, "robomem remember"):
                return False
        except MemoryBusy:
            return True
