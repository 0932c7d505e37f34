"""Exports and backs up a memory. Of a damaged one, it saves what is readable."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from robomem.app.models import EMBEDDING_ROLES, pin_name
from robomem.app.transfer.export_format import EXPORT_FORMAT, End, Header, export_lines
from robomem.memory import job_kinds
from robomem.records.episodes import Episode, Evidence
from robomem.records.errors import BadInput, StoreFailure
from robomem.records.reports import BackupSummary
from robomem.store import backup
from robomem.store.files import read_checked
from robomem.store.folder import has_memory
from robomem.store.health import first_damage
from robomem.store.salvage import Salvaged, salvage
from robomem.store.search.index_text import SEARCHABLE_TYPES, index_text
from robomem.store.store import Store

_MAX_NAMED_FILES = 5


class _EvidenceReader:
    """Reads evidence files, and notes those that are missing or altered."""

    def __init__(self, folder: Path, checksum: Callable[[Evidence], int | None]):
        self._folder = folder
        self._checksum = checksum
        self._lost: list[str] = []

    def read(self, evidence: Evidence) -> bytes | None:
        # Try twice, since a running robot may drop or replace the file between the read of its
        # checksum and the read of its bytes.
        for _ in range(2):
            checksum = self._checksum(evidence)
            with suppress(StoreFailure):
                return read_checked(self._folder, evidence, checksum)
        self._lost.append(evidence.id)
        return None

    def losses(self) -> list[str]:
        named = ", ".join(self._lost[:_MAX_NAMED_FILES])
        more = " and more" if len(self._lost) > _MAX_NAMED_FILES else ""
        return [f"{len(self._lost)} images or clips ({named}{more})"] if self._lost else []


def export(folder: Path, *, files: bool, time_zone: str | None = None) -> Iterator[dict[str, Any]]:
    """Yield an export's lines. If the memory is damaged, raise `StoreFailure` after the last."""
    damage, losses = _damage(folder), []
    with ExitStack() as stack:
        if damage is None:
            store = stack.enter_context(closing(Store(folder, create=False)))
            reader = _EvidenceReader(folder, store.files.checksum)
        else:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="robomem-")))
            salvaged, reader = _salvage(folder, scratch)
            store, losses = stack.enter_context(closing(salvaged.store)), salvaged.losses
        header = Header(
            id=store.robot,
            format=EXPORT_FORMAT,
            time_zone=time_zone or store.meta("time_zone"),
            model_set=store.meta("model_set"),
            models={role: name for role in EMBEDDING_ROLES if (name := store.meta(pin_name(role)))},
        )
        yield msgspec.to_builtins(header)
        count = 0
        for line in export_lines(store, header, reader.read if files else None):
            count += 1
            yield line
    losses += reader.losses()
    yield msgspec.to_builtins(End(id="end", records=count, lost=tuple(losses)))
    _raise_if_damaged(damage, f"Exported {count} records", losses)


def back_up(folder: Path, target: Path) -> BackupSummary:
    """Copy a memory to `target`. If it is damaged, save what is left and raise `StoreFailure`."""
    damage = _damage(folder)
    losses: list[str] = []

    def copy_intact(store: Store, into: Path) -> None:
        reader = _EvidenceReader(folder, store.files.checksum)
        backup.copy_store(store, into, reader.read)
        losses.extend(reader.losses())

    def copy_damaged(into: Path) -> None:
        salvaged, reader = _salvage(folder, into)
        with closing(salvaged.store) as copy, copy.transaction():
            _index_words(copy)
            for evidence in copy.scan(Evidence):
                if data := reader.read(evidence):
                    copy.files.write(evidence, data)
        losses.extend(salvaged.losses + reader.losses())

    if damage is None:
        with closing(Store(folder, create=False)) as store:
            summary = backup.back_up(folder, target, partial(copy_intact, store))
    else:
        summary = backup.back_up(folder, target, copy_damaged)
    saved = f"Saved {summary.records} records and {summary.files} files to {summary.path}"
    _raise_if_damaged(damage, saved, losses)
    return summary


def _damage(folder: Path) -> str | None:
    if not has_memory(folder):
        raise BadInput(f"there is no memory at {folder}; `robomem ingest` starts one")
    return first_damage(folder)


def _salvage(folder: Path, into: Path) -> tuple[Salvaged, _EvidenceReader]:
    salvaged = salvage(folder, into)
    _queue_lost_image_vectors(salvaged.store)
    return salvaged, _EvidenceReader(folder, lambda evidence: salvaged.checksums.get(evidence.id))


def _queue_lost_image_vectors(store: Store) -> None:
    model = store.meta(pin_name("image_text")) or ""
    with store.transaction():
        for record in store.scan(Evidence, Episode):
            if store.vectors.get([record.id], model):
                continue
            if isinstance(record, Evidence) and record.kind in ("keyframe", "crop"):
                store.jobs.add(job_kinds.IMAGE_VECTOR, record.id)
            elif isinstance(record, Episode) and record.keyframe_ids and not record.open:
                store.jobs.add(job_kinds.SCENE_VECTOR, record.id)


def _index_words(store: Store) -> None:
    """Rebuild the keyword index, which needs no model, and queue jobs for lost text vectors."""
    model, entity_index = store.meta(pin_name("text")) or "", store.entity_index
    for record in store.scan(*SEARCHABLE_TYPES):
        if text := index_text(record, entity_index):
            store.words.set(record.id, text)
            if not store.vectors.get([record.id], model):
                store.jobs.add(job_kinds.TEXT_INDEX, record.id)


def _raise_if_damaged(damage: str | None, saved: str, losses: list[str]) -> None:
    if damage or losses:
        cause = f" ({damage})" if damage else ""
        lost = f"Lost: {'; '.join(losses)}" if losses else "No record or file is lost"
        raise StoreFailure(f"the memory is damaged{cause}. {saved}. {lost}.")
