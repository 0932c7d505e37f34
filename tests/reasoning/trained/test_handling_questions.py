"""Questions about who handled an object, from percepts through the real language models."""

import pytest

from robomem.memory.episodes.captions import describe
from robomem.records.episodes import Episode
from robomem.records.observations import Absence, Sighting
from tests.support.handling import TAKEN_BY_ANA, carried_to_the_desk, name_people
from tests.support.language import SpeakingWorld
from tests.support.percepts import record

pytestmark = pytest.mark.models


def world_after(store, views, *names):
    world = SpeakingWorld(store)
    record(store, *views)
    world.indexer.index(*store.select(Sighting, Absence))
    for episode in store.select(Episode):
        describe(store, world.indexer, episode.id)
    name_people(store, *names)
    return world


def test_who_took_it(store):
    world = world_after(store, TAKEN_BY_ANA, "Bo", "Ana")
    for question in ("Who took the mug?", "Who picked up the red cup?"):
        answer = world.ask(question, 600)
        assert answer.value == "Ana" and "took" in answer.evidence[0].text
    assert world.ask("Did Ana take the mug?", 600).value == "yes"
    assert world.ask("Who took the umbrella?", 600).status == "unknown"


def test_where_it_was_put(store):
    world = world_after(store, carried_to_the_desk("ana"), "Ana")
    for question in ("Where did I put the mug?", "Where did I put it?"):
        answer = world.ask(question, 600, asker="Ana")
        assert "desk" in answer.answer and answer.position
    assert world.ask("Where did I put it?", 600, asker="Bo").status == "unknown"
    assert world.ask("Who moved the mug?", 600).value == "Ana"
