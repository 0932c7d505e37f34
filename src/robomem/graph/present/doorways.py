"""Joins two places with `CONNECTS` if a doorway of a robot's map lies between them."""

import math
from collections.abc import Collection

from neo4j.spatial import CartesianPoint

from robomem.graph.feed import decoded
from robomem.graph.linking import Run
from robomem.graph.present.groups import groups_of
from robomem.records.maps import OccupancyMap

_MAPS = "MATCH (n:OccupancyMap) WHERE n.id IN $q.ids RETURN collect(n.json)"
_MAPS_WITH = """
MATCH (n:OccupancyMap) WHERE any(id IN n.places WHERE id IN $q.ids) RETURN collect(n.id)
"""
_DELETE = "MATCH ()-[edge:CONNECTS]->() WHERE edge.map IN $q.ids DELETE edge"
_CREATE = """
UNWIND $q.rows AS row
MATCH (one:Record {id: row.one}) USING INDEX SEEK one:Record(id)
MATCH (other:Record {id: row.other}) USING INDEX SEEK other:Record(id)
CREATE (one)-[edge:CONNECTS]->(other)
SET edge = row.properties
"""


def maps_with(run: Run, place_ids: Collection[str]) -> list[str]:
    """Return the ids of the maps in which one of these places has a doorway."""
    return run(_MAPS_WITH, ids=sorted(place_ids))[0][0]


def redraw_doorways(run: Run, map_ids: Collection[str]) -> None:
    """Replace the edges of these `OccupancyMap` records, which may have been deleted."""
    run(_DELETE, ids=sorted(map_ids))
    rows = []
    for stored in decoded(run(_MAPS, ids=sorted(map_ids))[0][0]):
        assert isinstance(stored, OccupancyMap)
        groups = groups_of(run, stored.place_ids)
        for doorway in stored.doorways:
            ends = sorted({groups[i].id for i in doorway.place_ids if i in groups})
            if len(ends) == 2:
                properties = {
                    "map": stored.id,
                    "doorway": CartesianPoint(doorway.centre),
                    "width_m": round(math.dist(*doorway.ends), 2),
                }
                rows.append({"one": ends[0], "other": ends[1], "properties": properties})
    if rows:
        run(_CREATE, rows=rows)
