"""Which conversation is summed up, with a scripted reader."""

import pytest

from tests.support.recalling import DAY, HOUR
from tests.support.scripted_policy import ScriptedModels


def first_topic(prompt):
    if "They talked about" not in prompt:
        return "unanswerable"
    return next(word for word in ("budget", "holiday") if word in prompt)


@pytest.fixture
def talks(world):
    for start, speaker, topic in ((0, "Ana", "budget"), (3 * HOUR, "Bo", "holiday")):
        for turn in range(3):
            world.say(start + 10 * turn, speaker, f"About the {topic}, point {turn}.")
    return world


@pytest.mark.parametrize(
    ("question", "slots", "value"),
    [
        ("What did we talk about?", {}, "holiday"),
        ("What was Ana talking about?", {"thing": "Ana"}, "budget"),
        ("What did we talk about yesterday?", {"time": "yesterday"}, "budget; holiday"),
        ("What was the safety meeting about?", {"thing": "the safety meeting"}, None),
        ("What did Zed talk about yesterday?", {"thing": "Zed", "time": "yesterday"}, None),
        ("What did we talk about today?", {"time": "today"}, None),
    ],
)
def test_the_question_picks_the_conversation(talks, question, slots, value):
    assert ScriptedModels("topic", first_topic, **slots).ask(talks, question, DAY).value == value


def test_a_summary_in_words_that_nobody_used_is_no_answer(talks):
    answer = ScriptedModels("topic", "the weather").ask(talks, "What did we talk about?", DAY)
    assert answer.status == "unknown"
