"""Draws each typed fact that holds now as an edge from its subject to its value."""

from collections.abc import Collection, Mapping
from typing import Any

from robomem.graph.feed import decoded
from robomem.graph.linking import Run
from robomem.graph.nodes import MAX_NAME_CHARACTERS
from robomem.graph.present.groups import Group, groups_of
from robomem.records.facts import Fact
from robomem.records.ids import ENTITY_TAG, make_id
from robomem.records.predicates import PREDICATES

_PREFIXES = {"positive": "", "negative": "NOT_", "ended": "NO_LONGER_"}
#: The edge type of each predicate and polarity. A told location has none, since a later sighting
#: overrules it without superseding it. It counts towards the object's placement instead.
EDGE_TYPES: dict[tuple[str | None, str], str] = {
    (name, polarity): prefix + name.upper()
    for name, predicate in PREDICATES.items()
    for polarity, prefix in _PREFIXES.items()
    if predicate.kind != "location" and predicate.subject != "none"
}

_NAMING = """
UNWIND $q.ids AS id
MATCH (:Record {id: id})<-[:ABOUT|MENTIONS]-(f:Fact) WHERE f.predicate IS NOT NULL
RETURN collect(DISTINCT f.id)
"""
# The SET takes a write lock, so that two robots cannot both draw the same fact.
_READ = """
UNWIND $q.ids AS id
MATCH (f:Record {id: id}) WHERE f:Fact
SET f.id = id REMOVE f.edge_until
RETURN collect([f.json, coalesce(f.expires <= datetime(), false)])
"""
_DELETE = f"""
UNWIND $q.subjects AS id
MATCH (e:Record {{id: id}}) USING INDEX SEEK e:Record(id)
UNWIND [e.id, e.same_as] AS end
WITH DISTINCT end
MATCH (:Record {{id: end}})-[edge:{"|".join(EDGE_TYPES.values())}]->(value)
WHERE edge.fact_id IN $q.facts
DELETE edge
WITH DISTINCT value WHERE value:Value
RETURN collect(value.id)
"""
_CREATE = """
UNWIND $q.rows AS row
MATCH (f:Record {{id: row.fact}}) USING INDEX SEEK f:Record(id)
MATCH (subject:Record {{id: row.subject}}) USING INDEX SEEK subject:Record(id)
{value}
CREATE (subject)-[:$(row.type) {{
  fact_id: f.id, qualifier: f.qualifier, weight: f.weight, hearsay: f.hearsay,
  sensitivity: f.sensitivity, valid_from: coalesce(f.valid_from, f.time), valid_until: f.expires
}}]->(value)
SET f.edge_until = f.expires
"""
_TO_ENTITY = _CREATE.format(
    value="MATCH (value:Record {id: row.value}) USING INDEX SEEK value:Record(id)"
)
_TO_WORDS = _CREATE.format(
    value="MERGE (value:Value {id: row.value}) SET value.text = row.text, value.title = row.text"
)
# The SET takes a write lock, or two robots that each delete one of the last two edges could both
# leave the node.
_DROP_UNUSED = """
UNWIND $q.ids AS id
MATCH (value:Value {id: id}) SET value.id = id
WITH value WHERE NOT EXISTS { (value)--() }
DELETE value
"""
#: Finds the ids of the facts that have expired since their edges were drawn.
EXPIRED = "MATCH (f:Fact) WHERE f.edge_until <= datetime() RETURN f.id"


def facts_naming(run: Run, entity_ids: Collection[str]) -> list[str]:
    """Return the ids of the typed facts whose edges depend on these entities."""
    return run(_NAMING, ids=sorted(entity_ids))[0][0]


def redraw_facts(run: Run, fact_ids: Collection[str], former_subjects: Collection[str]) -> None:
    """Replace these facts' edges. `former_subjects` are other nodes on which they may start."""
    [[rows]] = run(_READ, ids=sorted(fact_ids))
    facts = [(f, expired) for body, expired in rows for f in decoded([body]) if isinstance(f, Fact)]
    subjects = {*former_subjects, *(fact.subject_id for fact, _ in facts if fact.subject_id)}
    [[released]] = run(_DELETE, subjects=sorted(subjects), facts=sorted(fact_ids))
    holding = [fact for fact, expired in facts if fact.stands and fact.weight > 0 and not expired]
    if named := {i for fact in holding for i in _entities_of(fact)}:
        groups = groups_of(run, named)
        edges = [edge for fact in holding if (edge := _edge(fact, groups))]
        for cypher, to_words in ((_TO_ENTITY, False), (_TO_WORDS, True)):
            if wanted := [edge for edge in edges if ("text" in edge) == to_words]:
                run(cypher, rows=wanted)
    if released:
        run(_DROP_UNUSED, ids=sorted(released))


def _entities_of(fact: Fact) -> set[str]:
    return {*filter(None, (fact.subject_id, fact.value_id)), *ENTITY_TAG.findall(fact.value or "")}


def _edge(fact: Fact, groups: Mapping[str, Group]) -> dict[str, Any] | None:
    edge_type = EDGE_TYPES.get((fact.predicate, fact.polarity))
    if not (edge_type and fact.subject_id and _entities_of(fact) <= groups.keys()):
        return None
    subject = groups[fact.subject_id].id
    edge = {"fact": fact.id, "type": edge_type, "subject": subject}
    # In "Ana likes Ben" the value is an entity too, though the predicate does not ask for one.
    whole = ENTITY_TAG.fullmatch(fact.value or "")
    if value_id := fact.value_id or (whole and whole[1]):
        value = groups[value_id].id
        return None if value == subject else edge | {"value": value}
    words = ENTITY_TAG.sub(lambda match: groups[match[1]].title, fact.value or "")
    if not (text := " ".join(words.lower().split())):
        return None
    return edge | {"value": make_id("value", text), "text": text[:MAX_NAME_CHARACTERS]}
