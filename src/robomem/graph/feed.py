"""Brings the other robots' shared records from Neo4j.

Each memory's shared nodes are ordered by its own change sequence. It publishes how far they are
complete, and a reader keeps how far it has read.
"""

import json
import logging
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import msgspec
from neo4j import Session

from robomem.records import codec
from robomem.records.base import Record
from robomem.records.sharing import Delivery, Peer, RobotProfile, entities_in
from robomem.store.store import Store

log = logging.getLogger(__name__)

PAGE_RECORDS = 1000
#: In the store's `meta`: this memory's id in the graph.
MEMORY_ID = "graph.memory"

_ROLL = """
MATCH (m:Memory)
RETURN m.id, m.robot, m.sequence, m.fleet, m.profile, m.published, m.epoch,
       m.id = $memory AND EXISTS { (:Withheld {memory: $memory}) }
ORDER BY m.id
"""
_CHANGED = """
MATCH (n:Record) WHERE n.feed = $peer AND n.version > $after AND n.version <= $upto
RETURN n.version, n.json ORDER BY n.feed, n.version LIMIT $limit
"""
_REMOVED = """
MATCH (r:Removal) WHERE r.memory = $peer AND r.version > $after AND r.version <= $upto
RETURN r.id, r.robot
"""
_BY_ID = """
UNWIND $ids AS id
MATCH (n:Record {id: id}) WHERE n.feed <> $memory
RETURN n.json
"""


class RecordReceiver(Protocol):
    """Decides what the fleet's changes mean for the store."""

    def meet(self, robot: str) -> None:
        """Called for each peer at every pull, also one that has nothing to share."""

    def prepare(self, delivery: Delivery) -> None:
        """Do the slow work for `take`, before the store is locked."""

    def take(self, delivery: Delivery) -> int:
        """Runs inside a transaction of the store. Returns how many records changed."""

    def revert(self, records: Sequence[Record]) -> None:
        """Put back other robots' records that were changed or deleted here."""

    def settle(self) -> None:
        """Runs once all has been taken."""


@dataclass(frozen=True)
class PeerList:
    """Who is in the database."""

    peers: list[Peer]
    #: This memory's change sequence, as far as the graph knows.
    sequence: int
    #: Another robot's erasure took nodes of this memory.
    has_withheld: bool


def memory_id(store: Store) -> str:
    return store.keep_meta(MEMORY_ID, uuid.uuid4().hex)


def read_roll(session: Session, store: Store) -> PeerList:
    own, peers, sequence, has_withheld = store.meta(MEMORY_ID) or "", [], 0, False
    for row in session.run(_ROLL, memory=own).values():
        its_id, robot, its_sequence, shares, profile, published, epoch, withheld = row
        if its_id == own:
            sequence, has_withheld = its_sequence or 0, withheld
        elif shares:
            profile = msgspec.json.decode(profile, type=RobotProfile)
            peers.append(
                Peer(id=its_id, robot=robot, profile=profile, published=published or 0, epoch=epoch)
            )
    return PeerList(peers, sequence, has_withheld)


def decoded(bodies: Iterable[str | None]) -> list[Record]:
    """A node may be erased as it is read, or be of a type that only a later release knows."""
    records: list[Record] = []
    for body in filter(None, bodies):
        try:
            records.append(codec.decode(body))
        except msgspec.DecodeError as error:
            log.warning("passing over a record in Neo4j that cannot be read: %s", error.__cause__)
    return records


class Feed:
    """Any thread or process may pull, as a page is taken only from where the store stands."""

    def __init__(self, store: Store, receiver: RecordReceiver):
        self._store = store
        self.receiver = receiver

    def is_behind(self, peers: Iterable[Peer]) -> bool:
        return any(self._cursor(peer) < peer.published for peer in peers)

    def pull(
        self, session: Session, peers: Iterable[Peer], progress: Callable[[], None] = lambda: None
    ) -> int:
        """Returns how many records changed."""
        changed = 0
        for peer in peers:
            self.receiver.meet(peer.robot)
            while (after := self._cursor(peer)) < peer.published:
                delivery, upto = self._page(session, peer, after)
                self.receiver.prepare(delivery)
                with self._store.transaction():
                    if self._cursor(peer) == after:
                        changed += self.receiver.take(delivery)
                        self._store.set_meta(_cursor_name(peer), json.dumps([peer.epoch, upto]))
                progress()
        self.receiver.settle()
        return changed

    def mark_withheld(self, session: Session) -> None:
        """After a pull: send again whatever an erasure took from the graph but left here."""
        own = memory_id(self._store)
        find = "MATCH (w:Withheld {memory: $memory}) RETURN elementId(w), w.id LIMIT $limit"
        while rows := session.run(find, memory=own, limit=PAGE_RECORDS).values():
            self._store.replica.touch(record_id for _, record_id in rows)
            session.run(
                "MATCH (w:Withheld) WHERE elementId(w) IN $keys DELETE w",
                keys=[key for key, _ in rows],
            ).consume()

    def _cursor(self, peer: Peer) -> int:
        epoch, version = json.loads(self._store.meta(_cursor_name(peer)) or '["", 0]')
        return version if epoch == peer.epoch else 0

    def _page(self, session: Session, peer: Peer, after: int) -> tuple[Delivery, int]:
        upto = peer.published
        rows = session.run(_CHANGED, peer=peer.id, after=after, upto=upto, limit=PAGE_RECORDS)
        found = rows.values()
        # One that changes as it is read has moved to a later page.
        steady = [row for row in found if row[0] is not None and after < row[0] <= upto]
        if len(found) == PAGE_RECORDS:
            upto = max((version for version, _ in steady), default=after)
        records = decoded(body for _, body in steady)
        removed = dict(session.run(_REMOVED, peer=peer.id, after=after, upto=upto).values())
        # Their entities may come later in this feed, or in another robot's.
        entity_index, here = self._store.entity_index, {record.id for record in records}
        lacking = {i for record in records for i in entities_in(record) if not entity_index.get(i)}
        records = self.standing(session, lacking - here) + records
        return Delivery(sender=peer.robot, records=records, removed=removed), upto

    def standing(self, session: Session, record_ids: Iterable[str]) -> list[Record]:
        """Those that are another memory's shared records, as the graph has them."""
        if not (ids := sorted(record_ids)):
            return []
        return decoded(session.run(_BY_ID, ids=ids, memory=memory_id(self._store)).value())


def _cursor_name(peer: Peer) -> str:
    return f"graph.read.{peer.id}"
