"""From plain speech to facts, with the real models."""

from datetime import date

import pytest

from tests.support.language import SpeakingWorld
from tests.support.recalling import DAY, HOUR

pytestmark = pytest.mark.models


@pytest.fixture
def world(store):
    return SpeakingWorld(store)


def learnt(world, *turns, gap_s=HOUR):
    for index, (speaker, text) in enumerate(turns):
        world.say(index * gap_s, speaker, text)
    return [(world.store.entity_index.render(fact.text), fact.stands) for fact in world.learn()]


def test_what_is_learnt_and_what_is_not(world):
    world.note(DAY, "Bo bakes banana bread.")
    found = learnt(
        world,
        ("Ana", "My name is Ana and I drink green tea every morning."),
        ("Ana", "Lovely weather today. Do you like opera? If I had a dog I'd call it Rex."),
        ("Bo", "I'm a plumber."),
        ("Bo", "The blue mug is mine."),
        ("Ana", "My sister Carla is visiting next Friday."),
        ("Ana", "Robot, always lock the door at night."),
        ("Ana", "Bring me a glass of water."),
        (None, "Never lock the door."),
        ("Bo", "The scissors belong in the blue tin."),
    )
    assert [text for text, _ in found] == [
        "Ana drinks green tea every morning.",
        "Bo is a plumber.",
        "Bo owns the blue mug.",
        "Carla is Ana's sister.",
        "Carla plans to visit on Friday 6 March 2026.",
        'Ana instructed: "Lock the door at night."',
        "scissors belong in the blue tin.",
    ]
    assert [(f.day, f.hearsay) for f in world.learn() if f.day] == [(date(2026, 3, 6), True)]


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
        ("My favourite colour is orange.", "My daughter's favourite colour is purple.", "both"),
        ("I work at the library.", "I also work at the bakery.", "both"),
        ("I love jazz.", "I hate jazz.", "replaces"),
        ("My favourite colour is red.", "My favourite colour is purple now.", "replaces"),
        ("I drink tea every morning.", "I drink coffee every morning now.", "replaces"),
        ("I live in Porto.", "I live in Leeds.", "replaces"),
        ("I live in Porto.", "I've moved to Leeds.", "replaces"),
        ("My surname is Varela.", "My surname is Varga.", "replaces"),
        ("I'm a nurse.", "I'm not a nurse any more.", "replaces"),
        ("I'm a nurse.", "I want to be a pilot.", "both"),
        ("I'm allergic to eggs.", "I'm no longer allergic to eggs.", "replaces"),
        ("Robot, always shut the gate.", "Robot, you no longer need to shut the gate.", "replaces"),
        ("The wifi password is apple.", "The wifi password is banana.", "replaces"),
        (
            "Always water the fern on Mondays.",
            "Don't forget to water the fern on Mondays.",
            "repeats",
        ),
    ],
)
def test_how_a_later_statement_bears_on_an_earlier(world, earlier, later, outcome):
    found = learnt(world, ("Ana", earlier), ("Ana", later), gap_s=DAY)
    expected = {"repeats": [True], "both": [True, True], "replaces": [False, True]}
    assert [stands for _, stands in found] == expected[outcome], found
