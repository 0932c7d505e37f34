"""Questions that only descriptions of the view can answer, along a robot's drive."""

from itertools import pairwise, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robomem.reasoning.trained.own_tasks.stays import smoothed
from tests.support.language import SpeakingWorld
from tests.support.memories import at
from tests.support.recalling import point

#: One every 10 seconds and 5 metres: east through a hospital, and then north.
VIEWS = [
    "A wet car park with rows of parked cars. There is a green postbox by the kerb.",
    "An asphalt road with a zebra crossing. There are no dogs in sight.",
    "A concrete ramp leads up to a large building. The sky is grey.",
    "A bright lobby with a reception desk and a polished floor.",
    "A long corridor. There is a green wall on the right and a vending machine on the left.",
    "A nurse pushes a trolley down a tiled hallway.",
    "A long corridor with ceiling lights and doors on both sides.",
    "A large room with tables and chairs. There is a vending machine by the wall.",
    "A gravel path between two hedges, under a grey sky.",
    "A gravel path beside a pond, with ducks on the bank.",
    "A gravel path under trees. A stone fountain stands on the lawn.",
    "A few people walk across a lawn, carrying bags.",
]


@pytest.fixture
def drive(store):
    world = SpeakingWorld(store)
    for n, text in enumerate(VIEWS):
        world.note(10 * n, text, position=point(5 * min(n, 9), 5 * max(n - 9, 0)))
    return lambda question: world.ask(question, 115)


@pytest.mark.models
def test_a_described_thing_has_the_position_of_its_description(drive):
    assert drive("Where is the nearest vending machine?").position == point(35, 0)
    partly = drive("Where did you see the fountain with the bronze swans?")
    assert partly.position == point(45, 5)
    assert "cannot confirm" in partly.answer and partly.confidence < 0.5
    assert drive("Where did you see a green vending machine?").position == point(20, 0)
    assert drive("Did you see any dogs?").value != "yes"


@pytest.mark.models
def test_a_run_of_descriptions_is_a_stay(drive):
    assert drive("When did you enter the building?").time == at(30)
    assert drive("When did you leave the building?").time == at(70)
    assert drive("How long were you in the building?").duration_s == 40
    assert drive("Which way did you turn after leaving the building?").value == "left"


@given(st.lists(st.floats(-1, 1), max_size=7), st.floats(0, 3))
def test_smoothing_finds_the_best_states(odds, cost):
    def score(states):
        changes = sum(one != other for one, other in pairwise(states))
        return sum(each for each, state in zip(odds, states, strict=True) if state) - cost * changes

    best = max(map(score, product((False, True), repeat=len(odds))))
    assert score(smoothed(odds, cost)) == pytest.approx(best, abs=1e-9)
