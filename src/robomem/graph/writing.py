"""Writes and deletes records in the graph, a batch at a time.

A node that is referred to but absent is represented by a `(:Record:Missing {id})` placeholder. The
graph therefore depends only on the records, never on the order in which they arrived.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from neo4j import Transaction

from robomem.graph.connection import Parameters
from robomem.graph.linking import link
from robomem.graph.nodes import labels_of, properties_of, times_of
from robomem.graph.present.changes import PresentChanges
from robomem.graph.vectors import GraphVectorIndex, drop_unused_meanings, set_vectors
from robomem.records import codec
from robomem.records.base import Record
from robomem.records.embedding import Embedding
from robomem.records.entities import Entity
from robomem.records.sharing import SHARED_TYPES

TRANSACTION_TIMEOUT_S = 120
_ALL_LABELS = ":".join(
    sorted(
        {label for record_type in get_args(codec.AnyRecord) for label in labels_of(record_type)}
        | {"Person", "Object", "Place", "Voice", "Hidden", "Alias"}
    )
)

_KNOWN = "UNWIND $q.ids AS id MATCH (:Record {id: id}) RETURN collect(id)"
# If another robot has created the node since `_KNOWN` ran, the uniqueness constraint on ids makes
# this fail, and the batch is retried.
_CREATE = """
UNWIND $q.rows AS row
CREATE (n:Record:{labels}) SET n = {properties}
RETURN collect([row.id, elementId(n)]), []
"""
# The first SET takes a write lock, so that no other robot can change what WHERE reads. This memory
# may change a node if it wrote the node, or if both the node and the record come from this robot.
_REPLACE = """
UNWIND $q.rows AS row
MERGE (n:Record {{id: row.id}})
SET n.id = row.id
WITH n, row, n.memory IS NOT NULL AS existed
WHERE NOT existed
   OR (n.memory = $memory AND n.version <= row.version)
   OR (n.memory <> $memory AND n.origin = $robot AND row.origin = $robot)
SET n {assign} {properties}, n:{labels}
REMOVE n:Missing
RETURN collect([row.id, elementId(n)]), collect(CASE WHEN existed THEN row.id END)
"""
_UNLINK = """
UNWIND $q.ids AS id
MATCH (n:Record {id: id}) USING INDEX SEEK n:Record(id)
MATCH (n)-[r {owner: id}]-(other)
DELETE r
WITH DISTINCT other WHERE other:Missing OR other:Meaning
RETURN other.id, other:Meaning
"""
_OWN_AND_OTHERS = """
UNWIND $q.ids AS id
MATCH (n:Record {id: id}) WHERE n.memory IS NOT NULL
RETURN n.id, n.origin, n.memory = $memory OR n.origin = $robot
"""
_NOTE_REMOVALS = """
UNWIND $q.rows AS row
MERGE (r:Removal {id: row.id, memory: $memory})
SET r.version = row.version, r.robot = row.robot
"""


@dataclass(frozen=True)
class RecordChange:
    record: Record
    version: int
    vectors: Sequence[Embedding] = ()


class BatchWriter:
    """The writes of one transaction, on behalf of one memory."""

    def __init__(self, transaction: Transaction, memory: str, robot: str) -> None:
        self._transaction, self._memory, self._robot = transaction, memory, robot
        #: The vector indexes that the written records need.
        self.vector_indexes: set[GraphVectorIndex] = set()
        #: The ids of records that were not changed or deleted, because another memory owns them.
        self.refused: set[str] = set()
        self.present = PresentChanges(self.run)
        self._perhaps_unused: set[str] = set()
        self._released_meanings: set[str] = set()

    def run(self, cypher: str, **values: Any) -> list[list[Any]]:
        """Run Cypher with the values inside `$q`, so that Neo4j does not replan for each length."""
        parameters = {"q": Parameters(values), "memory": self._memory, "robot": self._robot}
        return self._transaction.run(cypher, parameters).values()

    def put(self, changes: Sequence[RecordChange], render: Callable[[str], str]) -> None:
        if not (changes := self._without_removed(changes)):
            return
        known = set(self.run(_KNOWN, ids=[change.record.id for change in changes])[0][0])
        self.present.note_stored(known)
        groups_by_type: dict[tuple[type[Record], bool], list[dict[str, Any]]] = defaultdict(list)
        for change in changes:
            row = properties_of(change.record, render)
            row.update(version=change.version, memory=self._memory)
            if isinstance(change.record, SHARED_TYPES):
                row["feed"] = self._memory
            groups_by_type[type(change.record), change.record.id in known].append(row)
        elements: dict[str, str] = {}
        for (record_type, is_known), rows in groups_by_type.items():
            [[accepted, replaced]] = self.run(_put(record_type, is_known), rows=rows)
            elements.update(accepted)
            # Delete a replaced record's old relationships. An entity's are stated by other records.
            if record_type is not Entity:
                self._unlink(replaced)
        self.refused.update({change.record.id for change in changes} - elements.keys())
        changes = [change for change in changes if change.record.id in elements]
        link(self.run, [change.record for change in changes], elements)
        for change in changes:
            self.present.note_record(change.record, self._memory)
        vectors = ((change.record, vector) for change in changes for vector in change.vectors)
        self.vector_indexes |= set_vectors(self.run, vectors, elements)

    def _without_removed(self, changes: Sequence[RecordChange]) -> Sequence[RecordChange]:
        """Leave out this memory's copies of records that were deleted by the robot that made them.

        Only that robot may restore such a record. When it does, its `Removal` node is deleted here.
        """
        origins = {
            c.record.id: c.record.origin for c in changes if isinstance(c.record, SHARED_TYPES)
        }
        removed = origins and self.run(
            "UNWIND $q.rows AS row MATCH (r:Removal {id: row[0]}) WHERE r.robot = row[1]"
            " CALL (r) { WITH r WHERE r.robot = $robot DELETE r }"
            " WITH row WHERE row[1] <> $robot RETURN row[0]",
            rows=list(origins.items()),
        )
        stale = {record_id for (record_id,) in removed or ()}
        return [change for change in changes if change.record.id not in stale]

    def delete(self, versions: Mapping[str, int], announced: Collection[str]) -> None:
        """Erase the nodes with the ids in `versions`, except those that another robot owns.

        Each id in `announced` that is not refused gets a `Removal` node, which tells peers to
        delete their copies.
        """
        if not versions:
            return
        found = self.run(_OWN_AND_OTHERS, ids=sorted(versions))
        origins = {record_id: origin for record_id, origin, is_own in found if is_own}
        self.refused.update(record_id for record_id, _, is_own in found if not is_own)
        self.erase(list(origins))
        if rows := [
            {"id": i, "version": versions[i], "robot": origins.get(i, self._robot)}
            for i in announced
            if i not in self.refused
        ]:
            self.run(_NOTE_REMOVALS, rows=rows)

    def erase(self, ids: list[str]) -> None:
        """Strip nodes to their ids. `finish` then deletes those to which nothing refers."""
        if ids:
            self.present.detach(ids)
            self._unlink(ids)
            groups = self.run(
                "UNWIND $q.ids AS id MATCH (n:Record {id: id})"
                f" SET n = {{id: id}}, n:Missing REMOVE n:{_ALL_LABELS}"
                " WITH n MATCH (n)-[alias:SAME_AS]->(group) DELETE alias RETURN group.id",
                ids=ids,
            )
            self.release([*ids, *(group for (group,) in groups)])

    def release(self, ids: Iterable[str]) -> None:
        """Note nodes that may have lost their last relationship, for `finish` to check."""
        self._perhaps_unused.update(ids)

    def finish(self) -> None:
        """Update the graph of the present, and delete the nodes that are no longer used."""
        self.present.apply()
        drop_unused_meanings(self.run, self._released_meanings)
        if self._perhaps_unused:
            self.run(
                "UNWIND $q.ids AS id MATCH (n:Record {id: id})"
                " WHERE n:Missing AND NOT EXISTS { (n)--() } DELETE n",
                ids=sorted(self._perhaps_unused),
            )

    def _unlink(self, ids: list[str]) -> None:
        for other_id, is_meaning in self.run(_UNLINK, ids=ids) if ids else ():
            (self._released_meanings if is_meaning else self._perhaps_unused).add(other_id)


def _put(record_type: type[Record], is_known: bool) -> str:
    times = "".join(f", {name}: datetime(row.{name})" for name in times_of(record_type))
    return (_REPLACE if is_known else _CREATE).format(
        # "+=" preserves the properties that `update_identities` set on an entity.
        assign="+=" if record_type is Entity else "=",
        properties=f"row{{.*{times}}}",
        labels=":".join(labels_of(record_type)),
    )
