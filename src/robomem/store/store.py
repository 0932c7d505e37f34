"""The `Store`: a memory folder's records, with the indexes and queues that change with them."""

from __future__ import annotations

import json
import logging
import socket
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast, overload

from msgspec.structs import replace

from robomem.records import codec
from robomem.records.base import Record
from robomem.records.episodes import Evidence
from robomem.records.erasures import Erasure
from robomem.records.errors import StoreFailure
from robomem.records.observations import Utterance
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
from robomem.store.search.mentions import Mentions
from robomem.store.search.record_keys import keys_of, mark_changed
from robomem.store.search.vectors import VectorIndex
from robomem.store.storage_queries import StorageQueries
from robomem.store.tombstones import Tombstones
from robomem.store.waiting_sound import WaitingSound

log = logging.getLogger(__name__)

R = TypeVar("R", bound=Record)
T = TypeVar("T")

_PAGE_ROWS = 1000
#: How many cache blocks of each search index one maintenance pass may write.
_MAX_BLOCKS_PER_PASS = 32
#: The `meta` key that is set from an erasure until its bytes have been removed from the disk.
PURGE_DUE = "purge_due"


class Store:
    """Reads and writes one memory. It is thread-safe, and other processes may open it too."""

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
        self._database.on_maintenance_due = self._pack_index_blocks
        self.outbox = Outbox(self._database)
        self.replica = Replica(self._database)
        self.jobs = JobQueue(self._database)
        self.space = StorageQueries(self._database, folder)
        self.disk = Disk(folder, self._database)
        self.files = EvidenceFiles(folder, self._database)
        self.waiting_sound = WaitingSound(folder)
        self.tombstones = Tombstones(self._database)
        self.journal = Journal(self._database)
        #: The origin of the records made here. It is fixed when the memory is created.
        self.robot: str = self.setdefault_meta("robot", robot or socket.gethostname())

    def size(self) -> int:
        return self._database.value("SELECT count(*) FROM records")

    def close(self) -> None:
        self._database.close()

    def transaction(self) -> AbstractContextManager[None]:
        """Run the block atomically. It blocks other writers, so do not run a model inside it."""
        return self._database.transaction()

    def nonblocking_transaction(self) -> AbstractContextManager[None]:
        """Like `transaction`, but raise `StoreBusy` rather than wait, and do not sync to disk."""
        return self._database.nonblocking_transaction()

    def is_in_transaction(self) -> bool:
        """Return whether the calling thread is in a transaction."""
        return self._database.is_writing_here()

    def _pack_index_blocks(self) -> int:
        with self.transaction():
            return self.words.pack_blocks(_MAX_BLOCKS_PER_PASS) + self.vectors.pack_blocks(
                _MAX_BLOCKS_PER_PASS
            )

    @property
    def entity_index(self) -> EntityIndex:
        self._entity_index.refresh()
        return self._entity_index

    @property
    def sequence(self) -> int:
        """The change counter. It grows with every change, so a cache can tell if it is stale."""
        return self._database.sequence

    def continue_sequence(self, sequence: int) -> None:
        """Advance the change counter past that of the store which this new one replaces."""
        self._database.next_version(sequence)

    @property
    def rollbacks(self) -> int:
        """The number of rollbacks. A cache filled before the last one may hold uncommitted data."""
        return self._database.rollbacks

    def mirror(self, *types: type[R]) -> RecordCache[R]:
        """Return an in-memory copy of the records of these types, which `refresh` updates."""
        return RecordCache(self._database, *types)

    def arrivals(self, *types: type[R]) -> ChangeFeed[R]:
        """Return a feed of the records of these types that are added from now on."""
        return ChangeFeed(self._database, *types)

    def meta(self, name: str) -> Any:
        return self._database.value("SELECT value FROM meta WHERE name = ?", [name])

    def set_meta(self, name: str, value: str) -> None:
        self._database.rows("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))

    def setdefault_meta(self, name: str, value: str) -> str:
        """Set a `meta` value unless it is already set, and return the stored value."""
        if self.meta(name) is None:
            self._database.rows("INSERT OR IGNORE INTO meta VALUES (?, ?)", (name, value))
        return self.meta(name)

    def put(self, *records: Record) -> int:
        """Add or replace records, and mark them for Neo4j. Return how many actually changed."""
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
            # All of it goes: sound may hold a voice or a name that its transcript does not show.
            self.waiting_sound.clear()
        return True

    def is_erased(self, record_id: str) -> bool:
        """Return whether this id was erased. An erased id can never be stored again."""
        return self.tombstones.holds(record_id)

    def is_barred(self, record: Record) -> bool:
        """Return whether `put` refuses the record because of an erasure (see `Tombstones.bars`)."""
        return self.tombstones.bars(record)

    def fresh_id(self, record_id: str) -> str:
        """Return the id itself or, if it was erased, a new id derived from it deterministically."""
        return self.tombstones.fresh_id(record_id)

    def unindex(self, record_id: str) -> None:
        """Remove a record from the keyword and vector indexes."""
        with self.transaction():
            for key in keys_of(self._database, [record_id]).values():
                if self._unindex(key):
                    mark_changed(self._database, [key])

    def _unindex(self, key: int) -> bool:
        """Delete the record's index rows, and return whether it had any."""
        rows = self._database.rows
        if words := rows("DELETE FROM texts WHERE key = ? RETURNING key", [key]):
            rows("DELETE FROM words WHERE rowid = ?", [key])
        return bool(rows("DELETE FROM vectors WHERE key = ? RETURNING key", [key]) or words)

    def compact(self) -> bool:
        """Reclaim the disk space of deleted data. Call this outside any transaction.

        Return False if a reader prevented the write-ahead log from being truncated.
        """
        database = self._database
        self.files.sweep()
        with self.disk.using_reserve():
            try:
                database.rows("INSERT INTO words (words) VALUES ('optimize')")
                with self.transaction():
                    self.vectors.drop_small_sample_centres()
                # Pack the blocks in many short transactions, because each blocks other writers.
                while self._pack_index_blocks():
                    pass
                # VACUUM is needed because `secure_delete` misses the stale copies of rows that a
                # B-tree page split leaves behind.
                database.vacuum()
            finally:
                emptied = database.truncate_wal()
        return emptied

    def purge(self) -> None:
        """Remove the bytes of erased records from the indexes, free pages, WAL and files."""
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
                if isinstance(record, Utterance) and record.language:
                    database.after_commit(partial(self.waiting_sound.discard, record.id))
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
        """Return those of the records that exist, in the order of `record_ids`."""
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
        """Return records in order of start time. `Scope` explains the filters."""
        scope = Scope(types, about, since, until)
        return cast(list[R], queries.in_order(self._database, scope, newest_first, limit))

    def repeats(self, scope: Scope, among: int) -> list[queries.Repeats]:
        """Return the latest `among` records in scope, grouped by `Record.gist`."""
        return queries.repeats(self._database, scope, among)

    def last_about_each(
        self, *types: type[R], targets: Iterable[str], until: datetime | None
    ) -> dict[str, R]:
        """Return, for each target id, the latest record of these types that mentions it."""
        until_us = 2**62 if until is None else to_us(until)
        found = queries.last_about_each(self._database, types, targets, until_us)
        return cast(dict[str, R], found)

    def unmentioned(self, *types: type[Record], targets: Iterable[str]) -> dict[str, set[str]]:
        """Return, for each type name, the target ids that no record of that type mentions."""
        return queries.unmentioned(self._database, types, targets)

    def derived(
        self, name: str, types: Collection[type[Record]], make: Callable[[], T], *given: object
    ) -> T:
        """Return `make()`, cached under `name`.

        It is computed again when a record of these types is written, any record is deleted, a
        transaction rolls back, or `given` differs from the last call's.
        """
        value = self._database.value
        newest = "SELECT max(version) FROM records WHERE type = ?"
        as_of = (
            [value(newest, [record_type.type_name()]) for record_type in types],
            value("SELECT max(version) FROM removals"),
            self.rollbacks,
            given,
        )
        if (cached := self._derived.get(name)) is None or cached[0] != as_of:
            cached = self._derived[name] = as_of, make()
        return cached[1]

    def last_changed(self, record_type: type[R], limit: int) -> list[R]:
        """Return the most recently written records, newest first, whatever their timestamps."""
        rows = self._database.rows(
            "SELECT body FROM records WHERE type = ? ORDER BY version DESC LIMIT ?",
            (record_type.type_name(), limit),
        )
        return [cast(R, codec.decode(body)) for (body,) in rows]

    def count(self, scope: Scope) -> int:
        condition, parameters = scope.sql()
        return self._database.value(f"SELECT count(*) FROM records WHERE {condition}", parameters)

    def end_times_us(self, *types: type[Record]) -> list[int]:
        """Return when each record of these types ends, in no order, without reading the records."""
        sql = "SELECT json_group_array(end_us) FROM records WHERE type = ?"
        names = Scope(types).type_names
        return [end for name in names for end in json.loads(self._database.value(sql, [name]))]

    def latest_time(self, *types: type[Record]) -> datetime | None:
        """Return the latest end time among the records of these types."""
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
        """Yield every record of these types (or of all types), in the order first stored."""
        condition, parameters = Scope(types).sql() if types else ("true", [])
        key = 0
        while rows := self._database.rows(
            f"SELECT key, body FROM records NOT INDEXED WHERE key > ? AND {condition}"
            " ORDER BY key LIMIT ?",
            [key, *parameters, _PAGE_ROWS],
        ):
            yield from (codec.decode(body) for _, body in rows)
            key = rows[-1][0]
