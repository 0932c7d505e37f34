"""Exports, imports, backs up, checks and restores a whole memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from robomem.app.parts.ingesting import Ingesting
from robomem.app.write_path import WritePath
from robomem.memory.job_kinds import TEXT_INDEX
from robomem.records.reports import BackupSummary, CheckSummary, ImportSummary
from robomem.records.sharing import RestoreSummary


class Transferring:
    def __init__(self, write_path: WritePath, ingesting: Ingesting):
        self._write_path = write_path
        self._store = write_path.store
        self._settings = write_path.settings
        self._ingesting = ingesting

    def export(self, *, files: bool = True) -> Iterator[dict[str, Any]]:
        from robomem.app.transfer.export_and_backup import export

        return export(self._store.folder, files=files, time_zone=self._settings.time_zone)

    def import_(
        self, path: Path, *, partial: bool = False, progress: bool = False
    ) -> ImportSummary:
        from robomem.app.transfer.importing import import_file

        write_path = self._write_path
        write_path.refuse_if_paused()
        with self._ingesting.locked(f"an import of {path.name}"):
            summary = import_file(
                self._store,
                write_path.disk_guard,
                path,
                partial,
                lambda: write_path.models.get("masked_lm"),
            )
            write_path.jobs.run_all([TEXT_INDEX], progress=progress)
        return summary

    def backup(self, path: Path) -> BackupSummary:
        from robomem.app.transfer.export_and_backup import back_up

        return back_up(self._store.folder, path.expanduser())

    def check(self) -> CheckSummary:
        from robomem.store.integrity import check

        return check(self._store.folder)

    def restore(self, robot: str | None = None, *, progress: bool = False) -> RestoreSummary:
        from robomem.app.transfer.neo4j_restore import restore
        from robomem.store.ingest_lock import ingest_lock

        self._write_path.require_writable()
        with ingest_lock(self._store.folder, "a restore"):
            return restore(self._store, self._settings, robot or self._store.robot, progress)
