"""Sends the outbox to Neo4j, and takes what the other robots share."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import msgspec
from neo4j import Session, Transaction
from neo4j.exceptions import ConstraintError, TransientError

from robomem.graph.connection import Connection
from robomem.graph.erasing import Eraser
from robomem.graph.feed import MEMORY_ID, Feed, RecordReceiver, memory_id, read_roll
from robomem.graph.history import warm_up
from robomem.graph.identity import update_identities
from robomem.graph.linking import StaleBatch
from robomem.graph.schema import create_schema, create_vector_index
from robomem.graph.vectors import GraphVectorIndex
from robomem.graph.writing import TRANSACTION_TIMEOUT_S, BatchWriter, RecordChange
from robomem.records.base import Record
from robomem.records.entities import Entity, Link, Name, Sample
from robomem.records.erasures import Erasure
from robomem.records.errors import GraphUnavailable
from robomem.records.sharing import HISTORY_TYPES, SHARED_TYPES, RobotProfile
from robomem.store.outbox import Mark
from robomem.store.store import Store

T = TypeVar("T")

BATCH_RECORDS = 1000
_CONFLICT_TRIES = 5
#: The model roles whose vectors the store keeps beside its records, and those in its galleries.
INDEXED_ROLES = ("text", "image_text")
_ROLES = (*INDEXED_ROLES, "faces", "voices", "appearance")
_SHARED_NAMES = {record_type.type_name() for record_type in SHARED_TYPES}

#: In the store's `meta`: its change sequence at the last batch that it began to commit, and at
#: the last that it knows was committed.
_OFFERED, _CONFIRMED = "graph.offered", "graph.confirmed"
#: See `Peer` and `RobotProfile`. A memory that has sent but has no epoch did so before fleets.
_EPOCH, _LONGEST = "graph.epoch", "graph.longest_s"

_LOCK = """
MERGE (m:Memory {id: $id}) SET m.robot = $robot
RETURN coalesce(m.sequence, 0), m.fleet, m.shared <> coalesce(m.published, 0)
"""
_DESCRIBE = """
MATCH (m:Memory {id: $id})
WITH m, m.epoch = $epoch AS goes_on
SET m.shared = CASE WHEN goes_on AND m.shared > $shared THEN m.shared ELSE $shared END,
    m.published = CASE WHEN goes_on THEN m.published END,
    m += {sequence: $sequence, epoch: $epoch, fleet: $fleet, profile: $profile, synced: datetime()}
"""
# In a transaction of its own: a reader can see a commit's nodes before its index entries.
_PUBLISH = "MATCH (m:Memory {id: $id}) SET m.robot = m.robot WITH m SET m.published = m.shared"


class _Batch(NamedTuple):
    marks: int
    #: Less those of other robots' records, which indexing them here also leaves.
    accepted: int


class GraphSync:
    """Any thread may call it, and several processes may each have one for the same memory.

    With a `receiver`, the memory is one of a fleet. Without, it neither takes nor offers records.
    """

    def __init__(
        self,
        store: Store,
        uri: str,
        username: str | None,
        password: str | None,
        database: str | None = None,
        receiver: RecordReceiver | None = None,
    ) -> None:
        self._store = store
        self._connection = Connection(uri, username, password, database)
        self._feed = Feed(store, receiver) if receiver else None
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._has_schema = self._is_warm = False
        self._vector_indexes: set[GraphVectorIndex] = set()
        self._identities = store.mirror(Entity, Name, Link)
        self._identities_changed = True
        self._peers: list[str] = []
        self._sent_sequence = 0
        self._failure: GraphUnavailable | None = None
        self._progressed_s = time.monotonic()
        #: How many changes it has taken from other robots.
        self.received = 0

    def flush(self, patience_s: float | None = None) -> int:
        """Take the fleet's changes, then send every waiting one. Returns how many were sent.

        Raises `GraphUnavailable`, also when a batch takes longer than `patience_s`. What Neo4j
        did not commit then stays in the outbox.
        """
        return self._patiently(self._flush, patience_s)

    def catch_up(self, patience_s: float | None = None) -> None:
        """Only take the fleet's changes."""

        def pull() -> None:
            with self._session() as session:
                self._pull(session)

        self._patiently(pull, patience_s)

    def close(self) -> None:
        """A flush in another thread ends after its present batch, and closes the connection."""
        self._closing.set()
        if self._lock.acquire(blocking=False):
            self._connection.close()
            self._lock.release()

    def _patiently(self, work: Callable[[], T], patience_s: float | None) -> T:
        if patience_s is None:
            return work()
        self._progress()
        return self._connection.wait_for(
            work, lambda: self._progressed_s + patience_s - time.monotonic()
        )

    def _progress(self) -> None:
        self._progressed_s = time.monotonic()

    @contextmanager
    def _session(self) -> Iterator[Session]:
        known_failure = self._failure
        with self._lock:
            if self._closing.is_set():
                raise GraphUnavailable("the link to Neo4j has been closed")
            if self._failure is not known_failure:  # while it waited its turn: once is enough
                raise GraphUnavailable(str(self._failure))
            try:
                with self._connection.session() as session:
                    yield session
            except GraphUnavailable as failure:
                self._failure = failure
                self._forget_schema()  # the server that comes back may be a new one
                raise
            finally:
                if self._closing.is_set():
                    self._connection.close()

    def _flush(self) -> int:
        sent = 0
        with self._session() as session:
            while not self._closing.is_set():
                batch = self._despite_conflicts(session)
                self._progress()
                sent += batch.accepted if batch else 0
                if batch is not None and batch.marks < BATCH_RECORDS:
                    break
            if self._feed and not self._is_warm:
                warm_up(session, self._store)
                self._is_warm = True
        return sent

    def _forget_schema(self) -> None:
        self._has_schema = self._is_warm = False
        self._vector_indexes.clear()

    def _despite_conflicts(self, session: Session) -> _Batch | None:
        """Robots that write the same nodes at once can collide or deadlock; one must try again."""
        for attempt in range(1, _CONFLICT_TRIES):
            try:
                return self._exchange(session)
            except (TransientError, ConstraintError, StaleBatch):
                time.sleep(0.1 * attempt)
        return self._exchange(session)

    def _exchange(self, session: Session) -> _Batch | None:
        if not self._has_schema:
            create_schema(session)
            self._has_schema = True
            self._progress()
        # Taking comes first, so that nothing is sent of someone whom another robot has erased.
        self._pull(session)
        return self._send_batch(session)

    def _pull(self, session: Session) -> None:
        if self._feed is None:
            return
        roll = read_roll(session, self._store)
        self._progress()
        if roll.sequence > int(self._store.meta(_OFFERED) or 0):
            # Restored from a backup. What it sent since, erasures too, now comes as a peer's.
            self._check_in_step(roll.sequence)
            roll = read_roll(session, self._store)
        self._peers = [peer.id for peer in roll.peers]
        self.received += self._feed.pull(session, roll.peers, self._progress)
        if roll.has_withheld:
            self._feed.mark_withheld(session)

    def _send_batch(self, session: Session) -> _Batch | None:
        """None if the outbox had to be refilled first."""
        store = self._store
        own = memory_id(store)
        with session.begin_transaction(timeout=TRANSACTION_TIMEOUT_S) as transaction:
            # The store is read only once this lock is held, so no process sends what is stale.
            [[graph_sequence, shares, unpublished]] = transaction.run(
                _LOCK, id=own, robot=store.robot
            ).values()
            if not self._check_in_step(graph_sequence):
                transaction.rollback()
                return None
            marks = store.outbox.pending(BATCH_RECORDS)
            records = store.get_many(mark.id for mark in marks)
            writer = BatchWriter(transaction, own, store.robot)
            shared, mended = self._write(writer, own, marks, records)
            if marks or shares not in (None, self._feed is not None):
                self._describe(transaction, own, records, shared)
            elif not mended:
                transaction.rollback()
        self._identities_changed = False
        for index in writer.vector_indexes - self._vector_indexes:
            create_vector_index(session, index)
            self._vector_indexes.add(index)
        for record in records if self._peers else ():
            if isinstance(record, Erasure) and record.id not in writer.refused:
                Eraser(session, self._peers, self._progress).carry_out(record)
        # Not before the outbox is empty, when all that the records refer to is there too.
        if (shared or unpublished) and len(marks) < BATCH_RECORDS:
            session.run(_PUBLISH, id=own).consume()
        if marks:
            self._acknowledge(session, marks, writer.refused)
        return _Batch(len(marks), len(marks) - len(writer.refused))

    def _describe(
        self, transaction: Transaction, own: str, records: Sequence[Record], shared: int
    ) -> None:
        store, self._sent_sequence = self._store, self._store.sequence
        longest_s = json.loads(store.meta(_LONGEST) or "{}")
        for record in records:
            if isinstance(record, HISTORY_TYPES):
                length_s = (record.last_time - record.time).total_seconds()
                longest_s[record.type] = max(length_s, longest_s.get(record.type, 0.0))
        profile = RobotProfile(
            time_zone=store.meta("time_zone"),
            model_set=store.meta("model_set"),
            models={role: name for role in _ROLES if (name := store.meta(f"model.{role}"))},
            longest_s=longest_s,
        )
        with store.transaction():
            epoch = store.keep_meta(_EPOCH, uuid.uuid4().hex)
            store.set_meta(_LONGEST, json.dumps(longest_s))
            store.set_meta(_OFFERED, str(self._sent_sequence))
        transaction.run(
            _DESCRIBE,
            id=own,
            sequence=self._sent_sequence,
            epoch=epoch,
            shared=shared,
            fleet=self._feed is not None,
            profile=msgspec.json.encode(profile).decode(),
        ).consume()

    def _acknowledge(self, session: Session, marks: list[Mark], refused: set[str]) -> None:
        store = self._store
        standing = self._feed.standing(session, refused) if self._feed else []
        with store.transaction():
            store.outbox.acknowledge(marks)
            store.set_meta(_CONFIRMED, str(self._sent_sequence))
            if self._feed and standing:
                self._feed.receiver.revert(standing)

    def _check_in_step(self, graph_sequence: int) -> bool:
        """If either side was replaced or restored from a backup, mark everything to be sent."""
        store = self._store
        offered, confirmed = (int(store.meta(name) or 0) for name in (_OFFERED, _CONFIRMED))
        if confirmed <= graph_sequence <= offered and (store.meta(_EPOCH) or not offered):
            return True
        with store.transaction():
            if graph_sequence > offered:  # versions will be used again, so they need a new owner
                store.set_meta(MEMORY_ID, uuid.uuid4().hex)
            store.set_meta(_CONFIRMED, "0")
            store.set_meta(_EPOCH, uuid.uuid4().hex)
            store.outbox.mark_all()
        self._forget_schema()
        return False

    def _write(
        self, writer: BatchWriter, own: str, marks: list[Mark], records: Sequence[Record]
    ) -> tuple[int, bool]:
        """Returns the last version that concerns the fleet, and whether an identity was mended."""
        store, versions = self._store, dict(marks)
        models = filter(None, (store.meta(f"model.{role}") for role in INDEXED_ROLES))
        indexed = [store.vectors.get(versions, model) for model in models]
        changes = []
        for record in records:
            vectors = [found[record.id] for found in indexed if record.id in found]
            in_gallery = [record.embedding] if isinstance(record, Sample) else []
            changes.append(RecordChange(record, versions[record.id], vectors + in_gallery))
        if list(self._identities.refresh()) or any(isinstance(r, Entity) for r in records):
            self._identities_changed = True

        held = {record.id for record in records}
        deleted = {i: version for i, version in versions.items() if i not in held}
        # What is erased goes by its tombstone, which needs the others' copies to find the rest.
        announced = [
            record_id
            for record_id, type_name in store.replica.removed_types(deleted.values()).items()
            if type_name in _SHARED_NAMES and not store.is_erased(record_id)
        ]
        entity_index = store.entity_index
        writer.put(changes, entity_index.render)
        mended = self._identities_changed and update_identities(
            writer, entity_index, [own, *self._peers]
        )
        writer.delete(deleted, announced)
        writer.sweep()
        shared = {record.id for record in records if isinstance(record, SHARED_TYPES)}
        written = shared.union(announced) - writer.refused
        return max((versions[record_id] for record_id in written), default=0), mended
