"""Reads a whole memory through a read-only connection, and reports what is damaged."""

import zlib
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import apsw
import msgspec

from robomem.records import codec
from robomem.records.base import Record
from robomem.records.embedding import Embedding
from robomem.records.entities import Sample
from robomem.records.episodes import Evidence
from robomem.records.errors import BadInput, StoreFailure
from robomem.records.ids import ENTITY_TAG, tag
from robomem.records.observations import Note, Observation, Utterance
from robomem.records.reports import CheckSummary, Damage
from robomem.records.times import to_us
from robomem.store import schema
from robomem.store.database import is_disk_full
from robomem.store.files import file_of
from robomem.store.folder import DATABASE_NAME, database_loss, has_memory
from robomem.store.health import read_only
from robomem.store.permissions import exposed
from robomem.store.store import PURGE_DUE

_MAX_REPORTED = 100


def check(folder: Path) -> CheckSummary:
    """Check every record, index entry and evidence file of the memory.

    Raises `BadInput` if the folder holds no memory, or one of a newer format.
    """
    if not has_memory(folder):
        raise BadInput(f"there is no memory at {folder}")
    if cause := database_loss(folder):
        lost = Damage(kind="database", text=cause)
        return CheckSummary(ok=False, records=0, files=0, damage=(lost,))
    inspection, damage = _Inspection(folder), []
    try:
        with closing(read_only(folder)) as connection:
            connection.execute("BEGIN")  # Read one snapshot, despite concurrent writes.
            for found in islice(inspection.run(connection), _MAX_REPORTED):
                damage.append(found)
    except (apsw.Error, UnicodeDecodeError) as error:
        if isinstance(error, apsw.IOError) and is_disk_full(folder):
            raise StoreFailure(f"{folder} cannot be checked while its disk is full") from error
        damage.append(Damage(kind="database", text=f"{folder / DATABASE_NAME}: {error}"))
    if len(damage) >= _MAX_REPORTED:
        inspection.notes.append(f"the check stopped after {_MAX_REPORTED} faults")
    return CheckSummary(
        ok=not damage,
        records=inspection.records,
        files=inspection.files,
        damage=tuple(damage),
        notes=tuple(inspection.notes),
    )


class _Inspection:
    def __init__(self, folder: Path):
        self._folder = folder
        self.records = self.files = self._without_file = 0
        self.notes: list[str] = []

    def run(self, connection: apsw.Connection) -> Iterator[Damage]:
        self._connection = connection
        if not schema.check_format(connection, schema.MIGRATIONS):
            yield Damage(kind="database", text=f"{DATABASE_NAME} is empty")
            return
        for (verdict,) in self._rows("PRAGMA integrity_check(10)"):
            if verdict != "ok":
                yield Damage(kind="database", text=" ".join(verdict.split()))
        yield from self._records()
        yield from self._indexes()
        if self._value("SELECT 1 FROM meta WHERE name = ?", PURGE_DUE):
            text = "erased records may have left bytes behind; run `robomem forget --finish`"
            yield Damage(kind="erasure", text=text)
        for path in exposed(self._folder):
            self.notes.append(f"other users have access to {path}")
        if self._without_file:
            self.notes.append(
                f"{self._without_file} images or clips came without their files,"
                " as from `robomem restore` or `export --no-files`"
            )

    def _rows(self, sql: str, *parameters: Any) -> Iterator[Any]:
        return self._connection.execute(sql, parameters)

    def _value(self, sql: str, *parameters: Any) -> Any:
        return self._connection.execute(sql, parameters).get

    def _records(self) -> Iterator[Damage]:
        robot = self._value("SELECT value FROM meta WHERE name = 'robot'")
        for key, *columns, body, crc in self._rows(
            "SELECT key, id, type, time_us, end_us, CAST(body AS BLOB), crc FROM records"
        ):
            self.records += 1
            try:
                record = codec.decode(body)
            except (msgspec.DecodeError, UnicodeDecodeError, TypeError):
                yield Damage(kind="record", text="cannot be read", record_id=columns[0])
                continue
            expected = [record.id, record.type, to_us(record.time), to_us(record.last_time)]
            if crc != zlib.crc32(body) or columns != expected:
                yield Damage(kind="record", text="is not as it was written", record_id=columns[0])
                continue
            for kind, text in self._faults(record, key, is_own=record.origin == robot):
                yield Damage(kind=kind, text=text, record_id=record.id)

    def _faults(self, record: Record, key: int, *, is_own: bool) -> Iterator[tuple[str, str]]:
        mention = "SELECT 1 FROM mentions WHERE target = ? AND type = ?"
        for target in filter(None, set(record.mentions())):
            place = target, record.type, to_us(record.time), key
            if not self._value(f"{mention} AND time_us = ? AND key = ?", *place):
                yield "index", f"cannot be found by {target}"
            # Report a missing entity only for this robot's records. Another robot's records may
            # arrive before the entities that they are about.
            if is_own and isinstance(record, Observation | Sample) and self._is_lost(target):
                yield "reference", f"is about {target}, which is missing"
        if self._value(f"{mention} LIMIT 1", record.id, "erasure"):
            yield "erasure", "was erased, but is still here"
        if isinstance(record, Utterance | Note) and not self._is_indexed(record, key):
            yield "index", "cannot be found by its words"
        if isinstance(record, Evidence) and (fault := self._file_fault(record)):
            yield "file", f"{file_of(self._folder, record)} {fault}"

    def _is_lost(self, target: str) -> bool:
        return bool(ENTITY_TAG.fullmatch(tag(target))) and not self._value(
            "SELECT 1 FROM records WHERE id = ?", target
        )

    def _is_indexed(self, record: Utterance | Note, key: int) -> bool:
        """Return whether the record's text is in the keyword index, or is queued to be added."""
        return not record.text or self._value(
            "SELECT EXISTS (SELECT 1 FROM words WHERE rowid = ?)"
            " OR EXISTS (SELECT 1 FROM jobs WHERE kind = 'text_index' AND record_id = ?)",
            key,
            record.id,
        )

    def _file_fault(self, evidence: Evidence) -> str | None:
        crc = self._value("SELECT crc FROM files WHERE id = ?", evidence.id)
        try:
            data = file_of(self._folder, evidence).read_bytes()
        except FileNotFoundError:
            self._without_file += crc is None
            return "is missing" if crc is not None and self._is_still_held(evidence) else None
        except OSError as error:
            return f"cannot be read: {error.strerror}"
        self.files += 1
        return None if data and crc in (None, zlib.crc32(data)) else "is not as it was written"

    def _is_still_held(self, evidence: Evidence) -> bool:
        """Return whether the live database, rather than the check's snapshot, lists the file.

        A running robot may have deleted the file since the snapshot was taken.
        """
        with closing(read_only(self._folder)) as present:
            return bool(present.execute("SELECT 1 FROM files WHERE id = ?", [evidence.id]).get)

    def _indexes(self) -> Iterator[Damage]:
        for record_id, model, data in self._rows(
            "SELECT id, model, data FROM vectors JOIN records USING (key)"
        ):
            if not (isinstance(data, bytes) and Embedding(model, data).is_valid()):
                yield Damage(kind="vector", text=f"has a bad {model} vector", record_id=record_id)
        keys = {"vectors": "key", "mentions": "key", "words": "rowid", "texts": "key"}
        for table, column in keys.items():
            if count := self._value(
                f"SELECT count(*) FROM {table} WHERE {column} NOT IN (SELECT key FROM records)"
            ):
                yield Damage(kind="index", text=f"{count} {table} belong to records that are lost")
