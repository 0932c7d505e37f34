"""From plain speech to facts, with the real models."""

from datetime import date

import pytest

from tests.support.language import SpeakingWorld
from tests.support.recalling import DAY

pytestmark = pytest.mark.models


@pytest.fixture
def world(store):
    return SpeakingWorld(store)


def test_what_is_learnt_and_what_is_not(world):
    turns = [
        ("Ana", "My name is Ana and I drink green tea every morning."),
        ("Ana", "Lovely weather today. Do you like opera? If I had a dog I'd call it Rex."),
        ("Bo", "I'm a plumber."),
        ("Bo", "The blue mug is mine."),
        ("Ana", "My sister Carla is visiting next Friday. She loves lilies."),
        ("Ana", "Robot, always lock the door at night."),
        ("Ana", "Bring me a glass of water."),
        (None, "Never lock the door."),
        ("Bo", "The scissors belong in the blue tin."),
    ]
    for hour, (speaker, text) in enumerate(turns):
        world.say(hour * 3600, speaker, text)
    world.note(DAY, "Bo bakes banana bread.")
    facts = world.learn()
    assert [(f.kind, world.store.entity_index.render(f.text), f.hearsay) for f in facts] == [
        ("habit", "Ana drinks green tea every morning.", False),
        ("role", "Bo is a plumber.", False),
        ("ownership", "The blue mug is Bo's.", False),
        ("relation", "Carla is Ana's sister.", False),
        ("plan", "Carla is visiting on Friday 6 March 2026.", True),
        ("preference", "Carla loves lilies.", True),
        ("instruction", 'Ana instructed: "Always lock the door at night."', False),
        ("belongs", "scissors belong in the blue tin.", False),
    ]
    assert [fact.day for fact in facts if fact.day] == [date(2026, 3, 6)]


def test_me_too_cites_both_turns(world):
    said = [world.say(0, "Ana", "I love jazz."), world.say(5, "Bo", "Me too.")]
    fact = world.learn()[-1]
    assert (fact.subject_id, fact.observation_ids) == (world.id_of("Bo"), tuple(said[::-1]))


@pytest.mark.parametrize(
    ("earlier", "later", "outcome"),
    [
        ("I like tea.", "I really love tea.", "repeats"),
        ("I like tea.", "I like coffee.", "both"),
        ("I'm allergic to nuts.", "I'm allergic to cats.", "both"),
        ("My favourite colour is red.", "My favourite food is pizza.", "both"),
        ("I love jazz.", "I hate jazz.", "replaces"),
        ("My favourite colour is red.", "I like purple best now.", "replaces"),
        ("I drink tea every morning.", "I drink coffee every morning now.", "replaces"),
        ("I live in Porto.", "I live in Leeds.", "replaces"),
        ("I live in Porto.", "I've moved to Leeds.", "replaces"),
        ("I'm a nurse.", "I'm not a nurse any more.", "replaces"),
        ("I'm a nurse.", "I want to be a pilot.", "both"),
        ("I'm allergic to eggs.", "I'm no longer allergic to eggs.", "replaces"),
        ("Robot, always shut the gate.", "Robot, you no longer need to shut the gate.", "replaces"),
        ("The wifi password is apple.", "The wifi password is banana.", "replaces"),
        ("Don't vacuum after eight.", "Don't vacuum after nine.", "replaces"),
    ],
)
def test_how_a_later_statement_bears_on_an_earlier(world, earlier, later, outcome):
    world.say(0, "Ana", earlier)
    world.say(DAY, "Ana", later)
    expected = {
        "repeats": [(2, True)],
        "both": [(1, True)] * 2,
        "replaces": [(1, False), (1, True)],
    }
    assert [(fact.weight, not fact.superseded_by) for fact in world.learn()] == expected[outcome]
