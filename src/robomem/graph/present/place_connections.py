"""Joins two places with `CONNECTS` once a robot has gone straight from one to the other.

An edge stands for the first such crossing in one memory. A change to the visits therefore leaves
all earlier edges as they are, and a driving robot has only its latest visits read.
"""

from datetime import datetime, timedelta, timezone
from itertools import pairwise

import msgspec

from robomem.graph.feed import decoded
from robomem.graph.linking import Run
from robomem.graph.present.groups import groups_of
from robomem.records.base import Record
from robomem.records.observations import Visit
from robomem.records.sharing import RobotProfile
from robomem.records.summaries import Summary, cited_id

#: After a longer gap between two visits, the robot may have passed through other places.
_MAX_GAP = timedelta(seconds=10)

_PROFILE = "OPTIONAL MATCH (m:Memory {id: $q.memory}) RETURN m.profile"
_OF_MEMORY = """MATCH (n:Record) USING INDEX n:Record(memory, type, time)
  WHERE n.memory = memory"""
_VISITS = f"""
WITH $q.memory AS memory, $q.since AS since, $q.summaries_since AS start
OPTIONAL CALL (memory, since) {{
  {_OF_MEMORY} AND n.type = 'visit' AND n.time < since
  RETURN n.time AS before ORDER BY n.memory DESC, n.type DESC, n.time DESC LIMIT 1
}}
WITH memory, start, coalesce(before, since) AS first
CALL (memory, start, first) {{
  {_OF_MEMORY} AND n.type = 'visit' AND n.time >= first RETURN n
  UNION
  {_OF_MEMORY} AND n.type = 'summary' AND n.time >= start AND NOT EXISTS {{ (n)-[:OF]->() }}
  RETURN n
}}
RETURN collect(n.json)
"""
_DELETE = """
MATCH ()-[edge:CONNECTS]->() WHERE edge.memory = $q.memory AND edge.since >= $q.since
DELETE edge
"""
_CREATE = """
UNWIND $q.rows AS row
MATCH (left:Record {id: row.left}) USING INDEX SEEK left:Record(id)
MATCH (entered:Record {id: row.entered}) USING INDEX SEEK entered:Record(id)
WHERE NOT EXISTS { (left)-[:CONNECTS {memory: $q.memory}]-(entered) }
CREATE (left)-[edge:CONNECTS {memory: $q.memory}]->(entered)
SET edge.since = row.since, edge.evidence_id = row.evidence
"""


def visits_in(record: Record) -> list[Visit]:
    """Return the visit that a record is, or those that it has replaced if it is a summary."""
    parts = record.stand_ins() if isinstance(record, Summary) and not record.entity_id else [record]
    return [part for part in parts if isinstance(part, Visit)]


def reconnect_places(run: Run, memory: str, since: datetime) -> None:
    """Redraw a memory's edges after a change to the visits that start at `since` or later."""
    [[profile]] = run(_PROFILE, memory=memory)
    longest_s = msgspec.json.decode(profile or "{}", type=RobotProfile).longest_s.get("summary", 0)
    summaries_since = since - _MAX_GAP - timedelta(seconds=longest_s)
    [[bodies]] = run(_VISITS, memory=memory, since=since, summaries_since=summaries_since)
    visits = [visit for record in decoded(bodies) for visit in visits_in(record)]
    visits.sort(key=lambda visit: (visit.time, visit.end, visit.id))
    groups = groups_of(run, {visit.place_id for visit in visits if visit.place_id})
    places: dict[str | None, str] = {i: group.id for i, group in groups.items() if group.is_place}
    crossings: dict[frozenset[str], dict[str, object]] = {}
    for before, after in pairwise(visits):
        left, entered = places.get(before.place_id), places.get(after.place_id)
        is_direct = after.time >= since and after.time - before.end <= _MAX_GAP
        if is_direct and left and entered and left != entered:
            crossing = {
                "left": left,
                "entered": entered,
                "since": after.time.astimezone(timezone.utc),
                "evidence": cited_id(after),
            }
            crossings.setdefault(frozenset((left, entered)), crossing)
    run(_DELETE, memory=memory, since=since)
    if crossings:
        run(_CREATE, memory=memory, rows=list(crossings.values()))
