"""Robots that share a memory through a real Neo4j."""

import random
import shutil
from contextlib import suppress

import pytest
from msgspec.structs import replace

from robomem.graph import feed, remote_history
from robomem.graph import sync as sync_module
from robomem.records.entities import Link, Sample
from robomem.records.episodes import Episode, Evidence
from robomem.records.errors import BadInput, GraphUnavailable
from robomem.records.facts import Fact, Source
from robomem.records.ids import make_id, tag
from robomem.records.observations import OBSERVATION_TYPES, Sighting, Utterance
from tests.support import percepts
from tests.support.fleets import MORNING, noted, observe, said, seen, wait_until, write_log
from tests.support.memories import BagOfWords, at

pytestmark = pytest.mark.system


def person(memory, name):
    [found] = memory.store.entity_index.named(name, "person")
    return found


def believe(memory, name, text):
    """A fact from the person's latest words."""
    members = memory.store.entity_index.members(person(memory, name))
    heard = [u for u in memory.store.select(Utterance) if u.speaker_id in members][-1]
    fact = Fact(
        id=make_id("fact", heard.id, text),
        time=heard.time,
        text=f"{tag(heard.speaker_id)} {text}",
        kind="plan",
        subject_id=heard.speaker_id,
    ).with_sources((Source(heard.id, heard.time, heard.speaker_id),))
    memory.write_path.indexer.save(fact)
    return fact.id


def meet(memory, who, start_s):
    views = [
        percepts.view(t, faces=[percepts.face(who, t, cosine=0.95)])
        for t in percepts.looks(start_s, start_s + 3)
    ]
    percepts.record(memory.store, views, stream=memory.store.robot)


def texts(hits):
    return [hit.text for hit in hits]


def test_b_answers_from_what_only_a_saw_and_holds_none_of_it(fleet):
    a, b = fleet.robot("a"), fleet.robot("b")
    observe(a, *MORNING)
    believe(a, "Ana", "takes the ferry.")
    observe(b, seen(5, "blue mug", "hall"), noted(30, "The gate squeaks.", "hall"))
    a.sync()

    answer = b.where("blue mug")  # with no sync of its own
    assert (answer.place, answer.local_only) == ("kitchen", False)
    assert b.where("blue mug", at=at(7)).place == "hall"
    assert b.first("Ben").time == at(5)
    assert [fact.text for fact in b.show("Ana").facts] == ["Ana takes the ferry."]
    assert texts(b.search("rattling boiler", 1)) == [MORNING[3]["text"]]
    assert texts(b.search("squeaks", 1)) == ["The gate squeaks."]
    assert texts(b.search('"ferry" AND (Porto~ \\', 1, types="utterance")) == [MORNING[0]["text"]]
    assert texts(b.search("ferry", entities=["Ben"], types="utterance")) == [MORNING[1]["text"]]
    assert MORNING[3]["text"] not in texts(b.search("rattling boiler", at=at(19)))
    assert {r.origin for r in b.store.scan(*OBSERVATION_TYPES, Episode)} == {"b"}
    fleet.settle(a, b)
    fleet.assert_converged(a, b)

    fleet.links[b].cut()
    answer = b.where("blue mug")
    assert (answer.place, answer.local_only) == ("hall", True)
    assert [fact.text for fact in b.show("Ana").facts] == ["Ana takes the ferry."]
    fleet.links[b].mend()
    answer = b.where("blue mug")
    assert not answer.local_only
    b.outcome(answer.answer_id, False, place="study")
    b.sync()
    assert a.where("blue mug").place == "study"


def test_search_ranks_anothers_talk_as_that_robot_does(fleet):
    a, b = fleet.robot("a"), fleet.robot("b")
    turns = ["Hello.", "Where did you travel last summer?", "To Iceland.", "How nice.", "Tea?"]
    observe(a, *(said(0, "Ana" if n % 2 else "Ben", text) for n, text in enumerate(turns)))
    observe(a, *(said(9000 * n, "Ana", f"Remark number {n}.") for n in range(1, 9)))
    a.sync()
    own, theirs = (robot.search("summer travel", 5) for robot in (a, b))
    assert texts(own[:2]) == turns[1:3]
    assert texts(theirs) == texts(own)
    assert [hit.score for hit in theirs] == pytest.approx([hit.score for hit in own], abs=0.02)


def test_search_by_meaning_is_not_crowded_out(fleet, monkeypatch):
    a, b = fleet.robot("a"), fleet.robot("b")
    observe(a, *(seen(n, "red kettle", "kitchen") for n in range(60)), noted(99, "red barn"))
    a.sync()
    fleet.graph.query("CALL db.awaitIndexes(120)")
    monkeypatch.setattr(remote_history, "_OVERFETCH", 1)
    [vector] = BagOfWords().embed_texts(["red kettle in the kitchen"])
    recall = b.reading.recall()
    from_index = recall.snapshot.store.search_elsewhere(
        [], vector, remote_history.Scope([Sighting]), 5
    )
    assert len(from_index) == 5
    assert min(from_index.values()) > 0.99
    [(note_id, cosine)] = recall.snapshot.store.search_elsewhere(
        [], vector, remote_history.Scope(OBSERVATION_TYPES[:2]), 5
    ).items()
    assert recall.snapshot.get([note_id])[0].text == "red barn"
    assert cosine == pytest.approx(
        vector.cosine(BagOfWords().embed_texts(["red barn"])[0]), abs=0.01
    )


def test_a_sightings_vector_is_scored_without_the_index_and_erased_with_it(fleet, monkeypatch):
    a, b = fleet.robot("a"), fleet.robot("b")
    observe(a, *MORNING)
    fleet.settle(a, b)
    monkeypatch.setattr(remote_history, "index_name", lambda *_: "absent")
    [vector] = BagOfWords().embed_texts(["blue mug on the counter in the kitchen"])
    found = b.reading.recall().snapshot.store.search_elsewhere(
        [], vector, remote_history.Scope([Sighting]), 5
    )
    assert list(found.values()) == [pytest.approx(1, abs=0.01)]
    b.forget("blue mug")
    assert fleet.graph.query("MATCH (m:Meaning) RETURN m.id") == []


def test_b_recognises_whom_a_met_and_a_split_holds_everywhere(fleet):
    a, b, c = map(fleet.robot, "abc")
    meet(a, "ana", 0)
    meet(c, "ana", 50)  # before it has heard of her
    meet(c, "cleo", 70)
    [first], [second, _] = a.entities("person"), c.reading.local_entities()
    a.rename(first.id, "Ana")
    fleet.settle(a, b, c)
    meet(b, "ana", 100)
    [sighting] = b.store.select(Sighting)
    assert b.store.entity_index.name(sighting.entity_id) == "Ana"
    fleet.settle(a, b, c)
    [link] = a.store.select(Link)
    assert (link.entity_id, link.into_id, link.reason) == (second.id, first.id, "likeness")
    assert [len(robot.entities("person")) for robot in (a, b, c)] == [2, 2, 2]
    assert a.last("Ana").time >= at(100)
    seen_by = "MATCH (:Person {name: 'Ana'})<-[:OF]-(s) RETURN DISTINCT s.origin AS o ORDER BY o"
    assert [row["o"] for row in fleet.graph.query(seen_by)] == ["a", "b", "c"]

    next(robot for robot in (a, b, c) if robot.store.robot != link.origin).split(second.id)
    fleet.settle(a, b, c)
    fleet.assert_converged(a, b, c)
    assert fleet.records()[link.id] == link
    assert [len(robot.entities("person")) for robot in (a, b, c)] == [3, 3, 3]
    assert fleet.graph.query("MATCH (p:Person) RETURN count(p) AS n") == [{"n": 3}]


def test_a_robot_cannot_change_anothers_records_but_follows_its_changes(fleet):
    a, b = fleet.robot("a"), fleet.robot("b")
    observe(a, *MORNING)
    ferry, telescope = believe(a, "Ana", "takes the ferry."), believe(a, "Ben", "packs.")
    fleet.settle(a, b)
    before = fleet.records()
    b.store.put(replace(b.store.get(ferry), text="Forged.", origin="b"))
    b.store.delete(telescope)
    b.sync()
    assert fleet.records() == before
    fleet.assert_converged(a, b)

    a.store.delete(telescope)
    a.store.put(replace(a.store.get(ferry), weight=3.0))
    fleet.settle(a, b)
    assert (b.store.get(telescope), b.store.get(ferry).weight) == (None, 3.0)


def test_an_erased_person_goes_everywhere_and_does_not_come_back(fleet, tmp_path):
    a, b, c = map(fleet.robot, "abc")
    observe(a, *MORNING, said(30, "Ben", "Ana likes the lighthouse."))
    believe(a, "Ana", "takes the ferry.")
    fleet.settle(a, b)
    shutil.copytree(a.store.folder, tmp_path / "backup")
    observe(c, said(40, "Ana", "My locker code is zebra."))  # under an id of its own
    c.sync()
    fleet.links[a].cut()
    fleet.links[c].cut()
    observe(c, said(50, "Ana", "I hid the marzipan."))

    def assert_no_trace(text):
        assert not [w for w in ("Ana", "ferry", "zebra", "marzipan") if w in text]

    b.forget("Ana")
    assert_no_trace(fleet.text())  # although those who heard her are away
    assert "telescope" in fleet.text()

    for robot in (c, a):
        fleet.links[robot].mend()
        robot.sync()
        assert_no_trace(fleet.text())
    fleet.settle(a, b, c)
    fleet.assert_converged(a, b, c)
    assert "likes the lighthouse" in fleet.text()

    restored = fleet.robot("a", folder="backup")
    restored.sync()
    assert_no_trace(fleet.text())
    for robot in (a, b, c, restored):
        assert [entity.name for entity in robot.entities("person")] == ["Ben"]
        files = [path for path in robot.store.folder.rglob("*") if path.is_file()]
        content = b"".join(path.read_bytes() for path in files)
        assert not [w for w in (b"ferry", b"zebra", b"marzipan") if w in content]


def test_a_link_that_arrives_after_the_erasure_takes_its_other_end(fleet):
    a, b = fleet.robot("a"), fleet.robot("b")
    observe(a, *MORNING)
    observe(b, said(40, "Ana", "My locker code is zebra."))
    a.sync()
    b.sync()  # links the two, and is never heard of again
    fleet.links[a].cut()
    a.forget("Ana")
    fleet.links[a].mend()
    a.sync()
    assert "zebra" not in fleet.text()
    assert not a.store.entity_index.named("Ana")


@pytest.mark.parametrize("b_syncs_first", [False, True])
def test_a_person_whom_two_logs_named_apart_goes_from_both(fleet, b_syncs_first):
    a, b = fleet.robot("a"), fleet.robot("b")
    observe(a, *MORNING)
    observe(b, said(40, "Ana", "My locker code is zebra."))
    fleet.links[a].cut()
    a.forget("Ana")
    fleet.links[a].mend()
    for robot in (b, a) if b_syncs_first else (a, b):
        robot.sync()
    assert "zebra" not in fleet.text()
    assert not a.store.entity_index.named("Ana")
    fleet.settle(a, b)
    fleet.assert_converged(a, b)
    assert not [w for w in ("Ana", "zebra") if w in str([*a.export(), *b.export()])]

    observe(b, said(50, "Ana", "I am new here."))  # and neither a late robot nor a restore minds
    fleet.settle(b, a)
    new, c = fleet.robot("a", folder="new"), fleet.robot("c")
    new.restore()
    fleet.settle(new, b, c)
    assert all(robot.store.entity_index.named("Ana") for robot in (new, b, c))


def test_a_face_that_two_robots_met_apart_goes_from_both(fleet):
    a, b = fleet.robot("a"), fleet.robot("b")
    meet(a, "ana", 0)
    meet(b, "ana", 50)
    [ours] = a.reading.local_entities()
    b.sync()
    a.forget(ours.id)
    assert not [record for record in fleet.records().values() if isinstance(record, Sample)]
    fleet.settle(b, a)
    fleet.assert_converged(a, b)
    assert [robot.store.select(Sample, Sighting, Evidence) for robot in (a, b)] == [[], []]


def test_whom_a_split_freed_just_before_a_forget_stays(fleet):
    a, b = fleet.robot("a"), fleet.robot("b")
    observe(a, *MORNING)
    observe(b, said(40, "Cleo", "I keep bees."))
    fleet.settle(a, b)
    cleo = person(b, "Cleo")
    b.merge("Ana", "Cleo")
    fleet.settle(b, a)
    a.split(cleo)
    a.forget("Ana")
    fleet.settle(a, b)
    fleet.assert_converged(a, b)
    assert [entity.name for entity in b.entities("person")] == ["Ben", "Cleo"]
    assert "bees" in fleet.text()


def test_whom_only_another_robot_saw_since_outlasts_a_span_and_an_expiry(fleet):
    a, b = fleet.robot("a", stranger_days=7), fleet.robot("b")
    observe(a, *MORNING)
    meet(a, "cleo", 100)
    fleet.settle(a, b)
    [stranger] = {sighting.entity_id for sighting in a.store.select(Sighting, since=at(100))}
    later = at(5 * 86_400)
    b.store.put(Sighting(id=make_id("sighting", 1), time=later, end=later, entity_id=stranger))
    observe(b, said(9000, "Ana", "I keep bees."))
    b.sync()
    assert a.erasing.expire_strangers(at(8 * 86_400)) == 0
    a.forget_between(at(0), at(2))
    fleet.settle(a, b)
    assert ("bees" in fleet.text(), "ferry" in fleet.text()) == (True, False)
    assert a.erasing.expire_strangers(at(13 * 86_400)) == 1


def test_an_erased_span_goes_from_every_robot(fleet):
    a, b = fleet.robot("a"), fleet.robot("b")
    observe(a, *MORNING)
    fleet.settle(a, b)
    b.forget_between(at(15), at(25))
    assert "boiler" not in fleet.text()
    fleet.settle(a, b)
    fleet.assert_converged(a, b)
    assert "boiler" not in str(list(a.export()))
    assert "telescope" in fleet.text()


@pytest.mark.parametrize("seed", range(2))
def test_three_robots_converge_after_partitions(fleet, monkeypatch, seed):
    chance, robots = random.Random(seed), list(map(fleet.robot, "abc"))
    monkeypatch.setattr(feed, "PAGE_RECORDS", 4)
    monkeypatch.setattr(sync_module, "BATCH_RECORDS", 12)
    names = ["Ana", "Ben", "Cleo", "Dev"]
    for step in range(24):
        robot, name, roll = chance.choice(robots), chance.choice(names), chance.random()
        observe(robot, said(1000 * step, name, f"Remark {step}."))
        with suppress(BadInput, ValueError):  # a split leaves two of one name
            if roll < 0.4:
                believe(robot, name, f"knows {step}.")
            elif roll < 0.5:
                robot.rename(name, f"{name} {step}")
            elif roll < 0.6:
                robot.split(name)
            elif roll < 0.7:
                robot.forget(name)
            elif roll < 0.8:
                own = [f.id for f in robot.store.scan(Fact) if f.origin == robot.store.robot]
                robot.store.delete(*own[:1])
            elif roll < 0.9:
                robot.merge(name, chance.choice(names))
            else:
                robot.forget_between(at(1000 * step - 3500), at(1000 * step - 1500))
        link = fleet.links[chance.choice(robots)]
        link.cut() if chance.random() < 0.4 else link.mend()
        if chance.random() < 0.4:
            with suppress(GraphUnavailable):
                robot.sync()
    for link in fleet.links.values():
        link.mend()
    fleet.settle(*robots)
    fleet.assert_converged(*robots)
    first, *others = (robot.entities("person") for robot in robots)
    assert first
    assert others == [first, first]
    in_graph = fleet.graph.query("MATCH (p:Person) RETURN p.id AS id")
    assert {row["id"] for row in in_graph} == {entity.id for entity in first}


def test_an_emptied_database_is_filled_again_without_what_was_deleted(fleet):
    a, b = fleet.robot("a"), fleet.robot("b")
    observe(a, *MORNING)
    observe(b, noted(30, "The gate squeaks."))
    stale = believe(a, "Ana", "takes the ferry.")
    fleet.settle(a, b)
    a.store.delete(stale)
    a.sync()
    fleet.graph.clear()
    fleet.settle(b, a)
    fleet.assert_converged(a, b)
    assert b.store.get(stale) is None


def test_a_graph_from_before_fleets_is_brought_up_to_date(fleet):
    a, b = fleet.robot("a"), fleet.robot("b")
    observe(a, *MORNING)
    a.sync()
    fleet.graph.query(
        "MATCH (n) REMOVE n.feed, n.mentions, n.fleet, n.epoch, n.published, n.shared"
    )
    a.store.set_meta("graph.epoch", "")
    assert b.where("blue mug").status == "unknown"
    a.sync()
    assert b.where("blue mug").place == "kitchen"


def test_a_robot_outside_the_fleet_neither_gives_nor_takes(fleet):
    a, b = fleet.robot("a", fleet=False), fleet.robot("b")
    observe(a, *MORNING)
    observe(b, said(0, "Cleo", "Good day."))
    fleet.settle(a, b)
    assert [entity.name for entity in b.entities("person")] == ["Cleo"]
    assert texts(b.search("boiler", types="note")) == []
    assert not a.store.entity_index.named("Cleo")


def test_summaries_and_actions_are_read_by_the_others(fleet):
    a, b = fleet.robot("a"), fleet.robot("b")
    days = [seen(86400 * day + 60 * n, "blue mug", "kitchen") for day in range(9) for n in range(9)]
    observe(a, *days)
    a.action("fetch", "blue mug", "failure", "the gripper slipped")
    a.pin("kitchen")
    a.unpin("kitchen")
    a.outcome(a.where("blue mug").answer_id, True)
    a.sync()
    a.consolidate(budget_mb=0.001)
    assert len(a.store.select(Sighting)) < len(days) / 2
    fleet.settle(a, b)
    fleet.assert_converged(a, b)
    assert b.count("blue mug", unit="days").count == a.count("blue mug", unit="days").count >= 9
    assert "gripper slipped" in b.search("gripper", 1)[0].text


def test_restore_rebuilds_a_lost_robot_but_for_its_files(fleet, robomem, monkeypatch):
    a, b = fleet.robot("a", time_zone="Asia/Tokyo"), fleet.robot("b")
    observe(a, *MORNING)
    meet(a, "cleo", 100)
    believe(a, "Ana", "takes the ferry.")
    observe(b, said(0, "Dev", "Good day."))
    fleet.settle(a, b)
    b.forget("Ben")  # and `a` is lost before it hears of that
    for name, value in fleet.graph.environment.items():
        monkeypatch.setenv(name, value)

    assert "it has 'a', 'b'" in robomem("restore", "typo", memory="new", status=2).err
    assert "is the memory of 'b'" in robomem("restore", "a", memory="b", status=2).err
    [summary] = robomem("restore", "a", memory="new").lines
    assert summary["missing_files"] == len(a.store.select(Evidence)) > 0
    assert summary["notice"].startswith("Keyframes")
    assert robomem("restore", memory="new").lines[0]["records"] == 0
    assert robomem("check", memory="new").status == 0

    new = fleet.robot("a", folder="new", time_zone=None)
    fleet.settle(new, b)
    fleet.assert_converged(new, b)
    assert new.settings.time_zone == "Asia/Tokyo"
    assert "telescope" not in str(list(new.export()))
    ids = [record.id for record in new.store.scan(*OBSERVATION_TYPES)]
    assert len(ids) == len(list(a.store.scan(*OBSERVATION_TYPES))) - 1
    assert new.store.vectors.get(ids, BagOfWords.name) == a.store.vectors.get(ids, BagOfWords.name)
    assert new.store.select(Sample) == a.store.select(Sample)
    fleet.links[new].cut()
    assert texts(new.search("rattling", 1)) == [MORNING[3]["text"]]


def test_restore_adds_to_a_backup_what_came_after_it(fleet, tmp_path):
    a, b = fleet.robot("a"), fleet.robot("b")
    observe(a, *MORNING)
    a.sync()
    a.backup(tmp_path / "backup")
    observe(a, said(9000, "Cleo", "The key is under the mat."))
    fleet.settle(a, b)
    observe(b, said(9900, "Cleo", "I moved the key."))
    believe(b, "Cleo", "moved the key.")
    b.sync()
    again = fleet.robot("a", folder="backup")
    assert again.restore().records > 0
    fleet.settle(again, b)
    fleet.assert_converged(again, b)


def test_memories_that_were_left_with_one_name_still_share(fleet, caplog):
    first, second = (fleet.robot("host", folder=folder) for folder in ("first", "second"))
    observe(first, *MORNING)
    observe(second, said(99, "Ana", "Good day.", "hall"))
    fleet.settle(first, second)
    assert "give each its own `robot` setting" in caplog.text
    assert second.where("blue mug").place == "kitchen"
    assert first.where("Ana").place == "hall"
    second.forget("Ana")
    fleet.settle(first, second)
    assert "ferry" not in fleet.text() + str(list(first.export()))


def test_the_routing_scheme_works(fleet):
    uri = fleet.graph.uri.replace("bolt://", "neo4j://")
    a, b = (fleet.robot(name, neo4j_uri=uri) for name in "ab")
    observe(a, *MORNING)
    fleet.settle(a, b)
    answer = b.where("blue mug")
    assert (answer.place, answer.local_only) == ("kitchen", False)


def test_a_live_robot_follows_the_fleet_by_itself(fleet):
    a, b = fleet.robot("a"), fleet.robot("b")
    with b.live.recorder():
        observe(a, *MORNING)
        a.sync()
        wait_until(lambda: b.store.entity_index.named("Ana"))
        a.forget("Ana")
        wait_until(lambda: not b.store.entity_index.named("Ana"))


@pytest.mark.models
def test_ask_on_b_and_a_belief_that_b_overturns(graph, robomem, tmp_path, monkeypatch):
    for name, value in graph.environment.items():
        monkeypatch.setenv(name, value)

    def on(robot, *arguments):
        settings = (f"robot={robot}", "fleet_deadline_s=120", "deadline_s=600")
        return robomem(*arguments, *(f"--set={each}" for each in settings), memory=robot).lines

    def ask(robot, question):
        [answer] = on(robot, "ask", question)
        return answer["answer"], answer["local_only"]

    lines = (said(0, "Ana", "My favourite drink is coffee."), noted(9, "Ben watered the fern."))
    on("a", "ingest", write_log(tmp_path / "a.jsonl", *lines, seen(10, "blue mug", "study")))
    assert on("b", "sync")[0]["received"] > 0
    for question, word in [
        ("Who watered the fern?", "Ben"),
        ("Where is the blue mug?", "study"),
        ("What is Ana's favourite drink?", "coffee"),
    ]:
        answer, local_only = ask("b", question)
        assert word in answer
        assert not local_only

    later = said(9000, "Ana", "My favourite drink is tea now.")
    on("b", "ingest", write_log(tmp_path / "b.jsonl", later))
    on("a", "sync")
    current = "MATCH (f:Fact {current: true})-[:ABOUT]->({name: 'Ana'}) RETURN f.origin AS origin"
    assert graph.query(current) == [{"origin": "b"}]
    monkeypatch.setenv("NEO4J_PASSWORD", "not the password")
    answer, local_only = ask("a", "What is Ana's favourite drink?")
    assert "tea" in answer
    assert local_only
