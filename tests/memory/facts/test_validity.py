from datetime import date, datetime, timezone

import pytest

from robomem.memory.facts import notation
from robomem.memory.facts.validity import validity_of

MONDAY = datetime(2026, 3, 2, 9, tzinfo=timezone.utc)


def validity(fact):
    return validity_of(notation.parse(fact), MONDAY)


@pytest.mark.parametrize(
    ("fact", "words", "day"),
    [
        ("Bo | plans_to | fly | tomorrow", "on Tuesday 3 March 2026", 3),
        ("the exam | scheduled | on 13 March at ten", "on Friday 13 March 2026 at ten", 13),
        ("the exam | scheduled | on Friday", "on Friday 6 March 2026", 6),
    ],
)
def test_a_plan_gets_its_date_and_ends_with_that_day(fact, words, day):
    found = validity(fact)
    assert (found.words, found.day) == (words, date(2026, 3, day))
    assert 0 <= (found.expires.date() - found.day).days <= 1


def test_since_and_until_bound_a_state():
    assert validity("Bo | lives_in | Leeds | since 2019").since.year == 2019
    assert validity("Bo | lives_in | Leeds | since 2019").expires is None
    assert validity("the van | state | on loan | until Friday").expires > MONDAY


@pytest.mark.parametrize("when", ["every Friday", "when the rain stops"])
def test_words_that_name_no_one_time_are_kept_and_end_nothing(when):
    found = validity(f"the fair | scheduled | {when}")
    assert (found.words, found.day, found.expires) == (when, None, None)
