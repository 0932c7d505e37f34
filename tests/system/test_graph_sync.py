"""The outbox against a real Neo4j."""

import logging
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import numpy as np
import pytest
from msgspec.structs import asdict, replace
from neo4j import Transaction

from robomem.graph import sync as sync_module
from robomem.graph import writing
from robomem.records import codec
from robomem.records.embedding import Embedding
from robomem.records.entities import Link, Name
from robomem.records.errors import GraphUnavailable
from robomem.records.observations import Sighting, Utterance
from robomem.records.tasks import Task
from robomem.store.store import Store
from tests.graph.syncing import MANUAL, column, connect, queries_in, rows, snapshot, sync_to
from tests.support.households import ANA, BEN, VOICE, household
from tests.support.memories import BagOfWords, at, indexer_for

pytestmark = pytest.mark.system

WORDS = ["Coffee for me, please.", "Tea for me, please."]


@pytest.fixture
def sync(store, graph):
    with connect(store, graph) as opened:
        yield opened


@pytest.fixture
def filled(store, sync):
    store.set_meta("model.text", BagOfWords.name)
    indexer_for(store).save(*household())
    assert sync.flush() == len(household())


def said_by(graph, title):
    query = "MATCH (:Person {title: $title})-[:SAID]->(u:Utterance) RETURN u.text ORDER BY u.time"
    return column(graph, query, title=title)


def assert_holds(graph, store):
    bodies = column(graph, "MATCH (n:Record) WHERE NOT n:Missing RETURN n.json ORDER BY n.id")
    assert list(map(codec.decode, bodies)) == sorted(store.scan(), key=lambda record: record.id)
    assert len(store.outbox) == 0


def utterances(count, start=0):
    return [
        Utterance(id=f"many{n}", time=at(n), end=at(n), text=f"Line {n}", speaker_id=BEN)
        for n in range(start, start + count)
    ]


@pytest.mark.usefixtures("filled")
def test_the_manuals_queries(graph, store):
    assert_holds(graph, store)
    graph.query("CALL db.awaitIndexes(120)")
    queries = queries_in(MANUAL.partition("\n## Queries")[2])
    assert [rows(graph, query) for query in queries] == [
        [[WORDS[0]], [WORDS[1]]],
        [["Ana drinks tea.", [WORDS[1]]]],
        [["Ana drinks coffee.", "Ana drinks tea."]],
        [["kitchen", "counter"]],
        [["red keys"]],
        [["blue mug"]],
        [["Ana", "Ben", 1]],
        [["Ben hands Ana the blue mug.", 3]],
        [["kitchen", 60]],
        [["Ben waters the fern."]],
        [[WORDS[0]]],
    ]
    indexes = column(graph, "SHOW VECTOR INDEXES YIELD name")
    assert {"vector_bag_of_words", "vector_cam_"} <= set(indexes)


@pytest.mark.usefixtures("filled")
def test_a_split_undoes_a_merge_and_a_merge_redoes_it(graph, store, sync):
    merged, link = snapshot(graph), store.get("link")
    assert column(graph, "MATCH (p:Person) RETURN p.name ORDER BY p.name") == ["Ana", "Ben"]

    store.put(replace(link, retracted=at(99)))
    assert sync.flush() == 1
    stranger = store.entity_index.display(VOICE)
    assert (said_by(graph, "Ana"), said_by(graph, stranger)) == ([], WORDS)
    assert column(graph, "MATCH (f:Fact {current: true}) RETURN f.text") == [
        f"{stranger} drinks tea."
    ]
    assert column(graph, "MATCH (:Episode)-[:INVOLVES]->(p:Person) RETURN count(p)") == [3]

    store.put(link)
    sync.flush()
    assert snapshot(graph) == merged


@pytest.mark.usefixtures("filled")
def test_a_name_is_only_text_and_reaches_descriptions(graph, store, sync):
    name = "Zoé '}) DETACH DELETE n // `$x` \\"
    store.put(Name(id="renamed", time=at(99), entity_id=ANA, name=name, source="user"))
    sync.flush()
    assert said_by(graph, name) == WORDS
    assert column(graph, "MATCH (e:Episode) RETURN e.text") == [f"Ben hands {name} the blue mug."]


@pytest.mark.usefixtures("filled")
def test_stale_relationships_and_deleted_records_go(graph, store, sync):
    store.put(replace(store.get("u1"), speaker_id=BEN))
    store.delete("n1", "u2")
    sync.flush()
    assert (said_by(graph, "Ana"), said_by(graph, "Ben")) == ([], WORDS[:1])
    assert column(graph, "MATCH (n:Missing) RETURN properties(n)") == [{"id": "u2"}]
    store.delete(*(record.id for record in store.scan()))
    sync.flush()
    assert not snapshot(graph)


def test_equal_sightings_share_a_vector_that_goes_with_the_last(graph, store, sync):
    def uses():
        query = "MATCH (m:Meaning) RETURN COUNT { (m)<-[:MEANS]-() } AS uses ORDER BY uses"
        sync.flush()
        return column(graph, query)

    def give(sighting_id, text):
        store.vectors.set(sighting_id, BagOfWords().embed_texts([text])[0])

    store.set_meta("model.text", BagOfWords.name)
    for name, text in {"a": "mug", "b": "mug", "c": "keys"}.items():
        store.put(Sighting(id=name, time=at(), end=at(), entity_id=ANA))
        give(name, text)
    assert uses() == [1, 2]
    give("c", "mug")
    assert uses() == [3]
    store.delete("a", "b")
    assert uses() == [1]
    store.delete("c")
    assert uses() == []


@pytest.mark.usefixtures("filled")
def test_writing_observations_scans_nothing(store, sync, monkeypatch):
    def explain_first(transaction, cypher, parameters=None, **named):
        if parameters:
            plans.append(str(run(transaction, f"EXPLAIN {cypher}", parameters).consume().plan))
        return run(transaction, cypher, parameters, **named)

    plans, run = [], Transaction.run
    monkeypatch.setattr(Transaction, "run", explain_first)
    seen = Sighting(id="again", time=at(99), end=at(99), entity_id=ANA)
    for changed in (seen, replace(seen, end=at(100), on="sofa")):
        indexer_for(store).save(changed, *utterances(2))
        sync.flush()
    assert any("Seek" in plan for plan in plans)
    assert [scan for plan in plans for scan in re.findall(r"\w+Scan\b.{0,60}", plan)] == []


def test_a_task_has_its_asker_and_steps_and_the_track_its_path(graph, store, sync):
    fetch = Task(id="fetch", time=at(), action="fetch", succeeded=True, asker_id=ANA, goal="tea")
    step = Task(id="go", time=at(1), action="navigate", succeeded=False, parent_id="fetch")
    store.put(*household(), fetch, step.with_outcome("cancelled"))
    sync.flush()
    asked = "MATCH (p:Person)-[:ASKED_FOR]->(t:Action)<-[:STEP_OF]-(s)"
    found = rows(graph, f"{asked} RETURN p.name, t.goal, s.outcome")
    assert [tuple(row) for row in found] == [("Ana", "tea", "cancelled")]
    assert column(graph, "MATCH (:Robot)-[:MADE]->(t:Track) RETURN t.path[1].x") == [3.0]


def test_times_are_datetimes(graph, store, sync):
    store.put(*household())
    sync.flush()
    nodes = dict(rows(graph, "MATCH (n:Record) RETURN n.id, properties(n)"))
    times = [
        (nodes[record.id][field].to_native(), value)
        for record in store.scan()
        for field, value in asdict(record).items()
        if isinstance(value, datetime)
    ]
    assert len(times) > len(household())
    assert all(in_graph == stored for in_graph, stored in times)


@pytest.mark.usefixtures("filled")
def test_a_node_that_another_creates_meanwhile_is_filled_in(graph, store, sync, monkeypatch):
    def refer_to_it_first(*arguments):
        graph.query("MERGE (:Record:Missing {id: 'many0'})")
        return put(*arguments)

    put = writing._put
    monkeypatch.setattr(writing, "_put", refer_to_it_first)
    store.put(*utterances(1))
    assert sync.flush() == 1
    assert said_by(graph, "Ben") == ["Line 0"]
    assert_holds(graph, store)


@pytest.mark.parametrize("seed", range(3))
def test_any_history_gives_the_graph_of_its_last_state(graph, store, sync, monkeypatch, seed):
    chance, people = random.Random(seed), (ANA, VOICE, BEN)
    records = household() + [
        Link(id=f"link{n}", time=at(n), entity_id=people[n], into_id=people[n - 1], reason="user")
        for n in range(3)
    ]
    monkeypatch.setattr(sync_module, "BATCH_RECORDS", 7)
    for record in chance.sample(records * 2, len(records) * 2):
        store.put(record)
        if chance.random() < 0.3:
            store.delete(chance.choice(records).id)
        if chance.random() < 0.2:
            sync.flush()
    sync.flush()
    stepwise = snapshot(graph)

    graph.clear()
    monkeypatch.undo()
    assert sync.flush() >= len(list(store.scan()))
    assert snapshot(graph) == stepwise
    assert_holds(graph, store)


@pytest.mark.usefixtures("filled")
def test_a_lost_acknowledgement_only_repeats_the_batch(graph, store, sync, monkeypatch):
    def crash(_):
        raise KeyboardInterrupt

    store.put(*utterances(3))
    monkeypatch.setattr(store.outbox, "acknowledge", crash)
    with pytest.raises(KeyboardInterrupt):
        sync.flush()
    monkeypatch.undo()
    before = snapshot(graph)
    assert (sync.flush(), sync.flush(), snapshot(graph)) == (3, 0, before)


@pytest.mark.usefixtures("filled")
def test_an_older_version_never_replaces_a_newer(graph, store, sync):
    graph.query("MATCH (u:Record {id: 'u1'}) SET u.version = 1000000")
    store.put(replace(store.get("u1"), text="Stale.", speaker_id=BEN))
    sync.flush()
    assert said_by(graph, "Ana") == WORDS


def test_a_memory_restored_from_a_backup_writes_again(graph, tmp_path):
    [line] = utterances(1)

    def say(folder, *texts):
        with closing(Store(tmp_path / folder, robot="r")) as store, connect(store, graph) as sync:
            for text in texts:
                store.put(replace(line, text=text))
            sync.flush()

    say("memory", "one")
    shutil.copytree(tmp_path / "memory", tmp_path / "backup")
    say("memory", "two", "three", "four")
    say("backup", "five")
    assert column(graph, "MATCH (u:Utterance) RETURN u.text") == ["five"]


@pytest.mark.usefixtures("filled")
def test_another_robot_adds_but_does_not_change(graph, tmp_path):
    with closing(Store(tmp_path / "b", robot="b")) as other, connect(other, graph) as sync:
        other.put(Utterance(id="u1", time=at(), end=at(), text="Mine.", origin="test-robot"))
        other.put(Utterance(id="b1", time=at(99), end=at(99), text="Hello.", speaker_id=VOICE))
        sync.flush()
    assert said_by(graph, "Ana") == [*WORDS, "Hello."]


def test_two_senders_beside_a_writer(graph, store, sync, monkeypatch):
    monkeypatch.setattr(sync_module, "BATCH_RECORDS", 50)
    store.put(*household(), *utterances(300))
    with (
        closing(Store(store.folder)) as again,
        connect(again, graph) as second,
        ThreadPoolExecutor(2) as pool,
    ):
        flushes = [pool.submit(sender.flush) for sender in (sync, second)]
        for n in range(100):
            store.delete(f"many{3 * n}")
        assert sum(flush.result() for flush in flushes) >= 300
    sync.flush()
    assert_holds(graph, store)
    assert len(said_by(graph, "Ben")) == 200


@pytest.mark.usefixtures("filled")
def test_odd_values_do_not_block_the_outbox(graph, store, sync):
    store.vectors.set("u1", Embedding.from_values(BagOfWords.name, np.zeros(256)))
    store.put(Name(id="long", time=at(), entity_id=BEN, name="é" * 20_000, source="user"))
    store.put(replace(store.get("u2"), text="x" * 50_000 + "\0"))
    assert sync.flush() == 3
    assert_holds(graph, store)


def test_the_drivers_log_does_not_hold_what_was_said(store, sync, caplog):
    caplog.set_level(logging.DEBUG, logger="neo4j")
    store.put(*utterances(1))
    sync.flush()
    assert "CREATE (n:Record" in caplog.text
    assert "Line 0" not in caplog.text


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"password": "wrong-secret"}, "user or password"), ({"database": "none"}, "no database")],
)
def test_refusals_name_the_cause_and_not_the_password(graph, store, caplog, settings, cause):
    caplog.set_level(logging.DEBUG)
    store.put(*utterances(1))
    settings = {"password": graph.password} | settings
    with (
        closing(sync_to(store, graph.uri, graph.username, **settings)) as sync,
        pytest.raises(GraphUnavailable, match=cause) as refusal,
    ):
        sync.flush()
    assert settings["password"] not in f"{refusal.value} {caplog.text}"
    assert len(store.outbox) == 1


def test_doctor_sees_the_outbox_drain(store, graph, sync, robomem, monkeypatch):
    def states(status=0):
        return [each["state"] for each in robomem("doctor", "neo4j", status=status).lines]

    monkeypatch.setenv("NEO4J_URI", graph.uri)
    monkeypatch.setenv("NEO4J_USERNAME", graph.username)
    monkeypatch.setenv("NEO4J_PASSWORD", graph.password)
    store.put(Utterance(id="utterance_1", time=at(), end=at(), text=WORDS[0]))
    assert states() == ["ok", "warning"]
    sync.flush()
    store.put(Utterance(id="utterance_2", time=at(), end=at(), text=WORDS[1]))
    assert states() == ["ok", "ok"]
    monkeypatch.setenv("NEO4J_PASSWORD", "not the password")
    assert states(status=1)[0] == "broken"
