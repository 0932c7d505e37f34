"""Keeps the names and merges of the graph's entities in line with the `EntityIndex`.

In a merged group, one node is the `Person`, `Object` or `Place` and holds the relationships. Each
of the others is an `Alias`. Every relationship lists in `via` the entity ids that its record
originally named, so that a split moves back exactly what the merge moved.
"""

import json
from typing import Any

from robomem.graph.nodes import MAX_NAME_CHARACTERS, rendered
from robomem.graph.relations import FOLLOWING_MERGES
from robomem.graph.writing import BatchWriter
from robomem.records.entities import UNDECIDED_VOICE
from robomem.store.entity_index import EntityIndex

_LABELS = {
    "person": "Person",
    "object": "Object",
    "place": "Place",
    "voice": "Voice",
    "hidden": "Hidden",
}

_SET_IDENTITY = """
UNWIND $q.rows AS row
MATCH (e:Record {{id: row.id}})
REMOVE e:Person:Object:Place:Voice:Hidden:Alias
SET e += row.properties, e:{label}
WITH e
CALL (e) {{ MATCH (e)-[old:SAME_AS]->() DELETE old }}
WITH e WHERE e.same_as IS NOT NULL
MERGE (group:Record {{id: e.same_as}}) ON CREATE SET group:Missing
CREATE (e)-[:SAME_AS]->(group)
"""
# The subquery runs once per move, so that each move sees the previous one's change to `via`.
_MOVE = """
UNWIND $q.moves AS move
CALL (move) {{
  MATCH (before:Record {{id: move.before}}), (after:Record {{id: move.after}})
  MATCH (n){old}(before) WHERE move.id IN old.via
  MERGE (n){new}(after)
  SET new.via = coalesce(new.via, []) + move.id, old.via = [id IN old.via WHERE id <> move.id]
  WITH old WHERE old.via = []
  DELETE old
}}
"""
_TEMPLATES = """
UNWIND $q.ids AS id
MATCH (:Record {id: id})<-[:ABOUT|MENTIONS|INVOLVES|OF|AT]-(n:Fact|Episode|Summary|Action)
WHERE n.memory IN $q.memories AND n.template IS NOT NULL
RETURN DISTINCT n.id, n.template, n.text
"""
_MISSING_ENTITIES = """
MATCH (e:Missing) WHERE split(e.id, '_')[0] IN ['person', 'object', 'place'] RETURN e.id
"""
_ENTITIES = """
MATCH (e:Entity) WHERE e.memory IN $q.memories
RETURN e.id, e.kind, e.same_as, e.identity, e.memory = $memory
"""


def update_identities(writer: BatchWriter, entity_index: EntityIndex, memories: list[str]) -> bool:
    """Update these memories' entity nodes to match the index. Return whether any differed.

    Other memories' nodes are included because one robot may name or merge an entity of another
    robot, which may never sync again.
    """
    differing = _differing(writer, entity_index, memories)
    # Take a lock, so that two robots cannot move the same relationships at once.
    if differing and len(memories) > 1:
        writer.run("MERGE (f:Fleet {id: 'identities'}) SET f.changed = datetime()")
        differing = _differing(writer, entity_index, memories)
    by_label: dict[str, list[dict[str, Any]]] = {}
    moves, groups = [], set()
    for entity_id, kind, same_as, properties in differing:
        label = "Alias" if properties["same_as"] else _LABELS[kind]
        by_label.setdefault(label, []).append({"id": entity_id, "properties": properties})
        before, after = same_as or entity_id, properties["same_as"] or entity_id
        groups.add(after)
        writer.present.note_entities((entity_id, before, after))
        if before != after:
            moves.append({"id": entity_id, "before": before, "after": after})
    for label, rows in by_label.items():
        writer.run(_SET_IDENTITY.format(label=label), rows=rows)
    for relation in FOLLOWING_MERGES if moves else ():
        old, new = relation.pattern(variable="old"), relation.pattern("{owner: n.id}", "new")
        writer.run(_MOVE.format(old=old, new=new), moves=moves)
    writer.release(move["before"] for move in moves)
    # An entity whose record is absent has no identity to compare, but its name may have changed.
    groups.update(entity_id for (entity_id,) in writer.run(_MISSING_ENTITIES))
    if groups:
        _render_again(writer, entity_index, sorted(groups), memories)
    return bool(differing)


def _differing(
    writer: BatchWriter, entity_index: EntityIndex, memories: list[str]
) -> list[tuple[str, str, str | None, dict[str, Any]]]:
    return [
        (entity_id, _kind(entity_id, entity_index) or kind, same_as, properties)
        for entity_id, kind, same_as, known, is_own in writer.run(_ENTITIES, memories=memories)
        if (is_own or entity_index.get(entity_id))
        and (properties := _identity(entity_id, entity_index))["identity"] != known
    ]


def _identity(entity_id: str, entity_index: EntityIndex) -> dict[str, Any]:
    """Return an entity node's name and merge properties.

    A deleted entity counts as its own group, so that its relationships move back to its node.
    """
    entity = entity_index.get(entity_id)
    group = entity_index.canonical(entity_id) if entity else entity_id
    is_alias = group != entity_id
    names = [name.name[:MAX_NAME_CHARACTERS] for name in entity_index.names(entity_id)]
    properties = {
        "same_as": group if is_alias else None,
        "name": names[0] if names and not is_alias else None,
        "names": None if is_alias else list(dict.fromkeys(names)),
        "title": entity_index.display(entity_id)[:MAX_NAME_CHARACTERS],
    }
    kind = _kind(entity_id, entity_index)
    return properties | {"identity": json.dumps([kind, *properties.values()])}


def _kind(entity_id: str, entity_index: EntityIndex) -> str | None:
    """Return the entity's kind, or "voice" or "hidden" for one that the index does not list."""
    if (entity := entity_index.get(entity_id)) is None:
        return None
    if entity.kind == "object" and entity_index.is_hidden(entity_id):
        return "hidden"
    is_voice = entity.label == UNDECIDED_VOICE and entity.kind == "person"
    return "voice" if is_voice and not entity_index.entities(among=[entity_id]) else entity.kind


def _render_again(
    writer: BatchWriter, entity_index: EntityIndex, entity_ids: list[str], memories: list[str]
) -> None:
    rows = [
        {"id": record_id, **properties}
        for record_id, template, text in writer.run(_TEMPLATES, ids=entity_ids, memories=memories)
        if (properties := rendered(template, entity_index.render))["text"] != text
    ]
    if rows:
        writer.run("UNWIND $q.rows AS row MATCH (n:Record {id: row.id}) SET n += row", rows=rows)
