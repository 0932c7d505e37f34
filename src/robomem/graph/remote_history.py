"""Queries the other robots' observations, episodes and summaries in Neo4j, without copying them."""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from typing import Any, TypeVar

from neo4j import Query, Session
from neo4j.exceptions import ClientError

from robomem.graph.connection import Connection, Parameters
from robomem.graph.feed import Feed, decoded, read_peer_list
from robomem.graph.nodes import vector_property
from robomem.graph.vectors import REPEATING_TYPES, index_name, vector_of
from robomem.records.base import Record
from robomem.records.conversations import MAX_PAUSE
from robomem.records.embedding import Embedding
from robomem.records.sharing import HISTORY_TYPES, Peer, RobotProfile
from robomem.store.scope import Scope
from robomem.store.store import Store

T = TypeVar("T")

#: The time that each request may take without counting against the question's deadline. Otherwise a
#: question's many small requests would use the deadline up.
_REQUEST_ALLOWANCE_S = 0.025
#: The vector index cannot filter, so the number of hits requested is multiplied by this factor.
_OVERFETCH = 8
#: If too few index hits are in scope, this many of the latest records in scope are scored exactly.
_MAX_EXACT_SCORED = 1000
#: At most this many of the records that share the nearest `Meaning` vectors are examined.
_MAX_SHARED_VECTOR_RECORDS = 5000
#: Only turns within this time of an utterance count as its context.
_CONVERSATION_WINDOW = 4 * MAX_PAUSE
#: These types are not in the full-text index, so only vector search finds them.
_TYPES_WITHOUT_TEXT = ("sighting", "absence")
_ALL = 2**31
_EARLIEST = datetime(1, 1, 2, tzinfo=timezone.utc)
_LATEST = datetime(9999, 12, 30, tzinfo=timezone.utc)

_IN_SCOPE = """n.memory IN $q.peers AND n.type IN $q.types AND n.time <= $until
  AND coalesce(n.end, n.time) >= $since
  AND ($q.about IS NULL OR any(id IN n.mentions WHERE id IN $q.about))"""
_ABOUT = f"""
UNWIND $q.about AS id
MATCH (e:Record {{id: id}})
UNWIND [e.id, e.same_as] AS end
WITH DISTINCT end
MATCH (:Record {{id: end}})--(n) WHERE {_IN_SCOPE}
WITH DISTINCT n
"""
# A record that overlaps the window starts no earlier than `since` minus its type's longest
# duration. Here and in `_TURNS`, each bound must be a plain variable: given a property, Neo4j's
# planner uses only one end of the range for the index seek.
_WINDOW = """
UNWIND $q.lanes AS lane
WITH lane.memory AS memory, lane.type AS type, lane.start AS start
CALL (memory, type, start) {{
  MATCH (n:Record) USING INDEX n:Record(memory, type, time)
  WHERE n.memory = memory AND n.type = type AND n.time >= start AND n.time <= $until
    AND coalesce(n.end, n.time) >= $since
  RETURN n ORDER BY n.memory {order}, n.type {order}, n.time {order} LIMIT $limit
}}
"""
_IN_ORDER = "WITH n ORDER BY n.time {order}, n.version {order} LIMIT $limit\n"
_COSINE_TO = "2 * vector.similarity.cosine({}, $q.vector) - 1"
_COSINE = _COSINE_TO.format("n[$q.index]")
_BY_ID = "UNWIND $q.ids AS id MATCH (n:Record {id: id}) WHERE n.memory IN $q.peers RETURN n.json"
_BY_WORDS = f"""
CALL db.index.fulltext.queryNodes('texts', $q.words) YIELD node AS n
WHERE {_IN_SCOPE}
WITH n LIMIT $k
RETURN n.json, {_COSINE}
"""
_BY_MEANING = f"""
CALL db.index.vector.queryNodes($q.index, $fetch, $q.vector) YIELD node
WITH collect(node) AS nearest
RETURN size(nearest), [n IN [n IN nearest WHERE {_IN_SCOPE}][..$k] | [n.json, {_COSINE}]]
"""
_BY_SHARED_MEANING = f"""
CALL db.index.vector.queryNodes($q.shared_index, $fetch, $q.vector) YIELD node AS meaning
MATCH (meaning)<-[:MEANS]-(n)
WITH meaning, n LIMIT {_MAX_SHARED_VECTOR_RECORDS}
WITH meaning, n WHERE {_IN_SCOPE}
WITH meaning, n LIMIT $k
RETURN n.json, {_COSINE_TO.format("meaning[$q.index]")}
"""
# Turns with the same timestamp are ordered by version, which is the order of storing.
_TURNS = """
  WITH seed, {start} AS start, {end} AS end
  MATCH (n:Record) USING INDEX n:Record(memory, type, time)
  WHERE n.memory = seed.memory AND n.type = 'utterance' AND n.time >= start AND n.time <= end
    AND (n.time <> seed.time OR n.version {side} seed.version)
  WITH n ORDER BY n.time {order}, n.version {order} LIMIT $reach
  RETURN collect(n)"""
_BEFORE = _TURNS.format(start="seed.time - $span", end="seed.time", side="<", order="DESC")
_AFTER = _TURNS.format(start="seed.time", end="seed.end + $span", side=">", order="ASC")
_AROUND = f"""
UNWIND $q.ids AS id
MATCH (seed:Record {{id: id}}) WHERE seed.memory IS NOT NULL
CALL (seed) {{ {_BEFORE} AS before }}
CALL (seed) {{ {_AFTER} AS after }}
RETURN [n IN reverse(before) + seed + after | [n.json, {_COSINE}]]
"""
_SCORED = f"""
WITH n, {_COSINE_TO.format(vector_of("$q.index"))} AS cosine WHERE cosine IS NOT NULL
WITH n, cosine ORDER BY cosine DESC, n.time DESC LIMIT $k
RETURN n.json, cosine
"""


def _scoped(by_entity: bool, newest_first: bool) -> str:
    order = "DESC" if newest_first else "ASC"
    return (_ABOUT if by_entity else _WINDOW.format(order=order)) + _IN_ORDER.format(order=order)


class RemoteHistory:
    """The remote reads for one question, which share a budget of `deadline_s` seconds.

    Every method raises `GraphUnavailable` once the budget is spent.
    """

    def __init__(self, connection: Connection, deadline_s: float):
        self._connection = connection
        self._left_s = deadline_s
        self.peers: list[Peer] = []

    def join(self, store: Store, feed: Feed) -> None:
        """Find the other robots, and pull the names and erasures needed to read their records."""

        def catch_up(session: Session) -> list[Peer]:
            peers = read_peer_list(session, store).peers
            if feed.is_behind(peers):
                feed.pull(session, peers)
            return peers

        self.peers = self._request(catch_up, may_lag=False)

    def select(self, scope: Scope, newest_first: bool, limit: int | None) -> list[Record]:
        cypher = _scoped(scope.about is not None, newest_first) + "RETURN n.json"
        parameters = _parameters(scope, self.peers) | {"limit": _ALL if limit is None else limit}
        if not parameters["lanes"]:
            return []
        rows = self._request(lambda session: self._run(session, cypher, parameters))
        return decoded(body for (body,) in rows)

    def get_many(self, record_ids: Collection[str]) -> list[Record]:
        parameters = {"ids": list(record_ids), "peers": [peer.id for peer in self.peers]}
        rows = self._request(lambda session: self._run(session, _BY_ID, parameters))
        return [r for r in decoded(body for (body,) in rows) if isinstance(r, HISTORY_TYPES)]

    def search(
        self, terms: Sequence[str], vector: Embedding, scope: Scope, k: int
    ) -> list[tuple[Record, float | None]]:
        """Return up to `k` keyword hits and `k` vector hits, each with its cosine if it has one."""
        parameters = _parameters(scope, self.peers) | _search_parameters(terms, vector, k)
        if not parameters["lanes"]:
            return []
        has_words = any(lane["type"] not in _TYPES_WITHOUT_TEXT for lane in parameters["lanes"])
        comparable = any(peer.profile.models.get("text") == vector.model for peer in self.peers)

        def find(session: Session) -> list[Any]:
            rows = self._run(session, _BY_WORDS, parameters) if terms and has_words else []
            if not comparable:
                return rows
            nearest: dict[str, float | None] = {}
            for shared in (False, True):
                types = tuple(t for t in scope.types if (t in REPEATING_TYPES) == shared)
                part = parameters | _parameters(replace(scope, types=types), self.peers)
                if types and part["lanes"]:
                    nearest.update(self._nearest(session, part, shared))
            return [*rows, *sorted(nearest.items(), key=lambda row: -(row[1] or 0))[:k]]

        found = dict(self._request(find))
        return [(record, cosine) for body, cosine in found.items() for record in decoded([body])]

    def _nearest(self, session: Session, parameters: dict[str, Any], shared: bool) -> list[Any]:
        """Search the vector index, and fall back on exact scoring if it gives too few hits.

        `shared` selects the index of `Meaning` nodes instead of that of records.
        """
        nearest: list[Any] = []
        # There may be no index, since one is created only when the first vector is written.
        with suppress(ClientError):
            if shared:
                fetched, nearest = 0, self._run(session, _BY_SHARED_MEANING, parameters)
            else:
                [[fetched, nearest]] = self._run(session, _BY_MEANING, parameters)
            if len(nearest) == parameters["k"] or 0 < fetched < parameters["fetch"]:
                return nearest
        exact = _scoped(parameters["about"] is not None, newest_first=True) + _SCORED
        return nearest + self._run(session, exact, parameters)

    def turns_around(
        self, utterance_ids: Sequence[str], reach: int, vector: Embedding
    ) -> list[list[tuple[Record, float | None]]]:
        """Return each utterance with up to `reach` turns on either side from the same robot."""
        parameters = _around_parameters(utterance_ids, reach, vector)
        return [
            [(record, cosine) for body, cosine in turns for record in decoded([body])]
            for (turns,) in self._request(lambda session: self._run(session, _AROUND, parameters))
        ]

    def _run(self, session: Session, cypher: str, parameters: dict[str, Any]) -> list[list[Any]]:
        # Make the server abort the query soon after the client has stopped waiting.
        query = Query(cypher, timeout=max(self._left_s, 0) + 5)
        return session.run(query, _packed(parameters)).values()

    def _request(self, work: Callable[[Session], T], *, may_lag: bool = True) -> T:
        def in_session() -> T:
            with self._connection.session(may_lag=may_lag) as session:
                return work(session)

        started = time.monotonic()
        end = started + _REQUEST_ALLOWANCE_S + self._left_s
        try:
            return self._connection.wait_for(in_session, lambda: end - time.monotonic())
        finally:
            self._left_s -= max(0.0, time.monotonic() - started - _REQUEST_ALLOWANCE_S)


def _packed(parameters: dict[str, Any]) -> dict[str, Any]:
    """Move lists and strings into `$q`, or Neo4j would replan the query for each new length."""
    bare = {name: v for name, v in parameters.items() if isinstance(v, int | datetime | timedelta)}
    return bare | {"q": Parameters(item for item in parameters.items() if item[0] not in bare)}


def _parameters(scope: Scope, peers: Sequence[Peer]) -> dict[str, Any]:
    since, until = (
        min(max(bound, _EARLIEST), _LATEST).astimezone(timezone.utc)
        for bound in (scope.since or _EARLIEST, scope.until or _LATEST)
    )
    lanes = [
        {
            "memory": peer.id,
            "type": name,
            "start": since - min(since - _EARLIEST, timedelta(seconds=longest_s + 1)),
        }
        for peer in peers
        for name, longest_s in peer.profile.longest_s.items()
        if name in scope.type_names
    ]
    return {
        "peers": [peer.id for peer in peers],
        "types": scope.type_names,
        "about": None if scope.about is None else list(scope.about),
        "since": since,
        "until": until,
        "lanes": lanes,
    }


def _search_parameters(terms: Sequence[str], vector: Embedding, k: int) -> dict[str, Any]:
    # The quotes stop Lucene from reading a user's word as a query operator.
    quoted = (term.replace("\\", " ").replace('"', " ") for term in terms[:64])
    return {
        "words": " OR ".join(f'"{term}"' for term in quoted),
        "index": vector_property(vector.model),
        "shared_index": index_name("Meaning", vector_property(vector.model)),
        "vector": vector.values.tolist(),
        "k": k,
        "fetch": _OVERFETCH * k,
        "limit": _MAX_EXACT_SCORED,
    }


def _around_parameters(ids: Sequence[str], reach: int, vector: Embedding) -> dict[str, Any]:
    by_meaning = {"index": vector_property(vector.model), "vector": vector.values.tolist()}
    return {"ids": list(ids), "reach": reach, "span": _CONVERSATION_WINDOW} | by_meaning


def warm_up(session: Session, store: Store) -> None:
    """Run each query once to cache its plan, as planning would exceed a question's deadline."""
    latest = store.select(*HISTORY_TYPES, newest_first=True, limit=1)
    vectors = store.vectors.get([record.id for record in latest], store.meta("model.text") or "")
    vector = next(iter(vectors.values()), Embedding("none", b"\0<"))
    nobody = Peer(
        id="", robot="", profile=RobotProfile(longest_s={"note": 0.0}), published=0, epoch=""
    )
    _plan(session, _BY_ID, {"ids": [""], "peers": [""]})
    _plan(session, _AROUND, _around_parameters([""], 1, vector))
    for about in (None, [""]):
        parameters = _parameters(Scope(HISTORY_TYPES, about), [nobody])
        for newest_first in (False, True):
            cypher = _scoped(about is not None, newest_first) + "RETURN n.json"
            _plan(session, cypher, parameters | {"limit": 1})
        parameters |= _search_parameters(["robot"], vector, 1)
        exact = _scoped(about is not None, newest_first=True) + _SCORED
        for cypher in (_BY_WORDS, _BY_MEANING, _BY_SHARED_MEANING, exact):
            _plan(session, cypher, parameters)


def _plan(session: Session, cypher: str, parameters: dict[str, Any]) -> None:
    with suppress(ClientError):  # An index may be missing or still being built.
        session.run(cypher, _packed(parameters)).consume()
