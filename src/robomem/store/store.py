"""A memory folder: its records, and the indexes and queues that change with them."""

from __future__ import annotations

import json
import logging
import socket
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar, cast, overload

from msgspec.structs import replace

from robomem.records import codec
from robomem.records.base import Record
from robomem.records.episodes import Evidence
from robomem.records.erasures import Erasure
from robomem.records.errors import StoreFailure
from robomem.records.times import from_ns, to_us
from robomem.store import queries
from robomem.store.change_feed import ChangeFeed, RecordCache
from robomem.store.disk import SMALL_CHANGE_BYTES, Disk
from robomem.store.entity_index import EntityIndex
from robomem.store.files import EvidenceFiles
from robomem.store.folder import open_database
from robomem.store.jobs import JobQueue
from robomem.store.journal import Journal
from robomem.store.outbox import Outbox
from robomem.store.permissions import restrict
from robomem.store.replica import Replica
from robomem.store.schema import checksum
from robomem.store.scope import Scope
from robomem.store.search.blocks import drop_blocks
from robomem.store.search.hits import Hits
from robomem.store.search.keywords import KeywordIndex
from robomem.store.search.marking import keys_of, mark_changed
from robomem.store.search.mentions import Mentions
from robomem.store.search.vectors import VectorIndex
from robomem.store.space import Space
from robomem.store.tombstones import Tombstones

log = logging.getLogger(__name__)

R = TypeVar("R", bound=Record)
T = TypeVar("T")

_PAGE_ROWS = 1000
#: A writer packs so many of each index's blocks at a milestone.
_MOST_SEALED = 32
#: In `meta`, from an erasure until its bytes have left the files.
PURGE_DUE = "purge_due"


class Store:
    """Safe to share between threads. Other processes may have the folder open too."""

    def __init__(self, folder: Path, *, create: bool = True, robot: str | None = None):
        self.folder = folder
        self._database = open_database(folder, create=create)
        restrict(folder)
        self._entity_index = EntityIndex(self._database)
        mentions = Mentions(self._database)
        self.words = KeywordIndex(self._database, mentions)
        self.vectors = VectorIndex(self._database, mentions)
        self.hits = Hits(self._database)
        self._derived: dict[str, tuple[object, Any]] = {}
        self._database.at_milestone = self._seal
        self.outbox = Outbox(self._database)
        self.replica = Replica(self._database)
        self.jobs = JobQueue(self._database)
        self.space = Space(self._database, folder)
        self.disk = Disk(folder, self._database)
        self.files = EvidenceFiles(folder, self._database)
        self.tombstones = Tombstones(self._database)
        self.journal = Journal(self._database)
        #: The origin of the records made here. It is fixed when the memory is created.
        self.robot: str = self.keep_meta("robot", robot or socket.gethostname())

    def size(self) -> int:
        return self._database.value("SELECT count(*) FROM records")

    def close(self) -> None:
        self._database.close()

    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing. It blocks other writers, so run no model inside."""
        return self._database.transaction()

    def hasty_transaction(self) -> AbstractContextManager[None]:
        """For a read that leaves a note: it waits neither for other writers nor for the disk."""
        return self._database.hasty_transaction()

    def is_in_transaction(self) -> bool:
        """Whether the calling thread is."""
        return self._database.is_writing_here()

    def _seal(self) -> int:
        with self.transaction():
            return self.words.seal(_MOST_SEALED) + self.vectors.seal(_MOST_SEALED)

    @property
    def entity_index(self) -> EntityIndex:
        self._entity_index.refresh()
        return self._entity_index

    @property
    def sequence(self) -> int:
        """Grows with every change, so a cache can tell whether it is stale."""
        return self._database.sequence

    def continue_sequence(self, sequence: int) -> None:
        """Number the next changes after those of the store that this new one replaces."""
        self._database.next_version(sequence)

    @property
    def rollbacks(self) -> int:
        """What was kept in memory under an earlier count may never have been committed."""
        return self._database.rollbacks

    def mirror(self, *types: type[R]) -> RecordCache[R]:
        return RecordCache(self._database, *types)

    def arrivals(self, *types: type[R]) -> ChangeFeed[R]:
        return ChangeFeed(self._database, *types)

    def meta(self, name: str) -> Any:
        return self._database.value("SELECT value FROM meta WHERE name = ?", [name])

    def set_meta(self, name: str, value: str) -> None:
        self._database.rows("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))

    def keep_meta(self, name: str, value: str) -> str:
        """Set a value unless there is one, and return the one that stands."""
        if self.meta(name) is None:
            self._database.rows("INSERT OR IGNORE INTO meta VALUES (?, ?)", (name, value))
        return self.meta(name)

    def put(self, *records: Record) -> int:
        """Add or replace records, and mark them for Neo4j. Returns how many really changed."""
        with self.transaction():
            return sum(self._put(r if r.origin else replace(r, origin=self.robot)) for r in records)

    def _put(self, record: Record) -> bool:
        database = self._database
        if self.is_barred(record):
            return False
        body = codec.encode(record).decode()
        for key, old_body in database.rows(
            "SELECT key, body FROM records WHERE id = ?", [record.id]
        ):
            if old_body == body:
                return False
            self.journal.note(key, record.id, old_body)
            self._drop_mentions(key, old := codec.decode(old_body))
            if (old.type, old.time, old.last_time) != (record.type, record.time, record.last_time):
                drop_blocks(database, [key])
        version = database.next_version()
        time_us, end_us = to_us(record.time), to_us(record.last_time)
        key = database.value(
            "INSERT INTO records (id, type, time_us, end_us, version, body, crc)"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (id) DO UPDATE SET type = ?2,"
            " time_us = ?3, end_us = ?4, version = ?5, body = ?6, crc = ?7 RETURNING key",
            (record.id, record.type, time_us, end_us, version, body, checksum(body)),
        )
        gist = record.gist()
        entry = record.type, time_us, key, end_us, gist and checksum(gist)
        database.each(
            "INSERT OR IGNORE INTO mentions VALUES (?, ?, ?, ?, ?, ?)",
            ((target, *entry) for target in record.mentions() if target),
        )
        self.outbox.mark_new(key, version, record.id)
        if isinstance(record, Erasure):
            self.journal.end()
            self.set_meta(PURGE_DUE, str(version))
        return True

    def is_erased(self, record_id: str) -> bool:
        """An erased record can never be stored again."""
        return self.tombstones.holds(record_id)

    def is_barred(self, record: Record) -> bool:
        """Whether `put` refuses it: it is erased, draws on what is, or lies in an erased span."""
        return self.tombstones.bars(record)

    def fresh_id(self, record_id: str) -> str:
        """The id itself, or if that was erased, one that follows from it."""
        return self.tombstones.fresh_id(record_id)

    def unindex(self, record_id: str) -> None:
        """Drop a record's words and vectors."""
        with self.transaction():
            for key in keys_of(self._database, [record_id]).values():
                if self._unindex(key):
                    mark_changed(self._database, [key])

    def _unindex(self, key: int) -> bool:
        """Whether it was in an index."""
        rows = self._database.rows
        if words := rows("DELETE FROM texts WHERE key = ? RETURNING key", [key]):
            rows("DELETE FROM words WHERE rowid = ?", [key])
        return bool(rows("DELETE FROM vectors WHERE key = ? RETURNING key", [key]) or words)

    def compact(self) -> bool:
        """Give back the room of all that was deleted. Call it outside any transaction.

        Returns False if a reader kept the log from being emptied.
        """
        database = self._database
        self.files.sweep()
        with self.disk.using_reserve():
            try:
                database.rows("INSERT INTO words (words) VALUES ('optimize')")
                with self.transaction():
                    self.vectors.drop_young_centres()
                while self._seal():  # in short transactions, as other writers wait
                    pass
                # `secure_delete` misses the copies that splitting a page leaves in its middle.
                database.vacuum()
            finally:
                emptied = database.empty_log()
        return emptied

    def purge(self) -> None:
        """Make the bytes of erased records leave the indexes, free pages, log and files."""
        due = self.meta(PURGE_DUE)
        try:
            if not self.compact():
                raise StoreFailure("another program is reading the memory")
        except StoreFailure as error:
            raise StoreFailure(
                f"the records are erased, but some of their bytes are still on disk ({error});"
                " `robomem forget --finish` removes them"
            ) from error
        with self.disk.using_reserve(SMALL_CHANGE_BYTES):
            self._database.rows("DELETE FROM meta WHERE name = ? AND value = ?", (PURGE_DUE, due))

    def finish_purge(self) -> None:
        """Complete a purge that a crash, a reader or a full disk cut short."""
        if self.meta(PURGE_DUE):
            try:
                self.purge()
            except StoreFailure as error:
                log.warning("%s", error)

    def _drop_mentions(self, key: int, record: Record) -> None:
        place = record.type, to_us(record.time), key
        self._database.each(
            "DELETE FROM mentions WHERE target = ? AND type = ? AND time_us = ? AND key = ?",
            ((target, *place) for target in record.mentions() if target),
        )

    def delete(self, *record_ids: str) -> None:
        """Remove records with their index entries and files, here and in Neo4j."""
        database = self._database
        with self.transaction():
            for key, body in database.rows(
                "DELETE FROM records WHERE id IN (SELECT value FROM json_each(?))"
                " RETURNING key, body",
                [json.dumps(record_ids)],
            ):
                record, version = codec.decode(body), database.next_version()
                self.journal.note(key, record.id, body)
                self._drop_mentions(key, record)
                if self._unindex(key):
                    drop_blocks(database, [key])
                database.rows(
                    "INSERT INTO removals VALUES (?, ?, ?, ?)",
                    (version, key, record.id, record.type),
                )
                self.outbox.mark_removed(key, version, record.id)
                if isinstance(record, Evidence):
                    database.rows("DELETE FROM files WHERE id = ?", [record.id])
                    if not self.journal.may_restore(key):
                        self._unlink_after_commit(record)

    def _unlink_after_commit(self, evidence: Evidence) -> None:
        def unlink() -> None:
            if self.get(evidence.id) is None:
                self.files.path(evidence).unlink(missing_ok=True)

        self._database.after_commit(unlink)

    @overload
    def get(self, record_id: str | None) -> Record | None: ...
    @overload
    def get(self, record_id: str | None, record_type: type[R]) -> R | None: ...
    def get(self, record_id: str | None, record_type: type[Record] = Record) -> Record | None:
        body = self._database.value("SELECT body FROM records WHERE id = ?", [record_id])
        record = None if body is None else codec.decode(body)
        return record if isinstance(record, record_type) else None

    @overload
    def get_many(self, record_ids: Iterable[str]) -> list[Record]: ...
    @overload
    def get_many(self, record_ids: Iterable[str], record_type: type[R]) -> list[R]: ...
    def get_many(self, record_ids: Iterable[str], record_type: type[Record] = Record) -> list[Any]:
        """The records that exist, in the order asked for."""
        rows = self._database.rows(
            "SELECT body FROM json_each(?) AS wanted CROSS JOIN records"
            " ON records.id = wanted.value ORDER BY wanted.key",
            [json.dumps(list(record_ids))],
        )
        return [r for (body,) in rows if isinstance(r := codec.decode(body), record_type)]

    def select(
        self,
        *types: type[R],
        about: Collection[str] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        newest_first: bool = False,
        limit: int | None = None,
    ) -> list[R]:
        """Records in order of their start time. `Scope` explains the filters."""
        scope = Scope(types, about, since, until)
        return cast(list[R], queries.in_order(self._database, scope, newest_first, limit))

    def repeats(self, scope: Scope, among: int) -> list[queries.Repeats]:
        """The latest `among` records about some entities, grouped by their gist."""
        return queries.repeats(self._database, scope, among)

    def last_about_each(
        self, *types: type[R], targets: Iterable[str], until: datetime | None
    ) -> dict[str, R]:
        """For each id, the latest record that mentions it."""
        until_us = 2**62 if until is None else to_us(until)
        found = queries.last_about_each(self._database, types, targets, until_us)
        return cast(dict[str, R], found)

    def unmentioned(self, *types: type[Record], targets: Iterable[str]) -> dict[str, set[str]]:
        """For each type's name, the ids that no record of it mentions."""
        return queries.unmentioned(self._database, types, targets)

    def derived(
        self, name: str, types: Collection[type[Record]], make: Callable[[], T], *given: object
    ) -> T:
        """What `make` gave last time, unless records of these types or the `given` have changed."""
        value = self._database.value
        newest = "SELECT max(version) FROM records WHERE type = ?"
        as_of = (
            [value(newest, [record_type.type_name()]) for record_type in types],
            value("SELECT max(version) FROM removals"),
            self.rollbacks,
            given,
        )
        if (kept := self._derived.get(name)) is None or kept[0] != as_of:
            kept = self._derived[name] = as_of, make()
        return kept[1]

    def last_changed(self, record_type: type[R], limit: int) -> list[R]:
        """In the order of writing, newest first, which no clock can upset."""
        rows = self._database.rows(
            "SELECT body FROM records WHERE type = ? ORDER BY version DESC LIMIT ?",
            (record_type.type_name(), limit),
        )
        return [cast(R, codec.decode(body)) for (body,) in rows]

    def count(self, scope: Scope) -> int:
        condition, parameters = scope.sql()
        return self._database.value(f"SELECT count(*) FROM records WHERE {condition}", parameters)

    def latest_time(self, *types: type[Record]) -> datetime | None:
        """When the last of these records ends."""
        ends_us = [
            self._database.value("SELECT max(end_us) FROM records WHERE type = ?", [name])
            for name in Scope(types).type_names
        ]
        latest_us = max((end_us for end_us in ends_us if end_us is not None), default=None)
        return None if latest_us is None else from_ns(latest_us * 1000)

    @overload
    def scan(self) -> Iterator[Record]: ...
    @overload
    def scan(self, *types: type[R]) -> Iterator[R]: ...
    def scan(self, *types: type[Record]) -> Iterator[Record]:
        """Every record of these types, or of all, in the order first stored, a page at a time."""
        condition, parameters = Scope(types).sql() if types else ("true", [])
        key = 0
        while rows := self._database.rows(
            f"SELECT key, body FROM records NOT INDEXED WHERE key > ? AND {condition}"
            " ORDER BY key LIMIT ?",
            [key, *parameters, _PAGE_ROWS],
        ):
            yield from (codec.decode(body) for _, body in rows)
            key = rows[-1][0]
