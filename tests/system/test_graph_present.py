"""The graph of the present, in a real Neo4j."""

import random
import re
from datetime import timedelta

import pytest
from msgspec.structs import replace
from neo4j import Transaction

from robomem.graph import sync as sync_module
from robomem.graph.present import refresh
from robomem.graph.present.fact_edges import EDGE_TYPES
from robomem.records.entities import UNDECIDED_VOICE, Entity, Link, Name
from robomem.records.episodes import Episode
from robomem.records.facts import Check, Fact
from robomem.records.geometry import Position
from robomem.records.ids import make_id, tag
from robomem.records.observations import Absence, Sighting, Visit
from robomem.records.predicates import PREDICATES
from robomem.records.summaries import Spot, Summary
from robomem.records.times import now
from tests.graph.syncing import MANUAL, column, connect, queries_in, rows, snapshot
from tests.support.fleets import observe, said, seen
from tests.support.memories import at

pytestmark = pytest.mark.system

PEOPLE = ANA, VOICE, BEN = [make_id("person", key) for key in range(3)]
OBJECTS = MUG, KEYS, BOOK, TABLE, FAR_TABLE = [make_id("object", key) for key in range(5)]
PLACES = KITCHEN, HALL, STUDY = [make_id("place", key) for key in range(3)]
LABELS = {MUG: "cup", KEYS: "keys", BOOK: "book", TABLE: "table", FAR_TABLE: "table"}
NAMES = {ANA: "Ana", BEN: "Ben", MUG: "blue mug", KITCHEN: "kitchen", HALL: "hall", STUDY: "study"}
YEAR = timedelta(days=365)


def entity(entity_id):
    kind = entity_id.partition("_")[0]
    label = UNDECIDED_VOICE if entity_id == VOICE else LABELS.get(entity_id, kind)
    return Entity(id=entity_id, time=at(), kind=kind, label=label)


def name(entity_id, text):
    return Name(id=f"name_{entity_id}", time=at(), entity_id=entity_id, name=text, source="user")


def link(entity_id, into_id):
    ends = {"entity_id": entity_id, "into_id": into_id}
    return Link(id=f"link_{entity_id}", time=at(), reason="user", **ends)


def fact(fact_id, subject_id, predicate, value, time_s=0, **fields):
    is_entity = value in (*PEOPLE, *OBJECTS)
    return Fact(
        id=fact_id,
        time=at(time_s),
        text=f"{tag(subject_id)} {predicate} {value}.",
        kind=PREDICATES[predicate].kind,
        subject_id=subject_id,
        predicate=predicate,
        value=tag(value) if is_entity else value,
        value_id=value if is_entity else None,
        **{"object_ids": (value,) if is_entity else ()} | fields,
    )


def retracted(told):
    return replace(told, weight=0.0, checks=(Check(at(999), held=False, retracts=True),))


def sighting(record_id, entity_id, time_s, place_id, x=None, **fields):
    position = None if x is None else Position("map", "default", x, 0.0, 0.7)
    where = {"place_id": place_id, "position": position}
    return Sighting(
        id=record_id, time=at(time_s), end=at(time_s), entity_id=entity_id, **where, **fields
    )


def visit(record_id, place_id, start_s, end_s):
    return Visit(id=record_id, time=at(start_s), end=at(end_s), place_id=place_id)


def episode(record_id, start_s):
    return Episode(id=record_id, time=at(start_s), end=at(start_s + 5))


def summary(record_id, *observations):
    """What consolidation leaves of one object's sightings, or of visits."""
    first, entity_id = observations[0], getattr(observations[0], "entity_id", None)
    return Summary(
        id=f"summary_{record_id}",
        time=first.time,
        end=observations[-1].end,
        day=first.time.date(),
        entity_id=entity_id,
        spots=tuple(
            Spot(sort="seen" if entity_id else "visited", place_id=each.place_id)
            for each in observations
        ),
        rows=tuple(
            (i, (o.time - first.time).total_seconds(), (o.end - o.time).total_seconds(), 1, True)
            for i, o in enumerate(observations)
        ),
        folded={"visit": bytes(10)},
    )


def flat():
    return [
        *map(entity, (*PEOPLE, *OBJECTS, *PLACES)),
        *(name(*item) for item in NAMES.items()),
        sighting("table", TABLE, 1, KITCHEN, 1.0),
        sighting("far_table", FAR_TABLE, 1, KITCHEN, 2.5),
        sighting("mug_before", MUG, 2, STUDY, 9.0),
        sighting("mug", MUG, 10, KITCHEN, 1.2, on="table", near=("book",)),
        sighting("book", BOOK, 10, KITCHEN, 1.4),
        sighting("keys", KEYS, 10, HALL, on="shelf"),
        fact("owns_mug", ANA, "owns", MUG),
        fact("owns_keys", ANA, "owns", KEYS),
        fact("owns_book", BEN, "owns", BOOK),
        fact("ana_tea", ANA, "likes", "Tea", observation_ids=("mug",)),
        fact("ben_tea", BEN, "likes", "tea"),
        fact("voice_tea", VOICE, "likes", "tea", polarity="negative"),
        visit("v1", STUDY, 0, 5),
        visit("v2", HALL, 6, 8),
        visit("v3", KITCHEN, 9, 20),
        visit("v4", STUDY, 500, 510),
        episode("e1", 0),
        episode("e2", 20),
    ]


@pytest.fixture
def send(store, graph):
    """Start from `flat`. Calling it stores records, and syncs."""

    def put_and_flush(*records):
        store.put(*records)
        sync.flush()

    with connect(store, graph) as sync:
        put_and_flush(*flat())
        yield put_and_flush


def edges(graph, types):
    """Entities and episodes by id, and values by their words."""
    query = f"MATCH (a)-[r:{types}]->(b) RETURN a.id, type(r), coalesce(b.text, b.id)"
    return sorted(map(tuple, rows(graph, query)))


def around(graph, object_id):
    return {kind: end for start, kind, end in edges(graph, "IN|ON|NEAR") if start == object_id}


def connections(graph):
    query = "MATCH (a)-[:CONNECTS]-(b) WHERE a.title < b.title RETURN a.title + '-' + b.title"
    return sorted(column(graph, query))


@pytest.mark.usefixtures("send")
def test_the_manuals_queries(graph):
    queries = queries_in(MANUAL.partition("\n## Queries")[0])
    assert [query.count("MATCH") for query in queries[:2]] == [1, 1]
    assert [rows(graph, query) for query in queries] == [
        [["blue mug", "table", [TABLE]]],
        [["Ana"], ["Ben"]],
        [["tea", ["mug"]]],
        [[["study", "hall", "kitchen"]]],
    ]


def test_only_a_fact_that_holds_has_a_plain_edge(graph, send):
    send(
        retracted(fact("ana_tea", ANA, "likes", "tea")),
        fact("ben_tea", BEN, "likes", "tea", superseded_by="over", valid_until=at(5)),
        fact("over", BEN, "likes", "tea", 5, polarity="ended"),
        fact("expired", BEN, "likes", "snow", expires=now() - YEAR),
        fact("fond", BEN, "likes", tag(ANA)),
    )
    assert edges(graph, "LIKES") == [(BEN, "LIKES", ANA)]
    assert edges(graph, "NOT_LIKES") == [(VOICE, "NOT_LIKES", "tea")]
    assert edges(graph, "NO_LONGER_LIKES") == [(BEN, "NO_LONGER_LIKES", "tea")]


def test_an_edge_has_its_facts_validity_and_goes_when_that_ends(graph, send):
    until = now() + YEAR
    words = "Zoé '}) DETACH DELETE n // `$x`" + "é" * 20_000
    told = {"qualifier": "password", "sensitivity": "sensitive", "valid_from": at(-9)}
    send(fact("code", ANA, "has", words, expires=until, **told))
    [[edge, text]] = rows(graph, "MATCH ()-[r:HAS]->(v:Value) RETURN properties(r), v.text")
    times = {key: edge[key].to_native() for key in ("valid_from", "valid_until")}
    assert edge | times == told | {
        "fact_id": "code",
        "valid_until": until,
        "weight": 1.0,
        "hearsay": False,
    }
    assert text == words.lower()[:500]

    graph.query(
        "MATCH (f:Fact {id: 'code'}) SET f.expires = f.expires - $back,"
        " f.edge_until = f.edge_until - $back",
        back=2 * YEAR,
    )
    send()
    assert column(graph, "MATCH (v:Value) RETURN v.text") == ["tea"]


def test_a_value_is_shared_follows_names_and_goes_with_its_last_fact(graph, store, send):
    values = "MATCH (v:Value) RETURN v.text, COUNT { (v)--() } ORDER BY v.text"
    send(fact("soup", ANA, "likes", f"{tag(BEN)}'s soup"))
    assert rows(graph, values) == [["ben's soup", 1], ["tea", 3]]
    store.delete("ana_tea", "voice_tea")
    send(name(BEN, "Benno"))
    assert rows(graph, values) == [["benno's soup", 1], ["tea", 1]]
    store.delete("ben_tea", "soup")
    send()
    assert rows(graph, values) == []


def test_people_are_those_of_the_entity_index(graph, store, send):
    def people():
        in_graph = set(column(graph, "MATCH (p:Person) RETURN p.id"))
        assert in_graph == {person.id for person in store.entity_index.entities("person")}
        return in_graph

    assert people() == {ANA, BEN}
    assert column(graph, "MATCH (v:Voice) RETURN v.id") == [VOICE]
    send(name(VOICE, "Cleo"))
    assert people() == {ANA, BEN, VOICE}
    send(link(VOICE, BEN))
    assert people() == {ANA, BEN}


def test_merges_move_the_present_and_splits_move_it_back(graph, store, send):
    before = snapshot(graph)
    links = [link(ANA, BEN), link(MUG, KEYS), link(HALL, STUDY)]
    send(*links, sighting("later", KEYS, 30, HALL))
    assert {(start, end) for start, _, end in edges(graph, "OWNS")} == {(BEN, KEYS), (BEN, BOOK)}
    assert (around(graph, MUG), around(graph, KEYS)) == ({}, {"IN": STUDY})
    assert connections(graph) == ["kitchen-study"]
    store.delete("later", *(each.id for each in links))
    send()
    assert snapshot(graph) == before


def test_an_object_is_where_it_was_last_seen_or_said_to_be(graph, send):
    def mug():
        query = f"MATCH (o {{id: '{MUG}'}}) RETURN o.state, o.position.x, o.evidence_id"
        return *rows(graph, query)[0], around(graph, MUG)

    on_the_table = ("moved", 1.2, "mug", {"IN": KITCHEN, "ON": TABLE, "NEAR": BOOK})
    assert mug() == on_the_table
    told = fact("told", MUG, "located", "in the study", 20, object_ids=(STUDY,))
    send(told, name(HALL, "study"))
    assert mug() == ("told", None, "told", {"IN": STUDY})
    send(retracted(told))
    assert mug() == on_the_table
    send(Absence(id="gone", time=at(30), end=at(30), entity_id=MUG, place_id=KITCHEN))
    assert mug() == ("gone", None, "gone", {})


def test_neighbours_follow_the_other_object_and_are_never_guessed(graph, store, send):
    send(sighting("carried", TABLE, 20, STUDY, 9.0), sighting("read", BOOK, 20, STUDY, 9.0))
    assert around(graph, MUG) == {"IN": KITCHEN, "ON": FAR_TABLE}
    send(name(TABLE, "shelf"), sighting("moved", TABLE, 30, HALL))
    assert around(graph, KEYS) == {"IN": HALL, "ON": TABLE}
    send(name(BOOK, "shelf"), sighting("second", BOOK, 30, HALL))
    assert around(graph, KEYS) == {"IN": HALL}
    store.delete(BOOK)
    send()
    assert around(graph, KEYS) == {"IN": HALL, "ON": TABLE}


def test_consolidation_keeps_placements_and_connections(graph, store, send):
    assert connections(graph) == ["hall-kitchen", "hall-study"]
    summaries = [summary("v", *store.get_many(["v1", "v2"])), summary("k", store.get("keys"))]
    store.delete("v1", "v2", "keys")
    send(*summaries)
    assert connections(graph) == ["hall-kitchen", "hall-study"]
    assert around(graph, KEYS) == {"IN": HALL}
    store.delete("summary_v")
    send(visit("v5", KITCHEN, 511, 520))
    assert connections(graph) == ["kitchen-study"]


def test_episodes_follow_one_another(graph, store, send):
    send(episode("between", 10))
    assert edges(graph, "NEXT") == [("between", "NEXT", "e2"), ("e1", "NEXT", "between")]
    store.delete("between")
    send(episode("e1", 30))
    assert edges(graph, "NEXT") == [("e2", "NEXT", "e1")]


def test_a_graph_without_the_present_gains_it(graph, store, send):
    current = snapshot(graph)
    derived = "|".join(("IN", "ON", "NEAR", "CONNECTS", "NEXT", *EDGE_TYPES.values()))
    graph.query(f"MATCH ()-[r:{derived}]->() DELETE r")
    graph.query("MATCH (v:Value) DELETE v")
    graph.query("MATCH (o:Object) REMOVE o.position, o.state, o.called, o.place_id")
    graph.query("MATCH (v:Voice) REMOVE v:Voice SET v:Person, v.identity = 'person'")
    store.set_meta("graph.layout", "")
    send()
    assert snapshot(graph) == current


def test_a_sync_that_is_cut_short_leaves_its_work_for_the_next(graph, send, monkeypatch):
    def crash(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(refresh, "place_objects", crash)
        send(sighting("later", MUG, 30, HALL))
    send()
    assert around(graph, MUG) == {"IN": HALL}


def test_keeping_the_present_scans_no_history(send, monkeypatch):
    def explain_first(transaction, cypher, parameters=None, **named):
        if parameters:
            steps.append(run(transaction, f"EXPLAIN {cypher}", parameters).consume().plan)
        return run(transaction, cypher, parameters, **named)

    steps, run = [], Transaction.run
    monkeypatch.setattr(Transaction, "run", explain_first)
    moved = sighting("mug", MUG, 30, KITCHEN, 2.4, on="table")
    send(
        moved, fact("ben_tea", BEN, "likes", "jazz"), visit("v5", HALL, 511, 520), episode("e3", 9)
    )
    for step in steps:
        steps += step.get("children", [])
    scans = [step["args"]["Details"] for step in steps if "Scan" in step["operatorType"]]
    assert {re.sub(r".*:(Object|CONNECTS)\b.*", r"\1", scan) for scan in scans} == {
        "Object",
        "CONNECTS",
    }


def any_record(chance):
    """Ids and times are few, so that records are replaced and tie."""
    pick, key, time_s = chance.choice, chance.randrange(6), 5 * chance.randrange(8)
    thing, person, place = pick(OBJECTS), pick(PEOPLE), pick(PLACES)
    group = pick((PEOPLE, OBJECTS, PLACES))
    words = {"on": pick(("table", "book", None)), "near": pick(((), ("cup", "table")))}
    spot = sighting(f"s{key}", thing, time_s, pick((place, None)), pick((None, 1.0, 2.0)), **words)
    stay = visit(f"v{key}", place, time_s, time_s + 3)
    liking = fact(
        f"f{key}",
        person,
        "likes",
        pick(("tea", "jazz", f"{tag(pick(PEOPLE))}'s soup")),
        polarity=pick(("positive", "negative")),
    )
    return pick(
        (
            *(spot, spot, stay, stay, liking, retracted(liking), episode(f"e{key}", time_s)),
            replace(liking, superseded_by="f0", valid_until=at(time_s)),
            fact(f"f{key}", person, "owns", thing),
            fact(f"f{key}", thing, "located", "there", time_s, object_ids=(place,)),
            Absence(id=f"a{key}", time=at(time_s), end=at(time_s), entity_id=thing, place_id=place),
            summary(key, pick((spot, stay))),
            link(*chance.sample(group, 2)),
            replace(link(*chance.sample(group, 2)), retracted=at(time_s)),
            name(pick(group), pick(("table", "Cleo"))),
            entity(pick(group)),
        )
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_present_kept_step_by_step_is_the_one_built_afresh(
    graph, store, send, monkeypatch, seed
):
    chance = random.Random(seed)
    monkeypatch.setattr(sync_module, "BATCH_RECORDS", 20)
    for _ in range(4):
        for _ in range(12):
            if chance.random() < 0.5:
                store.delete(chance.choice(list(store.scan())).id)
            store.put(*(any_record(chance) for _ in range(chance.randrange(1, 4))))
            # An entity's names and links never outlive it.
            known = store.entity_index.get
            store.delete(
                *(r.id for r in store.scan(Name, Link) if not all(map(known, r.mentions())))
            )
            send()
        stepwise = snapshot(graph)
        graph.clear()
        send()
        afresh = snapshot(graph)
        assert (stepwise - afresh, afresh - stepwise) == ({}, {})


def test_a_fleet_has_one_present_which_any_robot_can_erase(fleet):
    a, b = fleet.robot("a"), fleet.robot("b")
    mug_is_in = "MATCH (:Object {name: 'blue mug'})-[:IN]->(p) RETURN p.name"
    observe(a, seen(0, "blue mug", "kitchen"), said(1, "Ana", "Hello."))
    fleet.settle(a, b)
    observe(b, seen(100, "blue mug", "hall"))
    fleet.settle(a, b)
    observe(a, seen(50, "blue mug", "study"))
    [ana] = a.store.entity_index.named("Ana", "person")
    a.store.put(fact("fact_sweet", ana, "likes", "marzipan"))
    fleet.settle(a, b)
    assert column(fleet.graph, mug_is_in) == [a.where("blue mug").place] == ["hall"]
    assert edges(fleet.graph, "LIKES") == [(ana, "LIKES", "marzipan")]

    a.forget_between(at(90), at(110))
    assert column(fleet.graph, mug_is_in) == ["study"]  # although b has not synced
    b.forget("Ana")
    assert "marzipan" not in fleet.text()
