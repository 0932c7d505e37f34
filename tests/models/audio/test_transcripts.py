import pytest

from robomem.models.audio.transcripts import (
    Transcript,
    ends_in_hallucination,
    is_fuller,
    is_respelling,
    near_misses,
)
from robomem.records.speech_models import TimedWord

SENTENCE = "We are here because the marketing team has asked for a new design."


def transcript(text, log_probability=-0.2, no_speech=0.02, overran=False):
    return Transcript(list(range(len(text.split()) + 1)), text, log_probability, no_speech, overran)


@pytest.mark.parametrize(
    ("text", "log_probability", "no_speech", "is_speech"),
    [
        ("Thank you.", -0.2, 0.02, True),
        ("Thank you.", -0.2, 0.7, False),
        ("Hello", -1.3, 0.05, True),
        ("Yeah.", -1.3, 0.3, False),
        (SENTENCE, -0.7, 0.5, True),
        (SENTENCE, -1.6, 0.5, False),
        ("AHHHHH!", -0.3, 0.05, False),
        ("Ahhhh, there it is.", -0.3, 0.05, True),
        ("10000", -0.3, 0.05, True),
        ("...", -0.1, 0.0, False),
        ("", -0.1, 0.0, False),
    ],
)
def test_what_counts_as_speech(text, log_probability, no_speech, is_speech):
    assert transcript(text, log_probability, no_speech).is_speech == is_speech


def test_loops_are_told_from_honest_repeats():
    assert transcript(SENTENCE * 5).loops
    assert transcript(SENTENCE, overran=True).loops
    assert not transcript("No, no, no, no. Stop, stop!").loops


def test_words_that_take_no_time_are_invented():
    said = [TimedWord(" word", index * 0.2, index * 0.2 + 0.2, 0.9) for index in range(5)]
    assert not ends_in_hallucination(said)
    assert ends_in_hallucination(said + [TimedWord(" word", 1.0, 1.0, 0.9)] * 3)


@pytest.mark.parametrize(
    ("text", "likely"),
    [("I am Anna.", ["Ana"]), ("I am ANA.", []), ("Ask Yusef.", ["Yusuf Demir"]), ("Tea.", [])],
)
def test_only_hints_that_were_nearly_heard_are_used(text, likely):
    assert near_misses(text, ["Ana", "Yusuf Demir", ""]) == likely


def test_an_echo_of_the_hints_is_no_respelling():
    assert is_respelling("My name is Anna.", "my name is Ana")
    assert not is_respelling("My name is Anna.", "Ana.")


@pytest.mark.parametrize(
    ("other", "log_probability", "expected"),
    [
        ("Yeah. It, it is in the shed.", -0.4, True),
        ("Yeah. It, it is in the shed.", -1.5, False),
        ("It is in the", -0.1, False),
        ("So, um, I, I think we, we should.", -0.1, False),
    ],
)
def test_a_verbatim_transcript_may_only_add_words(other, log_probability, expected):
    plain = transcript("It is in the shed.")
    assert is_fuller(plain, transcript(other, log_probability)) is expected
