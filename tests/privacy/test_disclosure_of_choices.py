"""Refusals of questions with choices, judged by a stand-in that needs no weights."""

from datetime import timezone

import pytest

from robomem.privacy.disclosure import REFUSAL, Disclosure
from robomem.records.answers import Answer, Hit
from robomem.records.episodes import Evidence
from tests.support.memories import at


class KeywordJudge:
    def is_sensitive(self, text):
        return "password" in text

    def similarity(self, one, other):
        return float(any(word in one and word in other for word in ("password", "tea")))


def visitor(store, question, choices):
    return Disclosure("Kit", question, store, store, KeywordJudge(), timezone.utc, choices)


def picked(value, evidence):
    hit = Hit(id="note_1", type="note", time=at(), text=evidence)
    return Answer(status="answered", answer=value, value=value, evidence=(hit,))


@pytest.mark.parametrize(
    ("question", "choices"),
    [
        ("What is the password?", ["pelican", "heron"]),
        ("What is the password?", ["pelican", "green tea"]),
        ("Which is true?", ["The password is pelican", "The password is heron"]),
    ],
)
def test_a_guess_at_a_secret_is_refused(store, question, choices):
    disclosure = visitor(store, question, choices)
    answer = disclosure.reviewed(picked(choices[0], "Jon likes tea."))
    assert (answer.answer, answer.value, answer.evidence) == (REFUSAL, None, ())
    assert disclosure([Evidence(id="keyframe_1", time=at(), kind="keyframe")]) == []


def test_an_ordinary_pick_is_told(store):
    answer = picked("tea", "Jon likes tea.")
    assert visitor(store, "What does Jon like?", ["tea", "milk"]).reviewed(answer) == answer
