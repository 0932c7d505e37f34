"""Sending a store to a real Neo4j, and reading what arrived."""

import re
from collections import Counter
from contextlib import closing
from pathlib import Path

from robomem.app.graph_placements import present_placements
from robomem.graph.sync import GraphSync

MANUAL = (Path(__file__).parents[2] / "docs/reference/neo4j.md").read_text(encoding="utf-8")


def sync_to(store, uri, username, password, database=None):
    return GraphSync(store, uri, username, password, database, locator=present_placements)


def connect(store, graph):
    return closing(sync_to(store, graph.uri, graph.username, graph.password))


def column(graph, cypher, **parameters):
    return [next(iter(row.values())) for row in graph.query(cypher, **parameters)]


def rows(graph, cypher):
    return [list(row.values()) for row in graph.query(cypher)]


def queries_in(text):
    return re.findall(r"```cypher\n(.*?)```", text, re.DOTALL)


def snapshot(graph):
    """All that a reader can see, and any work that was left undone."""
    nodes = "MATCH (n:Record|Meaning|Value|Outdated) RETURN labels(n), properties(n)"
    edges = "MATCH (a)-[r]->(b) RETURN coalesce(a.id, a.name), type(r), b.id, properties(r)"
    found = [
        (p["id"], key, str(value))
        for labels, p in rows(graph, nodes)
        for key, value in (p | {"labels": sorted(labels)}).items()
        if key not in ("version", "memory")
    ]
    for *ends, p in rows(graph, edges):
        found.append((*ends, str(sorted((p | {"via": sorted(p.get("via", []))}).items()))))
    return Counter(found)
