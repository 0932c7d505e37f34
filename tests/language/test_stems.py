import pytest

from robomem.language.stems import content_stems, topic_stems


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The café\u2019s printers haven't jammed", "cafe printer not jam"),
        ("It is in the box by the door.", "box door"),
        ("The lift is down", "lift down"),
        ("Zoë has 2 kombuchas", "zoe 2 kombucha"),
        ("Is it?", ""),
        ("", ""),
    ],
)
def test_only_words_that_carry_meaning_are_kept(text, expected):
    assert content_stems(text) == set(expected.split())


@pytest.mark.parametrize(
    "forms", ["jam Jams JAMMED jamming", "child children", "paintings painted", "drinks drank"]
)
def test_the_forms_of_a_word_share_a_stem(forms):
    assert len(content_stems(forms)) == 1


def test_topic_stems_drop_adverbs_but_keep_states():
    assert topic_stems("not off again, too far down") == {"off", "far", "down"}
