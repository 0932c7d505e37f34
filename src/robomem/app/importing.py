"""Reads an export back in: checked whole first, then written in one transaction."""

import logging
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

import msgspec

from robomem.app.models import EMBEDDING_ROLES, pin_name
from robomem.memory.transfer import Extras, Header, import_records, parse_line
from robomem.privacy.erasure.forgetting import sense_for
from robomem.privacy.erasure.word_sense import LoadModel
from robomem.privacy.import_filter import without_private_records
from robomem.records.base import Record
from robomem.records.codec import AnyRecord
from robomem.records.entities import Entity
from robomem.records.erasures import Erasure
from robomem.records.errors import BadInput
from robomem.records.ids import ENTITY_TAG, tag
from robomem.records.reports import ImportSummary
from robomem.sources.json_lines import read_json_lines
from robomem.store.scope import Scope
from robomem.store.store import Store

log = logging.getLogger(__name__)


def import_file(store: Store, path: Path, load_model: LoadModel) -> ImportSummary:
    with tempfile.TemporaryFile(dir=store.folder) as checked:
        header, count = _check(store, path, checked)
        sense = sense_for((record for record, _ in _read(checked, erasures=True)), load_model)
        with store.transaction():
            if header is not None:
                _adopt(store, header)
            erasures = store.count(Scope([Erasure]))
            changed = import_records(store, _read(checked, erasures=True), sense)
            others = partial(_read, checked, erasures=False)
            changed += import_records(store, without_private_records(store, others))
    if store.count(Scope([Erasure])) > erasures:
        store.purge()
    return ImportSummary(records=count, changed=changed)


def _check(store: Store, path: Path, checked: IO[bytes]) -> tuple[Header | None, int]:
    header, count = None, 0
    entities: set[str] = set()
    wanted: dict[str, int] = {}
    for number, line in read_json_lines(path):
        try:
            item = parse_line(line)
        except BadInput as error:
            raise BadInput(f"{path}: line {number}: {error}") from None
        if isinstance(item, Header):
            header = item
            continue
        record = item[0]
        if isinstance(record, Entity):
            entities.add(record.id)
        elif isinstance(record, Erasure):
            entities.update(record.erased)
        for target in filter(None, record.mentions()):
            if ENTITY_TAG.fullmatch(tag(target)):
                wanted.setdefault(target, number)
        checked.write(msgspec.json.encode(item) + b"\n")
        count += 1
    if header is None and not count:
        raise BadInput(f"{path}: is empty")
    for entity_id, number in wanted.items():
        if entity_id not in entities and not (store.get(entity_id) or store.is_erased(entity_id)):
            raise BadInput(f"{path}: line {number}: names {entity_id}, which the file lacks")
    return header, count


def _read(checked: IO[bytes], *, erasures: bool) -> Iterator[tuple[Record, Extras]]:
    """Erasures go first wherever they stand, so that none is applied to what outlived it."""
    checked.seek(0)
    lines = (line for line in checked if line.startswith(b'[{"type":"erasure"') == erasures)
    return map(msgspec.json.Decoder(tuple[AnyRecord, Extras]).decode, lines)


def _adopt(store: Store, header: Header) -> None:
    """An empty memory takes on the export's models and time zone."""
    for name in ("time_zone", "model_set"):
        if not store.sequence and (value := getattr(header, name)):
            store.set_meta(name, value)
    for role in EMBEDDING_ROLES:
        theirs = header.models.get(role)
        if theirs and (ours := store.keep_meta(pin_name(role), theirs)) != theirs:
            log.warning(
                "the file's %s are by %s and this memory's by %s; run `robomem reindex`",
                role,
                theirs,
                ours,
            )
