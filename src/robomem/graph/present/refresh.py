"""Brings up to date what is marked `Outdated`, and takes away the edges of expired facts."""

from collections.abc import Sequence
from datetime import timezone

from neo4j import Session

from robomem.graph.linking import Run
from robomem.graph.present.fact_edges import EXPIRED, redraw_facts
from robomem.graph.present.place_connections import reconnect_places
from robomem.graph.present.placements import Locate, place_objects

_MARKS_PER_TRANSACTION = 200

_MARKED = "MATCH (mark:Outdated {robot: $robot}) WHERE mark.id IS NOT NULL"
_IS_DUE = f"RETURN EXISTS {{ {_MARKED} }} OR EXISTS {{ {EXPIRED} }}"
# The first lock keeps out this memory's batches, which add marks. The second keeps out other
# robots, so that the last one to write a placement has read all that came before it.
_LOCK = """
MATCH (m:Memory {id: $memory}) SET m.robot = m.robot
MERGE (f:Fleet {id: 'present'}) SET f.changed = datetime()
"""
_TAKE_MARKS = f"""
{_MARKED}
WITH mark, mark.id AS id, mark.since AS since LIMIT {_MARKS_PER_TRANSACTION}
DELETE mark
RETURN id, since
"""


def is_refresh_due(session: Session, robot: str) -> bool:
    return session.run(_IS_DUE, robot=robot).value()[0]


def refresh_some(run: Run, memories: Sequence[str], locate: Locate) -> bool:
    """Do one transaction's share of the work. Return whether more may be left."""
    run(_LOCK)
    if expired := [fact_id for (fact_id,) in run(EXPIRED)]:
        redraw_facts(run, expired, ())
    marks = run(_TAKE_MARKS)
    if object_ids := [object_id for object_id, since in marks if since is None]:
        place_objects(run, object_ids, memories, locate)
    for memory, since in marks:
        if since is not None:
            reconnect_places(run, memory, since.to_native().astimezone(timezone.utc))
    return len(marks) == _MARKS_PER_TRANSACTION
