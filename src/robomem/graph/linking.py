"""Creates the relationships of a batch of records, looking up each target node only once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from robomem.graph.relations import Relation, relations_of
from robomem.records.base import Record
from robomem.records.errors import GraphUnavailable

#: A function that runs Cypher and returns the rows. The query sees the keyword arguments as `$q`.
Run = Callable[..., list[list[Any]]]

_ROBOTS = "UNWIND $q.names AS name MERGE (r:Robot {name: name}) RETURN name, elementId(r)"
# The result is collected into one row, because the driver is slow to read many rows.
_ENDS = """
UNWIND $q.ids AS id
MERGE (n:Record {id: id}) ON CREATE SET n:Missing
RETURN collect([id, elementId(n), n.same_as])
"""
_CREATE = """
UNWIND $q.rows AS row
MATCH (n) WHERE elementId(n) = row[0]
MATCH (target) WHERE elementId(target) = row[1]
CREATE (n){pattern}(target)
RETURN count(*)
"""


class StaleBatch(GraphUnavailable):
    """Another robot deleted a node that the batch refers to, so the batch must be retried."""


def link(run: Run, records: Sequence[Record], elements: Mapping[str, str]) -> None:
    """Create the records' relationships. `elements` maps each record's id to its element id."""
    stated = [(record.id, *item) for record in records for item in relations_of(record).items()]
    names = {name for _, relation, names in stated if relation.to_robot for name in names}
    robots = {row[0]: row[1] for row in run(_ROBOTS, names=sorted(names))} if names else {}
    ids = {
        i
        for _, relation, ids in stated
        for i in ids
        if relation.follows_merges or not (relation.to_robot or i in elements)
    }
    found, groups = _find(run, ids)
    found |= _find(run, set(groups.values()) - found.keys())[0]
    found |= elements

    rows: dict[Relation, list[tuple[Any, ...]]] = defaultdict(list)
    for owner, relation, targets in stated:
        if relation.follows_merges:
            via: dict[str, list[str]] = {}
            for target in targets:
                via.setdefault(groups.get(target, target), []).append(target)
            rows[relation] += [(found[owner], found[end], owner, via[end]) for end in via]
        else:
            ends = robots if relation.to_robot else found
            rows[relation] += [(found[owner], ends[target], owner) for target in targets]
    for relation, wanted in rows.items():
        create_relationships(run, relation, wanted)


def create_relationships(run: Run, relation: Relation, rows: Sequence[tuple[Any, ...]]) -> None:
    """Create one relationship per row: (owner element id, target element id, owner id[, via])."""
    inside = "{owner: row[2], via: row[3]}" if relation.follows_merges else "{owner: row[2]}"
    [[created]] = run(_CREATE.format(pattern=relation.pattern(inside)), rows=rows)
    if created != len(rows):
        raise StaleBatch("another robot deleted a node in Neo4j as this one linked to it")


def _find(run: Run, ids: Collection[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return each node's element id, and each alias's canonical id, both by record id.

    A `Missing` placeholder node is created for any id that has no node.
    """
    rows = run(_ENDS, ids=sorted(ids))[0][0] if ids else []
    return {i: element for i, element, _ in rows}, {i: group for i, _, group in rows if group}
