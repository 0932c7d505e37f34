"""Applies an erasure to other robots' nodes at once, since those robots may never sync again.

Records that the erasure lists are deleted for good. Records that depend on them are withheld:
removed, with a `Withheld` node as a reminder. At its next sync, their robot either erases them or
sends them again without the erased part.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timezone
from typing import get_args

from neo4j import Session

from robomem.graph.feed import decoded
from robomem.graph.writing import TRANSACTION_TIMEOUT_S, BatchWriter
from robomem.records.base import Record
from robomem.records.codec import AnyRecord
from robomem.records.erasures import Erasure, owners
from robomem.records.sharing import HISTORY_TYPES

_CHUNK = 1000
#: Finds the people that a record tags. The node's text shows their names, so it is withheld when
#: one of them is erased, even if it is not about them.
_PERSON_ID = re.compile(r"person_[0-9a-f]{20}")
_EARLIEST = datetime.min.replace(tzinfo=timezone.utc)

_OWNED_BY_PEERS = """
UNWIND $ids AS id
MATCH (n:Record {id: id}) WHERE n.memory IN $peers
RETURN n.id
"""
_ALIASES = """
UNWIND $ids AS id
MATCH (:Record {id: id})<-[:SAME_AS]-(n) WHERE n.memory IN $peers
RETURN n.id
"""
_REFERRING = """
UNWIND $ids AS id
MATCH (gone:Record {id: id})
UNWIND [gone.id, gone.same_as] AS end
MATCH (:Record {id: end})-[r]-(n:Record) WHERE r.owner = n.id AND n.memory IN $peers
WITH DISTINCT n
RETURN n.json
"""
_IN_SPAN = """
MATCH (n:Record) WHERE n.memory IN $peers AND n.type IN $types AND n.time <= $until
  AND coalesce(n.end, n.time) >= $since
RETURN n.json
"""
_WITHHOLD = """
UNWIND $q.ids AS id
MATCH (n:Record {id: id}) WHERE n.memory IS NOT NULL
CREATE (:Withheld {id: id, memory: n.memory})
"""


class Eraser:
    def __init__(
        self, session: Session, robot: str, peers: Sequence[str], progress: Callable[[], None]
    ):
        self._session = session
        self._robot = robot
        self._peers = list(peers)
        self._progress = progress

    def apply(self, erasure: Erasure) -> None:
        """Erase the listed records, and withhold those that depend on them.

        It is safe to run again after an interruption: dependents are removed before the nodes
        through which they are found.
        """
        named = list(erasure.erased)
        first = [record.id for record in self._in_span(erasure.passed())]
        if erasure.reason != "expiry" and erasure.until is None:
            first += self._rows(_ALIASES, named)
        gone = {*named, *first}
        found, frontier = list(dict.fromkeys(first)), sorted(gone)
        while frontier:
            frontier = sorted(
                {
                    record.id
                    for body in self._rows(_REFERRING, frontier)
                    for record in decoded([body])
                    if record.id not in gone
                    and not gone.isdisjoint((*owners(record), *_PERSON_ID.findall(body)))
                }
            )
            found += frontier
            gone.update(frontier)
        self._erase(found[::-1], withhold=True)
        self._erase(list(self._rows(_OWNED_BY_PEERS, named)), withhold=False)

    def _in_span(self, span: Erasure | None) -> Iterator[Record]:
        if span is None or span.until is None:
            return
        for (body,) in self._session.run(
            _IN_SPAN,
            peers=self._peers,
            types=[each.type_name() for each in get_args(AnyRecord)],
            since=(span.since or _EARLIEST).astimezone(timezone.utc),
            until=span.until.astimezone(timezone.utc),
        ):
            self._progress()
            yield from (
                r for r in decoded([body]) if span.covers(r) or isinstance(r, HISTORY_TYPES)
            )

    def _rows(self, cypher: str, ids: list[str]) -> Iterator[str]:
        for first in range(0, len(ids), _CHUNK):
            chunk = ids[first : first + _CHUNK]
            for (value,) in self._session.run(cypher, ids=chunk, peers=self._peers):
                self._progress()
                yield value

    def _erase(self, ids: list[str], *, withhold: bool) -> None:
        for first in range(0, len(ids), _CHUNK):
            chunk = ids[first : first + _CHUNK]
            with self._session.begin_transaction(timeout=TRANSACTION_TIMEOUT_S) as transaction:
                writer = BatchWriter(transaction, "", self._robot)
                if withhold:
                    writer.run(_WITHHOLD, ids=chunk)
                writer.erase(chunk)
                writer.finish()
            self._progress()
