"""Questions of space, with the real planner and reader."""

import pytest

from robomem.store.store import Store
from tests.support.language import SpeakingWorld
from tests.support.recalling import HOUR, point
from tests.support.rooms import furnish, sight

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    world = SpeakingWorld(Store(tmp_path_factory.mktemp("study")))
    furnish(world)
    sight(world, "cup", (5.1, -0.1, 0.45), (0.1, 0.1), "printer", seconds=5)
    world.say(60, "Ana", "The spare fuse is behind the boiler.")
    yield world
    world.store.close()


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("What is left of the desk?", "chair"),
        ("What's to the right of the laptop?", "bowl, apple"),
        ("Seen from the printer, is the bowl to the left of the laptop?", "yes"),
        ("Is the bowl left of the laptop?", "no"),
        ("Is anything under the desk?", "yes"),
        ("What is underneath the desk?", "backpack"),
        ("Is the printer behind the desk?", "yes"),
        ("Is the chair next to the printer?", "no"),
        ("What is in the bowl?", "apple"),
        ("Is the stapler on the printer?", "yes"),
        ("How many cups are on the desk?", "1"),
        ("What is within 40 cm of (3, 2.5)?", "chair"),
        ("What is on your left?", "chair"),
        ("How far is the printer from the chair?", "3.6 m"),
        ("How far away is the printer?", "5.0 m"),
        ("How big is the laptop?", "0.34 m wide and 0.20 m high"),
        ("Where is somewhere to sit?", "chair"),
        ("I need something to drink from.", "cup"),
    ],
)
def test_answers(study, question, value):
    answer = study.ask(question, HOUR)
    assert answer.value == value and answer.evidence, answer


def test_a_place_in_the_question_tells_which_thing_is_meant(study):
    assert study.ask("Where is the cup on the desk?", HOUR).position == point(3, 0.4, 0.82)
    assert study.ask("Where is the cup on the printer?", HOUR).position == point(5.1, -0.1, 0.45)


def test_talk_answers_where_nothing_was_seen(study):
    assert "fuse" in study.ask("What is behind the boiler?", HOUR).answer


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("Where is the cup with the penguins?", "penguins"),
        ("Where is the laptop under the chair?", "under the chair"),
        ("What is within two paces of the desk?", "distance"),
        ("What was behind the desk yesterday?", "present"),
        ("What is on my left?", "facing"),
    ],
)
def test_a_part_that_cannot_be_used_gives_a_notice(study, question, words):
    answer = study.ask(question, HOUR, asker="Ana")
    assert answer.status == "unknown" and words in answer.notice, answer
