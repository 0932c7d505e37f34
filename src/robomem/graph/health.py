"""A read-only health check of the Neo4j server."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from neo4j import Query

from robomem.graph.connection import Connection

_TIMEOUT_S = 10
_MIN_VERSION = (5, 26)


@dataclass(frozen=True)
class GraphHealth:
    version: str
    #: When Neo4j last received a change from this memory.
    synced: datetime | None

    @property
    def is_too_old(self) -> bool:
        numbers = tuple(int(part) for part in self.version.split(".")[:2] if part.isdigit())
        return len(numbers) == 2 and numbers < _MIN_VERSION


def read_graph_health(connection: Connection, store_meta: Mapping[str, Any]) -> GraphHealth:
    """Return the server's version and the last sync time, or raise `GraphUnavailable`."""
    components = "CALL dbms.components() YIELD versions RETURN versions[0] LIMIT 1"
    last_sync = "MATCH (m:Memory {id: $id}) RETURN max(m.synced)"
    with connection.session() as session:
        [version] = session.run(Query(components, timeout=_TIMEOUT_S)).value()
        memory_id = store_meta.get("graph.memory")
        [synced] = session.run(Query(last_sync, timeout=_TIMEOUT_S), id=memory_id).value()
    return GraphHealth(version, synced.to_native() if synced else None)
