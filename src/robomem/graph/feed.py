"""Pulls the other robots' shared records from Neo4j.

Each memory's shared nodes are ordered by its own version numbers. The memory publishes the version
up to which they are complete, and each reader stores a cursor with the last version that it read.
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
from robomem.records.sharing import Peer, PeerChanges, RobotProfile, entities_in
from robomem.store.store import Store

log = logging.getLogger(__name__)

PAGE_RECORDS = 1000
#: The `meta` key of this memory's id in the graph.
MEMORY_ID = "graph.memory"

_MEMORIES = """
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
    """Applies the fleet's changes to the local store."""

    def register_peer(self, robot: str) -> None:
        """Register a peer. Called on every pull for every peer, even one with nothing to share."""

    def prepare(self, changes: PeerChanges) -> None:
        """Do the slow work for `apply`, before the store is locked."""

    def apply(self, changes: PeerChanges) -> int:
        """Apply the changes in the caller's transaction, and return how many records changed."""

    def revert(self, records: Sequence[Record]) -> None:
        """Restore other robots' records that were changed or deleted locally."""

    def finish_pull(self) -> None:
        """Do the work that must wait until all of a pull's changes are applied."""


@dataclass(frozen=True)
class PeerList:
    """The other memories in the Neo4j database, and this memory's own state there."""

    peers: list[Peer]
    #: This memory's change counter, as last recorded in the graph.
    sequence: int
    #: Whether another robot's erasure removed some of this memory's nodes.
    has_withheld: bool


def memory_id(store: Store) -> str:
    return store.setdefault_meta(MEMORY_ID, uuid.uuid4().hex)


def read_peer_list(session: Session, store: Store) -> PeerList:
    own, peers, sequence, has_withheld = store.meta(MEMORY_ID) or "", [], 0, False
    for row in session.run(_MEMORIES, memory=own).values():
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
    """Decode records, skipping nodes erased during the read and any body that cannot be decoded.

    A record of a type that a later release added cannot be decoded, for example.
    """
    records: list[Record] = []
    for body in filter(None, bodies):
        try:
            records.append(codec.decode(body))
        except msgspec.DecodeError as error:
            log.warning("passing over a record in Neo4j that cannot be read: %s", error.__cause__)
    return records


class Feed:
    """Pulls peers' changes a page at a time.

    Concurrent pulls are safe, because a page is applied only if the stored cursor has not moved.
    """

    def __init__(self, store: Store, receiver: RecordReceiver):
        self._store = store
        self.receiver = receiver

    def is_behind(self, peers: Iterable[Peer]) -> bool:
        return any(self._cursor(peer) < peer.published for peer in peers)

    def pull(
        self, session: Session, peers: Iterable[Peer], progress: Callable[[], None] = lambda: None
    ) -> int:
        """Apply all the peers' new changes, and return how many records changed."""
        changed = 0
        for peer in peers:
            self.receiver.register_peer(peer.robot)
            while (after := self._cursor(peer)) < peer.published:
                changes, upto = self._page(session, peer, after)
                self.receiver.prepare(changes)
                with self._store.transaction():
                    if self._cursor(peer) == after:
                        changed += self.receiver.apply(changes)
                        self._store.set_meta(_cursor_name(peer), json.dumps([peer.epoch, upto]))
                progress()
        self.receiver.finish_pull()
        return changed

    def resend_withheld(self, session: Session) -> None:
        """After a pull, queue the withheld records that are still stored here to be sent again."""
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

    def _page(self, session: Session, peer: Peer, after: int) -> tuple[PeerChanges, int]:
        upto = peer.published
        rows = session.run(_CHANGED, peer=peer.id, after=after, upto=upto, limit=PAGE_RECORDS)
        found = rows.values()
        # A node that changed during the read has a new version, and will come in a later page.
        stable = [row for row in found if row[0] is not None and after < row[0] <= upto]
        if len(found) == PAGE_RECORDS:
            upto = max((version for version, _ in stable), default=after)
        records = decoded(body for _, body in stable)
        removed = dict(session.run(_REMOVED, peer=peer.id, after=after, upto=upto).values())
        # Fetch missing entities now. They may otherwise come in a later page, or in another robot's
        # feed.
        entity_index, here = self._store.entity_index, {record.id for record in records}
        missing = {i for record in records for i in entities_in(record) if not entity_index.get(i)}
        records = self.fetch_shared(session, missing - here) + records
        return PeerChanges(sender=peer.robot, records=records, removed=removed), upto

    def fetch_shared(self, session: Session, record_ids: Iterable[str]) -> list[Record]:
        """Return the graph's copy of each of these records that another memory shares."""
        if not (ids := sorted(record_ids)):
            return []
        return decoded(session.run(_BY_ID, ids=ids, memory=memory_id(self._store)).value())


def _cursor_name(peer: Peer) -> str:
    return f"graph.read.{peer.id}"
