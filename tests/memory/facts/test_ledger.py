"""Merges leave every fact as it was, and a statement costs the same however many came before."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from robomem.consolidation.pins import pin
from robomem.memory import corrections, job_kinds
from robomem.memory.facts import ledger
from robomem.memory.facts.retraction import reinstate, retract
from robomem.records import codec
from robomem.records.entities import Link
from robomem.records.facts import Fact
from robomem.records.summaries import Pin
from robomem.store.store import Store
from tests.support.memories import at
from tests.support.recalling import DAY, HOUR, World
from tests.support.scripted_facts import DISLIKES, LIKES, learner_for

PEOPLE = ("Ana", "Bo", "Cy")
SAYINGS = (
    LIKES,
    DISLIKES,
    "I | likes | jazz",
    "Bo | likes | tea",
    "I | lives_in | Porto",
    "I | lives_in | Leeds",
)


@pytest.fixture
def world(store):
    return World(store)


def settle(world):
    jobs = world.store.jobs.due(job_kinds.RECONSIDER, -1)
    for job in jobs:
        learner_for(world).reconsider(job.record_id)
    world.store.jobs.finish(jobs)


def merge(world, keep, other):
    """Merge two people, and return the id of the one that was absorbed."""
    other_id = world.id_of(other)
    corrections.merge(world.store, world.id_of(keep), other_id)
    settle(world)
    return other_id


def split(world, entity_id):
    corrections.split(world.store, entity_id)
    settle(world)


def tell(world, hour, speaker, text):
    return learner_for(world).learn([world.say(hour * HOUR, speaker, text)])


def held(world, name, seconds=None):
    return [(fact.text, fact.weight) for fact in world.recall(seconds).profile(name).facts]


def records(store):
    return {record.id: record for record in store.scan() if not isinstance(record, Link)}


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.integers(0, 12), st.sampled_from(PEOPLE), st.sampled_from(SAYINGS)),
        min_size=4,
        max_size=10,
    ),
    st.permutations(PEOPLE),
    st.randoms(),
)
def test_a_merge_and_its_split_leave_every_record_as_it_was(statements, people, random):
    with tempfile.TemporaryDirectory() as folder:
        world = World(store := Store(Path(folder), robot="robot"))
        for name in PEOPLE:
            world.see(0, name)
        for minute, (hour, speaker, text) in enumerate(statements):
            tell(world, hour + minute / 60, speaker, text)
        for fact in store.select(Fact):
            if random.random() < 0.25:
                retract(store, fact.id)
            if random.random() < 0.25:
                pin(store, fact.id, at())
        before = records(store)
        profiles = [world.recall(DAY).profile(name) for name in people]
        taken = [merge(world, people[0], other) for other in people[1 : random.randint(2, 3)]]
        assert {f.id: f.sources for f in store.select(Fact)} == {
            i: record.sources for i, record in before.items() if isinstance(record, Fact)
        }
        for entity_id in random.sample(taken, len(taken)):
            split(world, entity_id)
        assert records(store) == before
        assert [world.recall(DAY).profile(name) for name in people] == profiles
        store.close()


def test_merged_people_show_a_shared_fact_once_with_both_statements(world):
    (first,) = tell(world, 0, "Ana", LIKES)
    tell(world, 1, "Bo", LIKES)
    bo = merge(world, "Ana", "Bo")
    assert held(world, "Ana") == [("Ana likes tea.", 2.0)]
    assert held(world, "Ana", HOUR / 2) == [("Ana likes tea.", 1.0)]
    retract(world.store, first.id)
    assert [fact.is_retracted for fact in world.store.select(Fact)] == [True, True]
    reinstate(world.store, first.id)
    split(world, bo)
    assert held(world, "Ana") + held(world, "Bo") == [("Ana likes tea.", 1), ("Bo likes tea.", 1)]


def test_a_split_gives_a_fact_its_own_successor_back(world):
    (porto,) = tell(world, 0, "Ana", "I | lives_in | Porto")
    (leeds,) = tell(world, 1, "Bo", "I | lives_in | Leeds")
    (oslo,) = tell(world, 2, "Ana", "I | lives_in | Oslo")
    bo = merge(world, "Ana", "Bo")
    assert [f.superseded_by for f in world.store.select(Fact)] == [leeds.id, oslo.id, None]
    split(world, bo)
    assert [f.superseded_by for f in world.store.select(Fact)] == [oslo.id, None, None]
    assert world.store.get(porto.id).valid_until == oslo.time


def test_what_is_told_during_a_merge_goes_with_its_subject(world):
    tell(world, 0, "Ana", LIKES)
    world.see(0, "Bo")
    bo = merge(world, "Ana", "Bo")
    tell(world, 1, "Bo", DISLIKES)
    tell(world, 2, "Cy", "Bo | likes | jazz")
    assert held(world, "Ana") == [("Ana does not like tea.", 1.0), ("Ana likes jazz.", 0.5)]
    split(world, bo)
    assert held(world, "Ana") == [("Ana likes tea.", 1.0)]
    assert held(world, "Bo") == [("Bo does not like tea.", 1.0), ("Bo likes jazz.", 0.5)]


def test_a_pin_follows_a_fact_that_an_older_statement_renames(world, store):
    (fact,) = tell(world, 5, "Ana", LIKES)
    pin(store, fact.id, at())
    (older,) = tell(world, 0, "Ana", LIKES)
    assert [made.target_id for made in store.select(Pin)] == [older.id] != [fact.id]


def place(spot):
    return f"the keys | located | in the {spot}"


@settings(max_examples=8)
@given(st.lists(st.sampled_from(["drawer", "bowl", "car"]), min_size=3, max_size=7), st.randoms())
def test_told_places_may_arrive_in_any_order(spots, random):
    def learnt(shuffle):
        with tempfile.TemporaryDirectory() as folder:
            world = World(Store(Path(folder), robot="robot"))
            world.see(0, "keys")
            said = [world.say(n * HOUR, "Ana", place(spot)) for n, spot in enumerate(spots)]
            shuffle(said)
            learner_for(world).learn(said)
            facts = world.store.select(Fact)
            world.store.close()
        return facts

    assert learnt(random.shuffle) == learnt(lambda said: None)


@pytest.mark.parametrize(
    "sayings",
    [[place("drawer")], [place("drawer"), place("bowl")], [LIKES], [LIKES, DISLIKES]],
    ids=["one place", "two places", "one liking", "a changing liking"],
)
def test_a_statement_costs_the_same_however_many_came_before(world, monkeypatch, sayings):
    monkeypatch.setattr(ledger, "MAX_SOURCES", 4)
    work = {"bytes read": 0, "judgements": 0}
    decode, relation = codec.decode, ledger.relation

    def counted_decode(body):
        record = decode(body)
        work["bytes read"] += len(body) * isinstance(record, Fact)
        return record

    def counted_relation(*arguments):
        work["judgements"] += 1
        return relation(*arguments)

    monkeypatch.setattr(codec, "decode", counted_decode)
    monkeypatch.setattr(ledger, "relation", counted_relation)
    costs = []
    for start in (0, 40, 80):
        work.update(dict.fromkeys(work, 0))
        for hour in range(start, start + 40):
            tell(world, hour, "Ana", sayings[hour % len(sayings)])
        costs.append(dict(work))
    assert all(0 < costs[2][each] <= 1.1 * costs[1][each] for each in work)
    name = "keys" if "keys" in sayings[0] else "Ana"
    assert [weight for _, weight in held(world, name)] == [120 if len(sayings) == 1 else 1]
    assert sum(fact.stands for fact in world.store.select(Fact)) == 1


def test_a_fact_in_several_records_is_retracted_whole(world, store, monkeypatch):
    monkeypatch.setattr(ledger, "MAX_SOURCES", 2)
    first, *others = [new for hour in range(5) for new in tell(world, hour, "Ana", LIKES)]
    assert others == [] and held(world, "Ana", 2.5 * HOUR) == [("Ana likes tea.", 3.0)]
    retract(store, first.id)
    assert held(world, "Ana") == [] and not any(fact.stands for fact in store.select(Fact))
    reinstate(store, first.id)
    assert held(world, "Ana") == [("Ana likes tea.", 5.0)]


def test_a_split_separates_the_statements_that_a_merge_combined_in_format_1(world, store):
    (anas,), (bos,) = tell(world, 0, "Ana", LIKES), tell(world, 1, "Bo", LIKES)
    before = store.select(Fact)
    bo = merge(world, "Ana", "Bo")
    store.delete(bos.id)
    store.put(anas.with_sources((*anas.sources, *bos.sources)))
    split(world, bo)
    assert store.select(Fact) == before


def test_a_fact_of_format_1_that_a_new_one_cannot_replace_is_warned_of_once(world, caplog):
    (typed,) = tell(world, 0, "Ana", "I | lives_in | Porto")
    learner = learner_for(world)
    learner.learn([world.say(HOUR, "Ana", "I | comes_from | Faro")])
    assert not caplog.records
    world.store.put(replace(typed, predicate=None, value=None))
    learner.learn(world.say(n * DAY, "Ana", f"I | lives_in | flat {n}") for n in (1, 2))
    (warning,) = caplog.messages
    assert typed.id in warning and "learn --again" in warning
