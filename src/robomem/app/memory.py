"""The Python API. Its methods are named as the commands, and import what they need on first use."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from robomem.app.models import Models
from robomem.app.settings import Settings, default_memory_folder
from robomem.app.sharing import Sharing
from robomem.app.time_arguments import When, instant
from robomem.feedback.traces import Tracer
from robomem.memory.corrections import find_entity
from robomem.privacy.household import household, set_trust
from robomem.records.answers import EntityRef
from robomem.records.reports import ImportSummary, IngestSummary, ReindexSummary
from robomem.records.secrecy import HouseholdMember
from robomem.records.sharing import RestoreSummary
from robomem.records.times import now
from robomem.store.store import Store

if TYPE_CHECKING:
    from robomem.app.background.cpu_budget import CpuBudget
    from robomem.app.event_feed import EventFeed
    from robomem.app.ingestion.recorder import Recorder
    from robomem.sources.options import SourceOptions

PathLike = str | os.PathLike[str]


class Memory(Sharing):
    """One robot's memory. Safe to share between threads; get one from `Memory.open`."""

    def __init__(self, store: Store, settings: Settings):
        self.store = store
        self._tracer = Tracer(store)
        self._given = settings
        self.settings = _completed(settings, store)
        self.models = Models(self.settings, store)
        self.models.warn_of_kept_models()

    @classmethod
    def open(
        cls, path: PathLike | None = None, settings: Settings | None = None, *, create: bool = True
    ) -> Memory:
        """Without a path, the user's default memory. Without settings, the environment's."""
        settings = settings or Settings.from_environment()
        folder = default_memory_folder() if path is None else Path(path).expanduser()
        return cls(Store(folder, create=create, robot=settings.new_robot_name()), settings)

    def close(self) -> None:
        if endpoint := vars(self).get("endpoint"):  # only if it was ever made
            endpoint.close()
        self._leave_fleet()
        self._tracer.close()
        self.store.close()

    def __enter__(self) -> Memory:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ingest(
        self,
        path: PathLike,
        start: When = None,
        *,
        wait: bool = True,
        options: SourceOptions | None = None,
        progress: bool = False,
    ) -> IngestSummary:
        """Remember a video, sound file, photo, bag or observation log.

        Without `wait`, facts, image search and captions are left to a later run.
        """
        from robomem.app.ingestion.ingest import ingest_source
        from robomem.app.ingestion.recorder import holding
        from robomem.sources.opening import open_source

        start_time = instant(start, self.settings.zone)
        with holding(self, f"an ingest of {Path(path).name}"):
            source = open_source(Path(path), options or self.source_options)
            summary = ingest_source(self, source, str(path), start_time, progress)
            # The jobs of a later file, whose ingest was cut short, wait for that to be taken back.
            if wait and not (summary.already_ingested and self.store.journal.awaits_work()):
                self.jobs.run_all(progress=progress)
        return summary

    @cached_property
    def source_options(self) -> SourceOptions:
        """How `ingest` reads files by default. Vary it with `dataclasses.replace`."""
        from robomem.sources.options import FrameNames, SourceOptions

        return SourceOptions(
            time_zone=self.settings.zone, frames=FrameNames(map_id=self.settings.map_id)
        )

    @cached_property
    def cpu_budget(self) -> CpuBudget:
        """What a `recorder`'s background work keeps to."""
        from robomem.app.background.cpu_budget import CpuBudget

        return CpuBudget(self.settings.cpu_budget)

    def recorder(self, holder: str = "a live recording") -> AbstractContextManager[Recorder]:
        """Take percepts as they come, with jobs and the Neo4j sync running beside."""
        from robomem.app.ingestion.recorder import live_recorder

        return live_recorder(self, holder)

    def pinned_models(self) -> dict[str, str]:
        """What perception in another process must use for its vectors to fit this memory."""
        pinned = {role: self.models.name(role) for role in ("faces", "voices", "appearance")}
        return {**pinned, "model_set": self.settings.model_set or "default"}

    def trust(self, name_or_id: str) -> EntityRef:
        """Let a person be told passwords, codes, and matters of health or money."""
        return set_trust(self.store, find_entity(self.store, name_or_id), True, now())

    def distrust(self, name_or_id: str) -> EntityRef:
        """Treat a person as a visitor, even if they are enrolled or were often met."""
        return set_trust(self.store, find_entity(self.store, name_or_id), False, now())

    def household(self) -> list[HouseholdMember]:
        """Everyone who is enrolled, trusted or was met on several days, and is not distrusted."""
        return household(self.store, self.settings.zone)

    def events(self) -> EventFeed:
        """Its `poll` gives what has happened since the last call, in whichever process."""
        from robomem.app.event_feed import EventFeed

        return EventFeed(self.store, self.settings.zone)

    def learn(self, *, progress: bool = False) -> int:
        """Run the background jobs that are waiting. Returns how many there were."""
        from robomem.app.ingestion.recorder import holding

        with holding(self, "background jobs"):
            return self.jobs.run_all(progress=progress)

    def restore(self, robot: str | None = None, *, progress: bool = False) -> RestoreSummary:
        """Rebuild a robot's memory from Neo4j, but for its keyframes, crops and voice clips.

        An empty memory becomes that of `robot`. Without one, it is this memory's own robot.
        """
        from robomem.app.transfer.neo4j_restore import restore
        from robomem.store.ingest_lock import ingest_lock

        self.refuse_if_paused()
        self.disk_guard.require_room()
        with ingest_lock(self.store.folder, "a restore"):
            summary = restore(self.store, self.settings, robot or self.store.robot, progress)
        self.settings = _completed(self._given, self.store)
        self.models = Models(self.settings, self.store)
        return summary

    def export(self, *, files: bool = True) -> Iterator[dict[str, Any]]:
        """Every record, fit for JSON. With `files`, evidence carries its image or sound.

        Of a damaged memory it yields what can be read, and then raises `StoreFailure`.
        """
        from robomem.app.transfer.export_and_backup import export

        return export(self.store.folder, files=files, time_zone=self.settings.time_zone)

    def import_(
        self, path: PathLike, *, partial: bool = False, progress: bool = False
    ) -> ImportSummary:
        """Add the records of an export: all of them, or none if it is cut short or a line is bad.

        With `partial`, take the lines that are whole.
        """
        from robomem.app.ingestion.recorder import holding
        from robomem.app.transfer.importing import import_file
        from robomem.memory.job_kinds import TEXT_INDEX

        self.refuse_if_paused()
        with holding(self, f"an import of {Path(path).name}"):
            summary = import_file(
                self.store,
                self.disk_guard,
                Path(path),
                partial,
                lambda: self.models.get("masked_lm"),
            )
            self.jobs.run_all([TEXT_INDEX], progress=progress)
        return summary

    def reindex(self, *, progress: bool = False) -> ReindexSummary:
        """Move the memory to the embedding models of the settings' `model_set`."""
        from robomem.app.background.jobs import QUICK_KINDS
        from robomem.app.ingestion.recorder import holding
        from robomem.app.ingestion.reindex import reindex

        with holding(self, "a reindex"):
            summary = reindex(self.store, self.settings, progress)
            self.jobs.run_all(QUICK_KINDS, progress=progress)
        return summary


def _completed(settings: Settings, store: Store) -> Settings:
    """Fill in what the user left unset from the memory, which keeps its first values."""
    first_zone = store.meta("time_zone") or settings.time_zone or _local_zone()
    time_zone = store.keep_meta("time_zone", first_zone)
    model_set = store.keep_meta("model_set", settings.model_set or "default")
    return replace(
        settings,
        time_zone=settings.time_zone or time_zone,
        model_set=settings.model_set or model_set,
    )


def _local_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or "UTC"
    except (LookupError, OSError, ValueError):  # a container with no zone, or a POSIX rule in TZ
        return "UTC"
