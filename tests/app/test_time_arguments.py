from datetime import timedelta, timezone

import pytest

from robomem.app.question_batch import read_questions
from robomem.app.time_arguments import window
from robomem.recall.snapshot import Snapshot
from robomem.records.errors import BadInput
from tests.support.memories import at


@pytest.mark.parametrize(
    ("words", "since", "until"),
    [
        ("February", "2026-02-01 00:00", "2026-02-28 23:59"),
        ("2025", "2025-01-01 00:00", "2025-12-31 23:59"),
        ("25/02/2026", "2026-02-25 00:00", "2026-02-25 23:59"),
        ("2026-02-25", "2026-02-25 00:00", "2026-02-25 23:59"),
        ("2026-02-25 at 3:00", "2026-02-25 03:00", "2026-02-25 03:00"),
        ("25 February 2026 9am", "2026-02-25 09:00", "2026-02-25 09:00"),
        ("two hours ago", "2026-03-02 06:00", "2026-03-02 06:00"),
    ],
)
def test_a_window_takes_words_and_time_stamps(store, words, since, until):
    ends = window(words, words, Snapshot(store, timezone(timedelta()), at()))
    assert [f"{end:%Y-%m-%d %H:%M}" for end in ends] == [since, until]


@pytest.mark.parametrize("words", ["not yesterday", "the end of last week", "01/02/2026"])
def test_a_part_of_the_words_is_not_taken_for_the_whole(store, words):
    with pytest.raises(BadInput):
        window(words, None, Snapshot(store, timezone.utc, at()))


def test_a_batch_question_loses_its_invisible_characters(tmp_path):
    path = tmp_path / "batch.jsonl"
    path.write_text(r'{"question": "\u001b[32mWho\u00a0came?\u0000", "asker": "Bo\u200b"}')
    [question] = read_questions(path, timezone.utc)
    assert (question.text, question.asker) == ("Who came?", "Bo")
