"""Questions about actions, routines and folded records, with the real models."""

import pytest

from robomem import Memory, Settings
from robomem.app.models import Models
from robomem.records.observations import Note
from tests.support.language import SpeakingWorld, model
from tests.support.memories import at
from tests.support.upkeep import NO_ROOM_MB, on_day

pytestmark = pytest.mark.models

TRIED = [
    ("fetch", "blue mug", "failure", "the gripper slipped"),
    ("navigate_to", "garage", "failure", "the door is closed"),
    ("lift", "pallet 7", "failure", "fragile"),
    ("lift", "pallet 7", "failure", "it is fragile"),
    ("fetch", "keys", "failure", "too high to reach"),
    ("greet", "Ana", "failure", "the speaker was mute"),
    ("deliver", "blue mug", "success", None),
]
NOW = at(on_day(30))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with (
        pytest.MonkeyPatch.context() as patch,
        Memory.open(tmp_path_factory.mktemp("home"), Settings(time_zone="UTC")) as memory,
    ):
        patch.setattr(Models, "get", lambda _, role: model(role))
        world = SpeakingWorld(memory.store)
        for day in range(29):
            world.see(on_day(day, 7), "Ana", "kitchen")
            if day % 7 == 0:
                world.see(on_day(day), "blue mug", "garage")
                world.note(on_day(day + day % 2, 10), "The printer jammed again.")
                world.note(on_day(day, 11), "Belt 2 squeaks.")
        world.note(on_day(3, 12), "Ana broke a window.")
        world.say(on_day(1, 7), "Ana", "I work as a plumber.")
        world.say(on_day(9, 7), "Ana", "I work as a lawyer now.")
        world.see(on_day(20, 3), None, "cellar", label="person")
        memory.learn()
        for minute, tried in enumerate(TRIED):
            memory.action(*tried, at=at(on_day(29) + 60 * minute))
        memory.consolidate(NO_ROOM_MB)
        assert len(memory.store.select(Note)) <= 5  # Of 11. Those that facts cite go last.
        yield memory


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Why did the last fetch fail?", "too high to reach"),
        ("Why couldn't you get the blue mug?", "gripper slipped"),
        ("Tell me why the previous fetch didn't go well.", "too high"),
        ("What stopped you from reaching the garage?", "door is closed"),
        ("Did the delivery work?", "Yes"),
        ("Did you fetch the keys?", "No"),
        ("How many fetches failed?", "2 times"),
        ("Why did the last docking fail?", None),
        ("Why did the fetch of the kettle fail?", None),
        ("Is pallet 7 fragile?", "Yes"),
        ("Where is Ana in the mornings?", "kitchen"),
        ("How many times did the printer jam?", "5 times"),
        ("Who broke a window?", "Ana"),
        ("Didn't you fetch the keys?", "No"),
        ("Why did you fail to lift pallet 7?", "fragile"),
        ("Why did greeting Ana fail?", "mute"),
        ("How often does belt 2 squeak?", "about weekly"),
        ("Did anything unusual happen?", "stranger was in the cellar"),
    ],
)
def test_a_consolidated_memory_answers(home, question, expected):
    answer = home.ask(question, at=NOW, deadline_s=600)
    assert answer.status == ("answered" if expected else "unknown")
    assert (expected or "").lower() in answer.answer.lower()
    assert len(home.store.get_many(hit.id for hit in answer.evidence)) == len(answer.evidence)


@pytest.mark.parametrize(
    "question",
    [
        "What was Ana's last job?",
        "Why can't Ana work on Saturdays?",
        "Did Ana fail to fetch the keys?",
        "Why did pallet 7 stop?",
        "What does Ana have in the morning?",
        "Who is Ana with in the mornings?",
        "How often does belt 3 squeak?",
    ],
)
def test_actions_and_routines_do_not_answer_other_questions(home, question):
    answer = home.ask(question, at=NOW, deadline_s=600).answer
    assert not any(words in answer for words in ("I failed", "most mornings", "weekly"))


def test_an_answer_that_failed_is_not_given_again_nor_is_the_one_before_it(home):
    answer = home.ask("What is Ana's job?", at=NOW, deadline_s=600)
    assert "lawyer" in answer.value
    home.outcome(answer.answer_id, False, at=at(on_day(31)))
    assert home.ask("What is Ana's job?", at=at(on_day(32)), deadline_s=600).status == "unknown"
    assert home.ask("What is Ana's job?", at=NOW, deadline_s=600).answer == answer.answer
