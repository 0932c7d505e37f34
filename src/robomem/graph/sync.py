"""Sends the outbox to Neo4j, and pulls the records that other robots share."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import msgspec
from neo4j import Session, Transaction
from neo4j.exceptions import ConstraintError, TransientError

from robomem.graph.connection import Connection
from robomem.graph.erasing import Eraser
from robomem.graph.feed import MEMORY_ID, Feed, RecordReceiver, memory_id, read_peer_list
from robomem.graph.identity import update_identities
from robomem.graph.linking import StaleBatch
from robomem.graph.present.refresh import is_refresh_due, refresh_some
from robomem.graph.remote_history import RemoteHistory, warm_up
from robomem.graph.schema import create_schema, create_vector_index
from robomem.graph.vectors import GraphVectorIndex
from robomem.graph.writing import TRANSACTION_TIMEOUT_S, BatchWriter, RecordChange
from robomem.records.base import Record
from robomem.records.entities import Entity, Link, Name, Sample
from robomem.records.erasures import Erasure
from robomem.records.errors import GraphUnavailable
from robomem.records.profiles import Placement
from robomem.records.sharing import HISTORY_TYPES, SHARED_TYPES, RobotProfile
from robomem.store.outbox import Mark
from robomem.store.store import Store

T = TypeVar("T")
#: Returns the present placements of objects, by id, from a store and the other robots' history. The
#: rules for that are in `recall`, which this package may not import.
Locator = Callable[[Store, RemoteHistory | None, Sequence[str]], Mapping[str, Placement]]

BATCH_RECORDS = 1000
_MAX_CONFLICT_ATTEMPTS = 5
#: The model roles whose vectors are in the search index. `_ROLES` adds the roles of the models that
#: recognise people and objects.
INDEXED_ROLES = ("text", "image_text")
_ROLES = (*INDEXED_ROLES, "faces", "voices", "appearance")
_SHARED_NAMES = {record_type.type_name() for record_type in SHARED_TYPES}

#: The `meta` keys of the change counter at the last batch that was sent, and at the last batch that
#: Neo4j confirmed.
_OFFERED, _CONFIRMED = "graph.offered", "graph.confirmed"
#: The `meta` keys of `Peer.epoch` and `RobotProfile.longest_s`. If a memory has synced but has no
#: epoch, its last sync was made by a release without fleet support.
_EPOCH, _LONGEST = "graph.epoch", "graph.longest_s"
#: The `meta` key of the layout in which the records were sent, and this release's layout. Raise it
#: when the graph derives something new from them, and each memory sends them all again.
_LAYOUT, _CURRENT_LAYOUT = "graph.layout", "2"

_LOCK = """
MERGE (m:Memory {id: $id}) SET m.robot = $robot
RETURN coalesce(m.sequence, 0), m.fleet, m.shared <> coalesce(m.published, 0)
"""
_UPDATE_MEMORY_NODE = """
MATCH (m:Memory {id: $id})
WITH m, m.epoch = $epoch AS goes_on
SET m.shared = CASE WHEN goes_on AND m.shared > $shared THEN m.shared ELSE $shared END,
    m.published = CASE WHEN goes_on THEN m.published END,
    m += {sequence: $sequence, epoch: $epoch, fleet: $fleet, profile: $profile, synced: datetime()}
"""
# Tells peers the version up to which they may read. This runs in its own transaction, after the
# writes, because a reader can see a commit's nodes before its index entries.
_PUBLISH = "MATCH (m:Memory {id: $id}) SET m.robot = m.robot WITH m SET m.published = m.shared"


class _Batch(NamedTuple):
    marks: int
    #: How many of the marks Neo4j accepted. It refuses changes to other robots' records, which
    #: enter the outbox when they are indexed here.
    accepted: int


def _with_retries(write: Callable[[], T]) -> T:
    """Retry a transaction that collides or deadlocks with another robot's."""
    for attempt in range(1, _MAX_CONFLICT_ATTEMPTS):
        try:
            return write()
        except (TransientError, ConstraintError, StaleBatch):
            time.sleep(0.1 * attempt)
    return write()


class GraphSync:
    """Syncs one memory with Neo4j. It is thread-safe, and several processes may each have one.

    With a `receiver`, the memory is part of a fleet. Without one, it neither pulls nor shares
    records.
    """

    def __init__(
        self,
        store: Store,
        uri: str,
        username: str | None,
        password: str | None,
        database: str | None = None,
        receiver: RecordReceiver | None = None,
        *,
        locator: Locator,
    ) -> None:
        self._store = store
        self._locator = locator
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
        #: How many changes have been received from other robots.
        self.received = 0

    def flush(self, timeout_s: float | None = None) -> int:
        """Pull the fleet's changes, then send the outbox. Return how many changes were sent.

        Raises `GraphUnavailable` on failure, or if one batch takes longer than `timeout_s`. Changes
        that Neo4j did not commit stay in the outbox.
        """
        return self._with_timeout(self._flush, timeout_s)

    def catch_up(self, timeout_s: float | None = None) -> None:
        """Pull the fleet's changes without sending any."""

        def pull() -> None:
            with self._session() as session:
                self._pull(session)

        self._with_timeout(pull, timeout_s)

    def close(self) -> None:
        """Close the connection. A flush in another thread first finishes its current batch."""
        self._closing.set()
        if self._lock.acquire(blocking=False):
            self._connection.close()
            self._lock.release()

    def _with_timeout(self, work: Callable[[], T], timeout_s: float | None) -> T:
        if timeout_s is None:
            return work()
        self._progress()
        return self._connection.wait_for(
            work, lambda: self._progressed_s + timeout_s - time.monotonic()
        )

    def _progress(self) -> None:
        self._progressed_s = time.monotonic()

    @contextmanager
    def _session(self) -> Iterator[Session]:
        known_failure = self._failure
        with self._lock:
            if self._closing.is_set():
                raise GraphUnavailable("the link to Neo4j has been closed")
            # Another thread failed while this one waited for the lock, so do not time out again.
            if self._failure is not known_failure:
                raise GraphUnavailable(str(self._failure))
            try:
                with self._connection.session() as session:
                    yield session
            except GraphUnavailable as failure:
                self._failure = failure
                # Create the schema again next time, as the server may have been replaced by then.
                self._forget_schema()
                raise
            finally:
                if self._closing.is_set():
                    self._connection.close()

    def _flush(self) -> int:
        sent = 0
        with self._session() as session:
            while not self._closing.is_set():
                batch = _with_retries(lambda: self._exchange(session))
                self._progress()
                sent += batch.accepted if batch else 0
                if batch is not None and batch.marks < BATCH_RECORDS:
                    self._refresh_present(session)
                    break
            if self._feed and not self._is_warm:
                warm_up(session, self._store)
                self._is_warm = True
        return sent

    def _forget_schema(self) -> None:
        self._has_schema = self._is_warm = False
        self._vector_indexes.clear()

    def _refresh_present(self, session: Session) -> None:
        store, own = self._store, memory_id(self._store)

        def refresh() -> bool:
            with session.begin_transaction(timeout=TRANSACTION_TIMEOUT_S) as transaction:
                run = BatchWriter(transaction, own, store.robot).run
                return refresh_some(run, [own, *self._peers], self._locate)

        is_due = is_refresh_due(session, store.robot)
        while is_due and not self._closing.is_set():
            is_due = _with_retries(refresh)
            self._progress()

    def _locate(self, object_ids: Sequence[str]) -> Mapping[str, Placement]:
        history = None
        if self._feed and self._peers:
            history = RemoteHistory(self._connection, TRANSACTION_TIMEOUT_S)
            history.join(self._store, self._feed)
        return self._locator(self._store, history, object_ids)

    def _exchange(self, session: Session) -> _Batch | None:
        if not self._has_schema:
            create_schema(session)
            self._has_schema = True
            self._progress()
        # Pull first, so that nothing is sent about a person whom another robot has erased.
        self._pull(session)
        return self._send_batch(session)

    def _pull(self, session: Session) -> None:
        if self._feed is None:
            return
        peer_list = read_peer_list(session, self._store)
        self._progress()
        if peer_list.sequence > int(self._store.meta(_OFFERED) or 0):
            # This memory was restored from a backup. It takes a new id, so that what it had sent
            # since the backup, erasures included, comes back as a peer's changes.
            self._check_in_sync(peer_list.sequence)
            peer_list = read_peer_list(session, self._store)
        self._peers = [peer.id for peer in peer_list.peers]
        self.received += self._feed.pull(session, peer_list.peers, self._progress)
        if peer_list.has_withheld:
            self._feed.resend_withheld(session)

    def _send_batch(self, session: Session) -> _Batch | None:
        """Send one batch.

        If the store and Neo4j disagree on what has been sent, put every record back in the outbox
        and return None instead.
        """
        store = self._store
        own = memory_id(store)
        with session.begin_transaction(timeout=TRANSACTION_TIMEOUT_S) as transaction:
            # Lock this memory's node before reading the store, so that no process sends stale
            # records.
            [[graph_sequence, shares, unpublished]] = transaction.run(
                _LOCK, id=own, robot=store.robot
            ).values()
            if not self._check_in_sync(graph_sequence):
                transaction.rollback()
                return None
            marks = store.outbox.pending(BATCH_RECORDS)
            records = store.get_many(mark.id for mark in marks)
            writer = BatchWriter(transaction, own, store.robot)
            shared, identities_updated = self._write(writer, own, marks, records)
            if marks or shares not in (None, self._feed is not None):
                self._update_memory_node(transaction, own, records, shared)
            elif not identities_updated:
                transaction.rollback()
        self._identities_changed = False
        for index in writer.vector_indexes - self._vector_indexes:
            create_vector_index(session, index)
            self._vector_indexes.add(index)
        for record in records if self._peers else ():
            if isinstance(record, Erasure) and record.id not in writer.refused:
                Eraser(session, store.robot, self._peers, self._progress).apply(record)
        # Publish only after the outbox's last batch, so that everything that the published records
        # refer to is already in Neo4j.
        if (shared or unpublished) and len(marks) < BATCH_RECORDS:
            session.run(_PUBLISH, id=own).consume()
        if marks:
            self._acknowledge(session, marks, writer.refused)
        return _Batch(len(marks), len(marks) - len(writer.refused))

    def _update_memory_node(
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
            epoch = store.setdefault_meta(_EPOCH, uuid.uuid4().hex)
            store.set_meta(_LAYOUT, _CURRENT_LAYOUT)
            store.set_meta(_LONGEST, json.dumps(longest_s))
            store.set_meta(_OFFERED, str(self._sent_sequence))
        transaction.run(
            _UPDATE_MEMORY_NODE,
            id=own,
            sequence=self._sent_sequence,
            epoch=epoch,
            shared=shared,
            fleet=self._feed is not None,
            profile=msgspec.json.encode(profile).decode(),
        ).consume()

    def _acknowledge(self, session: Session, marks: list[Mark], refused: set[str]) -> None:
        store = self._store
        originals = self._feed.fetch_shared(session, refused) if self._feed else []
        with store.transaction():
            store.outbox.acknowledge(marks)
            store.set_meta(_CONFIRMED, str(self._sent_sequence))
            if self._feed and originals:
                self._feed.receiver.revert(originals)

    def _check_in_sync(self, graph_sequence: int) -> bool:
        """Return whether the store and Neo4j agree on what has been sent.

        If not, one of them was replaced or restored from a backup, or the graph has an earlier
        layout. Everything is then marked to be sent.
        """
        store = self._store
        offered, confirmed = (int(store.meta(name) or 0) for name in (_OFFERED, _CONFIRMED))
        is_current = store.meta(_EPOCH) and store.meta(_LAYOUT) == _CURRENT_LAYOUT
        if confirmed <= graph_sequence <= offered and (is_current or not offered):
            return True
        with store.transaction():
            # If the store is behind Neo4j, it will reuse version numbers that peers have already
            # read, so it takes a new memory id.
            if graph_sequence > offered:
                store.set_meta(MEMORY_ID, uuid.uuid4().hex)
            store.set_meta(_CONFIRMED, "0")
            store.set_meta(_EPOCH, uuid.uuid4().hex)
            store.set_meta(_LAYOUT, _CURRENT_LAYOUT)
            store.outbox.mark_all()
        self._forget_schema()
        return False

    def _write(
        self, writer: BatchWriter, own: str, marks: list[Mark], records: Sequence[Record]
    ) -> tuple[int, bool]:
        """Write a batch. Return the highest shared version, and whether any identity changed."""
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
        # Erased records are not announced as removals. Peers delete them when the `Erasure` record
        # arrives, and need their own copies until then to find the dependent records.
        announced = [
            record_id
            for record_id, type_name in store.replica.removed_types(deleted.values()).items()
            if type_name in _SHARED_NAMES and not store.is_erased(record_id)
        ]
        entity_index = store.entity_index
        writer.put(changes, entity_index.render)
        identities_updated = self._identities_changed and update_identities(
            writer, entity_index, [own, *self._peers]
        )
        writer.delete(deleted, announced)
        writer.finish()
        shared = {record.id for record in records if isinstance(record, SHARED_TYPES)}
        written = shared.union(announced) - writer.refused
        return max((versions[record_id] for record_id in written), default=0), identities_updated
