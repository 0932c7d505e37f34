"""Writes where each object is now on its node, with an `IN` edge to its place."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import timezone

from robomem.graph.linking import Run
from robomem.graph.nodes import Properties, point_properties
from robomem.graph.present.neighbours import link_neighbours, objects_using, word_keys
from robomem.records.profiles import Placement

#: Returns the present placement of each of these objects that has one. Its `place` is an id.
Locate = Callable[[Sequence[str]], Mapping[str, Placement]]

#: The properties that decide whether other objects are on or near this one.
_SEEN_BY_OTHERS = ("called", "place_id", "position", "frame", "map_id")
_CLEARED: Properties = dict.fromkeys(
    (*_SEEN_BY_OTHERS, "state", "since", "as_of", "evidence_id", "on", "near", "surroundings")
)

_READ = f"""
UNWIND $q.ids AS id
MATCH (e:Record {{id: id}}) USING INDEX SEEK e:Record(id)
UNWIND [e.id, e.same_as] AS end
WITH DISTINCT end
MATCH (o:Record {{id: end}}) USING INDEX SEEK o:Record(id) WHERE o.memory IN $q.memories
RETURN o.id, o:Object, [o.label, o.title] + coalesce(o.names, []),
       o{{{", ".join(f".{key}" for key in _SEEN_BY_OTHERS)}}}
"""
_WRITE = """
UNWIND $q.rows AS row
MATCH (o:Record {id: row.id}) USING INDEX SEEK o:Record(id) SET o += row
WITH o
CALL (o) {
  MATCH (o)-[old:IN]->(place) WHERE o.place_id IS NULL OR place.id <> o.place_id
  DELETE old
}
MATCH (place:Record {id: o.place_id}) USING INDEX SEEK place:Record(id) WHERE place:Place
MERGE (o)-[:IN]->(place)
"""


def place_objects(run: Run, ids: Collection[str], memories: Sequence[str], locate: Locate) -> None:
    """Update those of these objects that belong to `memories`, and their neighbours' edges."""
    if not (found := run(_READ, ids=sorted(ids), memories=list(memories))):
        return
    placements = locate([object_id for object_id, is_object, *_ in found if is_object])
    rows = []
    changed_words: set[str] = set()
    for object_id, _, names, before in found:
        placement = placements.get(object_id)
        row = {"id": object_id} | _CLEARED | (_properties(placement, names) if placement else {})
        rows.append(row)
        if any(row[key] != before[key] for key in _SEEN_BY_OTHERS):
            changed_words.update(before["called"] or (), row["called"] or ())
    run(_WRITE, rows=rows)
    link_neighbours(run, {*(row["id"] for row in rows), *objects_using(run, changed_words)})


def _properties(placement: Placement, names: list[str]) -> Properties:
    properties: Properties = {
        "state": placement.state,
        "since": placement.time.astimezone(timezone.utc),
        "as_of": placement.end.astimezone(timezone.utc),
        "evidence_id": placement.evidence[-1].id,
    }
    if placement.state == "gone":
        return properties
    if placement.position:
        properties |= point_properties("position", placement.position)
    return properties | {
        "place_id": placement.place,
        "on": placement.on,
        "near": list(placement.near),
        "called": word_keys(names),
        "surroundings": word_keys((placement.on, *placement.near)),
    }
