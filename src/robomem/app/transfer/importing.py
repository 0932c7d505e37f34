"""Imports an export: checks the whole file first, and then writes it in one transaction."""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

import msgspec

from robomem.app.models import EMBEDDING_ROLES, pin_name
from robomem.app.transfer.export_format import End, Extras, Header, parse_line
from robomem.app.transfer.export_framing import ExportFraming
from robomem.app.transfer.record_merging import import_records
from robomem.consolidation.low_disk import DiskGuard
from robomem.privacy.erasure.forgetting import sense_for
from robomem.privacy.erasure.word_sense import LoadModel
from robomem.privacy.import_filter import without_private_records
from robomem.records.base import Record
from robomem.records.codec import AnyRecord
from robomem.records.entities import Entity
from robomem.records.erasures import Erasure
from robomem.records.errors import BadInput, StoreFailure
from robomem.records.reports import ImportSummary
from robomem.sources.json_lines import read_json_lines
from robomem.store.database import DiskFull
from robomem.store.salvage import entities_mentioned, put_placeholder_entities
from robomem.store.scope import Scope
from robomem.store.store import Store

log = logging.getLogger(__name__)

T = TypeVar("T")

_LINES_PER_DISK_CHECK = 16


def import_file(
    store: Store,
    guard: DiskGuard,
    path: Path,
    is_partial: bool = False,
    load_model: LoadModel = lambda: None,
) -> ImportSummary:
    guard.require_room()
    try:
        with tempfile.TemporaryFile(dir=store.folder) as checked:
            content = _check(store, guard, path, checked, is_partial)
            sense = sense_for((record for record, _ in _read(checked, erasures=True)), load_model)
            with store.transaction():
                for header in content.framing.headers[-1:]:
                    _adopt_header(store, header)
                erasures = store.count(Scope([Erasure]))
                changed = import_records(store, _read(checked, erasures=True), sense)
                others = without_private_records(store, partial(_read, checked, erasures=False))
                changed += import_records(store, _while_there_is_room(guard, others))
                put_placeholder_entities(store, content.lacking.items())
                guard.check_room()
    except DiskFull:
        store.disk.truncate_wal()
        store.files.sweep()
        raise
    except OSError as error:
        raise StoreFailure(f"cannot write in {store.folder}: {error.strerror}") from error
    if store.count(Scope([Erasure])) > erasures:
        store.purge()
    return ImportSummary(records=content.records, changed=changed)


class _CheckedExport(NamedTuple):
    framing: ExportFraming
    records: int
    #: The ids of entities that both the file and the memory lack, each with a record that uses it.
    lacking: dict[str, Record]


def _check(
    store: Store, guard: DiskGuard, path: Path, checked: IO[bytes], is_partial: bool
) -> _CheckedExport:
    def on_fault(cause: str) -> None:
        if not is_partial:
            raise BadInput(f"{path}: {cause}; `--partial` takes the records that are whole")
        log.warning("%s: %s", path, cause)

    framing, count = ExportFraming(), 0
    entities: set[str] = set()
    wanted: dict[str, tuple[int, Record]] = {}
    lines = read_json_lines(path, on_bad_line=lambda n, cause: on_fault(f"line {n}: {cause}"))
    for number, line in _while_there_is_room(guard, lines):
        try:
            item = parse_line(line)
        except BadInput as error:
            if not is_partial or line.get("type") == "memory":
                raise BadInput(f"{path}: line {number}: {error}") from None
            on_fault(f"line {number}: {error}")
            continue
        if isinstance(item, Header | End):
            framing.add(item)
            continue
        record = item[0]
        framing.add_record(record)
        if isinstance(record, Entity):
            entities.add(record.id)
        elif isinstance(record, Erasure):
            entities.update(record.erased)
        for target in entities_mentioned(record):
            wanted.setdefault(target, (number, record))
        checked.write(msgspec.json.encode(item) + b"\n")
        count += 1
    if not (framing.headers or count):
        raise BadInput(f"{path}: is empty")
    lacking = {}
    for entity_id, (number, record) in wanted.items():
        if entity_id not in entities and not (store.get(entity_id) or store.is_erased(entity_id)):
            on_fault(f"line {number}: names {entity_id}, which the file lacks")
            lacking[entity_id] = record
    if cause := framing.fault(count):
        on_fault(cause)
    for warning in framing.warnings():
        log.warning("%s: %s", path, warning)
    return _CheckedExport(framing, count, lacking)


def _while_there_is_room(guard: DiskGuard, items: Iterable[T]) -> Iterator[T]:
    for count, item in enumerate(items):
        if count % _LINES_PER_DISK_CHECK == 0:
            guard.check_room()
        yield item


def _read(checked: IO[bytes], *, erasures: bool) -> Iterator[tuple[Record, Extras]]:
    """Yield either the erasures or the other records. The caller must import erasures first."""
    checked.seek(0)
    lines = (line for line in checked if line.startswith(b'[{"type":"erasure"') == erasures)
    return map(msgspec.json.Decoder(tuple[AnyRecord, Extras]).decode, lines)


def _adopt_header(store: Store, header: Header) -> None:
    """Take on the export's time zone and models where the memory has none, or warn of a clash."""
    for name in ("time_zone", "model_set"):
        if not store.sequence and (value := getattr(header, name)):
            store.set_meta(name, value)
    for role in EMBEDDING_ROLES:
        theirs = header.models.get(role)
        if theirs and (ours := store.setdefault_meta(pin_name(role), theirs)) != theirs:
            log.warning(
                "the file's %s are by %s and this memory's by %s; run `robomem reindex`",
                role,
                theirs,
                ours,
            )
