"""Retractions, from the words to the answer, with the real models."""

import pytest

from robomem.memory.facts.retraction import retract
from tests.support.language import SpeakingWorld
from tests.support.recalling import DAY

pytestmark = pytest.mark.models


def retract_about(world, word):
    (fact,) = (fact for fact in world.learn() if word in fact.text and fact.stands)
    retract(world.store, fact.id)


def test_neither_a_retracted_fact_nor_the_one_before_it_is_an_answer(store):
    world = SpeakingWorld(store)
    world.say(0, "Mira", "My favourite colour is green.")
    world.say(DAY, "Mira", "Green is dull. I like yellow best now.")
    retract_about(world, "yellow")
    for seconds in (None, 2 * DAY):
        assert world.ask("What is Mira's favourite colour?", seconds).status == "unknown"


def test_the_rest_of_the_sentence_still_answers(store):
    world = SpeakingWorld(store)
    world.see(0, "Olek")
    world.note(60, "Olek, the electrician, replaced the fuse box.")
    retract_about(world, "electrician")
    assert "Olek" in world.ask("Who replaced the fuse box?").answer
    assert world.ask("What is Olek's job?").status == "unknown"


def test_a_fact_in_other_words_than_the_talk_is_cut_and_its_relative_stays(store):
    world = SpeakingWorld(store)
    world.say(0, "Ada", "I hate figs. The bus is not here yet.")
    world.say(DAY, "Kim", "My cousin Emil painted the fence.")
    retract_about(world, "figs")
    retract_about(world, "cousin")
    assert world.ask("What does Ada hate?").status == "unknown"
    assert "Emil" in world.ask("Who painted the fence?").answer
