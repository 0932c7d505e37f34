"""Turns the words for what an object is on and near into `ON` and `NEAR` edges to other objects.

An object's node has the words that may mean it in `called`, and those that it uses for others in
`surroundings`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from robomem.graph.linking import Run
from robomem.language.name_keys import name_key
from robomem.records.geometry import Position

#: Positions are centres, and a cup on a long table is far from the table's.
_MAX_DISTANCE_M = 2.0

_FIELDS = "[o.id, o.called, o.place_id, o.position, o.frame, o.map_id, o.on, o.near]"
_BY_ID = f"UNWIND $q.ids AS id MATCH (o:Record {{id: id}}) RETURN collect({_FIELDS})"
_CALLED = f"""
MATCH (o:Object) WHERE any(word IN o.called WHERE word IN $q.words)
RETURN collect({_FIELDS})
"""
_USING = """
MATCH (o:Object) WHERE any(word IN o.surroundings WHERE word IN $q.words)
RETURN collect(o.id)
"""
_REPLACE = """
UNWIND $q.rows AS row
MATCH (o:Record {id: row.id}) USING INDEX SEEK o:Record(id)
CALL (o, row) {
  MATCH (o)-[old:ON|NEAR]->(other) WHERE NOT other.id IN row[type(old)]
  DELETE old
}
CALL (o, row) { UNWIND row.ON AS id MATCH (other:Record {id: id}) MERGE (o)-[:ON]->(other) }
CALL (o, row) { UNWIND row.NEAR AS id MATCH (other:Record {id: id}) MERGE (o)-[:NEAR]->(other) }
"""


class _Located(NamedTuple):
    id: str
    called: list[str]
    place_id: str | None
    position: Position | None
    on: list[str]
    near: list[str]


def word_keys(words: Iterable[str | None]) -> list[str]:
    """Return the words in the form in which they are compared."""
    return sorted({name_key(word).removeprefix("the ") for word in words if word})


def objects_using(run: Run, words: Collection[str]) -> list[str]:
    """Return the ids of the objects that are on or near something that is called so."""
    return run(_USING, words=sorted(words))[0][0] if words else []


def link_neighbours(run: Run, object_ids: Collection[str]) -> None:
    """Replace the `ON` and `NEAR` edges that start at these objects."""
    things = [_located(*row) for row in run(_BY_ID, ids=sorted(object_ids))[0][0]]
    called: dict[str, list[_Located]] = defaultdict(list)
    if words := {word for thing in things for word in (*thing.on, *thing.near)}:
        for other in (_located(*row) for row in run(_CALLED, words=sorted(words))[0][0]):
            for word in other.called:
                called[word].append(other)

    def meant(thing: _Located, used: list[str]) -> list[str]:
        return [found for word in used if (found := _meant(thing, called[word]))]

    rows = [{"id": t.id, "ON": meant(t, t.on), "NEAR": meant(t, t.near)} for t in things]
    run(_REPLACE, rows=rows)


def _meant(thing: _Located, candidates: Iterable[_Located]) -> str | None:
    """Return the nearest candidate within reach, or else the only one in the same place."""
    measured, unmeasured = [], []
    for other in candidates:
        if other.id == thing.id:
            continue
        here, there = thing.position, other.position
        distance_m = here.distance_m(there) if here and there else None
        if distance_m is None and other.place_id == thing.place_id:
            unmeasured.append(other.id)
        elif distance_m is not None and distance_m <= _MAX_DISTANCE_M:
            measured.append((distance_m, other.id))
    if measured:
        return min(measured)[1]
    return unmeasured[0] if len(unmeasured) == 1 else None


def _located(
    object_id: str,
    called: list[str] | None,
    place_id: str | None,
    point: Any,
    frame: str,
    map_id: str,
    on: str | None,
    near: list[str] | None,
) -> _Located:
    position = point and Position(frame, map_id, *point)
    return _Located(
        object_id, called or [], place_id, position, word_keys([on]), word_keys(near or ())
    )
