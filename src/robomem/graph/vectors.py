"""Stores vectors in the graph.

Sightings and absences repeat a few texts many times. Duplicate vectors are costly to index, and
split an HNSW graph into disconnected parts, so those records share one `Meaning` node per distinct
vector. Other records hold their vectors as properties.
"""

import hashlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from robomem.graph.linking import Run, create_relationships
from robomem.graph.nodes import vector_property
from robomem.graph.relations import MEANS
from robomem.records.base import Record
from robomem.records.embedding import Embedding
from robomem.records.observations import Absence, Sighting

REPEATING_TYPES = (Sighting, Absence)

_MEANINGS = """
UNWIND $q.rows AS row
MERGE (m:Meaning {id: row[0]})
RETURN collect([row[0], elementId(m), row[1] IN keys(m)])
"""
_SET = """
UNWIND $q.rows AS row
MATCH (n) WHERE elementId(n) = row[0]
CALL db.create.setNodeVectorProperty(n, row[1], row[2])
"""
# The SET takes a write lock first. Otherwise, if two robots each removed one of a `Meaning` node's
# last two relationships, each could still see the other's, and neither would delete the node.
_DROP_UNUSED = """
UNWIND $q.ids AS id
MATCH (m:Meaning {id: id}) SET m.id = id
WITH m WHERE NOT EXISTS { (m)--() }
DELETE m
"""


class GraphVectorIndex(NamedTuple):
    label: str
    key: str
    dimensions: int


def index_name(label: str, key: str) -> str:
    return key if label == "Record" else f"{label.lower()}_{key}"


def vector_of(key: str) -> str:
    """Return Cypher for the vector of the record `n`. `key` is Cypher for the property name."""
    shared = f"[(n)-[:MEANS]->(meaning) WHERE {key} IN keys(meaning) | meaning[{key}]]"
    return f"coalesce(n[{key}], head({shared}))"


def set_vectors(
    run: Run, vectors: Iterable[tuple[Record, Embedding]], elements: Mapping[str, str]
) -> set[GraphVectorIndex]:
    """Store the records' vectors, and return the vector indexes that they need."""
    indexes, to_set, uses, meanings = set(), [], [], {}
    for record, embedding in vectors:
        values, key = embedding.values, vector_property(embedding.model)
        # Neo4j refuses a zero or non-finite vector, which would block the outbox.
        if not 0 < values @ values < np.inf:
            continue
        repeats = isinstance(record, REPEATING_TYPES)
        indexes.add(GraphVectorIndex("Meaning" if repeats else "Record", key, len(values)))
        if repeats:
            meaning_id = hashlib.sha256(key.encode() + embedding.data).hexdigest()[:24]
            meanings[meaning_id] = key, values
            uses.append((record.id, meaning_id))
        else:
            to_set.append((elements[record.id], key, values.tolist()))
    if uses:
        [[found]] = run(_MEANINGS, rows=[(i, meanings[i][0]) for i in sorted(meanings)])
        for meaning_id, element, has_vector in found:
            if not has_vector:
                key, values = meanings[meaning_id]
                to_set.append((element, key, values.tolist()))
        shared = {meaning_id: element for meaning_id, element, _ in found}
        create_relationships(run, MEANS, [(elements[i], shared[used], i) for i, used in uses])
    if to_set:
        run(_SET, rows=to_set)
    return indexes


def drop_unused_meanings(run: Run, ids: Iterable[str]) -> None:
    """Delete the `Meaning` nodes that no record uses, since a vector reveals what was seen."""
    if ordered := sorted(ids):
        run(_DROP_UNUSED, ids=ordered)
