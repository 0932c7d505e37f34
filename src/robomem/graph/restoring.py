"""Reads a robot's records back from Neo4j, to restore its memory."""

from collections.abc import Iterator

import msgspec
import numpy as np
from neo4j import Session

from robomem.graph.feed import decoded
from robomem.graph.nodes import vector_property
from robomem.graph.sync import INDEXED_ROLES
from robomem.graph.vectors import vector_of
from robomem.records.embedding import Embedding
from robomem.records.sharing import RestoredRecord, RobotProfile

_PAGE_RECORDS = 500

_ROBOTS = "MATCH (m:Memory) WHERE m.synced IS NOT NULL RETURN m.robot, m.profile ORDER BY m.synced"
# Ordering by version preserves the order of turns that have the same timestamp.
_IDS = """
MATCH (n:Record)
WHERE n.origin = $robot
   OR ($fleet AND n:Erasure AND EXISTS { (:Memory {id: n.memory, fleet: true}) })
RETURN n.id ORDER BY CASE n.type WHEN 'erasure' THEN 0 WHEN 'entity' THEN 1 ELSE 2 END, n.version
"""
_COPIES = f"""
UNWIND $ids AS id
MATCH (n:Record {{id: id}})
RETURN n.json, [name IN $properties | {vector_of("name")}]
"""


def read_robots(session: Session) -> dict[str, RobotProfile]:
    """Return the latest profile of each robot that has synced, by robot name."""
    return {
        robot: msgspec.json.decode(profile or "{}", type=RobotProfile)
        for robot, profile in session.run(_ROBOTS).values()
    }


def count_records(session: Session, robot: str) -> int:
    count = "MATCH (n:Record) WHERE n.origin = $robot RETURN count(n)"
    return session.run(count, robot=robot).value()[0]


def read_copies(
    session: Session, robot: str, profile: RobotProfile, fleet: bool
) -> Iterator[list[RestoredRecord]]:
    """Yield the robot's records in pages: erasures first, then entities, then the rest.

    With `fleet`, the other robots' erasures are included.
    """
    models = [profile.models[role] for role in INDEXED_ROLES if role in profile.models]
    properties = [vector_property(model) for model in models]
    ids = [record_id for (record_id,) in session.run(_IDS, robot=robot, fleet=fleet)]
    for first in range(0, len(ids), _PAGE_RECORDS):
        rows = session.run(_COPIES, ids=ids[first : first + _PAGE_RECORDS], properties=properties)
        yield [
            RestoredRecord(record, _embeddings(models, vectors))
            for body, vectors in rows.values()
            for record in decoded([body])
        ]


def _embeddings(models: list[str], vectors: list[list[float] | None]) -> list[Embedding]:
    """Convert vectors back to float16, which restores the exact bytes that were stored."""
    return [
        Embedding(model, np.array(values, dtype="<f2").tobytes())
        for model, values in zip(models, vectors, strict=True)
        if values
    ]
