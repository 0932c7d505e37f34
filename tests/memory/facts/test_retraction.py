import pytest
from msgspec.structs import replace

from robomem.memory.facts.retraction import reinstate, retract
from robomem.records.errors import BadInput
from robomem.records.facts import Fact
from tests.support.memories import at
from tests.support.recalling import DAY, World
from tests.support.scripted_facts import LIKES, learner_for

FAR_AHEAD = 100 * 365 * DAY


@pytest.fixture
def world(store):
    return World(store)


def held(world, name, seconds=None):
    return [belief.weight for belief in world.recall(seconds).profile(name).facts]


def test_a_retraction_outweighs_every_statement_and_can_be_undone(world, store):
    said = [world.say(day * DAY, "Ana", LIKES) for day in range(3)]
    learner_for(world).learn(said)
    (fact,) = store.select(Fact)
    retract(store, fact.id)
    learner_for(world).learn(said)
    assert held(world, "Ana") == [] and held(world, "Ana", 5 * DAY) == [3]
    assert world.recall().search("likes tea", types="fact") == []
    reinstate(store, fact.id)
    assert store.get(fact.id) == fact


def test_only_a_later_statement_brings_it_back(world, store):
    learner = learner_for(world)
    (fact,) = learner.learn([world.say(FAR_AHEAD, "Ana", LIKES)])
    retract(store, fact.id)
    learner.learn([world.say(0, "Ana", LIKES)])  # an older recording, ingested late
    assert held(world, "Ana") == []
    learner.learn([world.say(FAR_AHEAD + DAY, "Ana", LIKES)])
    assert held(world, "Ana", FAR_AHEAD + DAY) == [1]


def test_another_robots_fact_is_left_to_it(store):
    fact = Fact(id="f1", time=at(), text="It rains.", kind="attribute")
    store.put(replace(fact, origin="rover"))
    with pytest.raises(BadInput, match="rover"):
        retract(store, "f1")
