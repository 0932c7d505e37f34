"""Finds the node that stands for an entity and for all that were merged with it."""

from collections.abc import Collection
from typing import NamedTuple

from robomem.graph.linking import Run

_GROUPS = """
UNWIND $q.ids AS id
MATCH (e:Record {id: id}) USING INDEX SEEK e:Record(id) WHERE e:Entity
WITH id, coalesce(e.same_as, id) AS end
MATCH (group:Record {id: end}) USING INDEX SEEK group:Record(id) WHERE group:Entity
RETURN collect([id, group.id, group.title, group:Place])
"""


class Group(NamedTuple):
    id: str
    title: str
    is_place: bool


def groups_of(run: Run, entity_ids: Collection[str]) -> dict[str, Group]:
    """Return the group of each of these entities that the graph has."""
    [[rows]] = run(_GROUPS, ids=sorted(entity_ids))
    return {entity_id: Group(*group) for entity_id, *group in rows}
