import random
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from robomem.language.time_parser import find_time, parse_period, read_time

ZONE = ZoneInfo("Europe/Lisbon")
WEDNESDAY = datetime(2026, 6, 10, 15, 0, tzinfo=ZONE)


def local(text):
    """Read "06-09", "06-09 17:00" or the same with a year in front."""
    return datetime.fromisoformat(text if text[4] == "-" else f"2026-{text}").replace(tzinfo=ZONE)


def assert_period(period, since, until):
    assert period.since == local(since) if since else not period.has_start
    assert timedelta() <= local(until) - period.until <= timedelta(microseconds=1)


@pytest.mark.parametrize(
    ("words", "since", "until"),
    [
        ("yesterday", "06-09", "06-10"),
        ("Yesterday morning", "06-09 05:00", "06-09 12:00"),
        ("last night", "06-09 17:00", "06-10 05:00"),
        ("last night at 2", "06-10 02:00", "06-10 02:00"),
        ("in the evening", "06-09 17:00", "06-10"),
        ("earlier today", "06-10", "06-11"),
        ("the day before yesterday", "06-08", "06-09"),
        ("on Wednesday", "06-10", "06-11"),
        ("last Wednesday", "06-03", "06-04"),
        ("on Friday", "06-05", "06-06"),
        ("on Monday last week", "06-01", "06-02"),
        ("two days ago", "06-08", "06-09"),
        ("three weeks ago", "05-18", "05-25"),
        ("forty-five minutes ago", "06-10 14:15", "06-10 14:15"),
        ("half an hour ago", "06-10 14:30", "06-10 14:30"),
        ("last week", "06-01", "06-08"),
        ("the week before last", "05-25", "06-01"),
        ("over the weekend", "06-06", "06-08"),
        ("last month", "05-01", "06-01"),
        ("on the 4th of March", "03-04", "03-05"),
        ("on the twenty-first of May", "05-21", "05-22"),
        ("on the afternoon of March 4", "03-04 12:00", "03-04 18:00"),
        ("on the 31st", "05-31", "06-01"),
        ("on 25 December", "2025-12-25", "2025-12-26"),
        ("on 29 February", "2024-02-29", "2024-03-01"),
        ("on 3 March last year", "2025-03-03", "2025-03-04"),
        ("on May 3, 2023", "2023-05-03", "2023-05-04"),
        ("on 2024-02-29", "2024-02-29", "2024-03-01"),
        ("in May 2023", "2023-05-01", "2023-06-01"),
        ("in June", "06-01", "07-01"),
        ("last June", "2025-06-01", "2025-07-01"),
        ("during October", "2025-10-01", "2025-11-01"),
        ("in 2023", "2023-01-01", "2024-01-01"),
        ("at Easter", "04-05", "04-06"),
        ("on New Year\u2019s Eve", "2025-12-31", "01-01"),
        ("yesterday at 3 p.m", "06-09 15:00", "06-09 15:00"),
        ("at half past nine", "06-10 09:30", "06-10 09:30"),
        ("at 8 on Monday evening", "06-08 20:00", "06-08 20:00"),
        ("at 22:10", "06-09 22:10", "06-09 22:10"),
        ("in the past 90 minutes", "06-10 13:30", "06-10 15:00"),
        ("over the last two weeks", "05-27 15:00", "06-10 15:00"),
        ("since Sunday", "06-07", "06-10 15:00"),
        ("since April", "04-01", "06-10 15:00"),
        ("since 9am", "06-10 09:00", "06-10 15:00"),
        ("since yesterday at noon", "06-09 12:00", "06-10 15:00"),
        ("after Sunday", "06-08", "06-10 15:00"),
        ("before 2025", None, "2025-01-01"),
        ("before 3 May", None, "05-03"),
        ("until last Friday", None, "06-06"),
        ("yesterday after 4", "06-09 16:00", "06-10"),
        ("before noon on Monday", "06-08", "06-08 12:00"),
        ("between 9 and 1", "06-10 09:00", "06-10 13:00"),
        ("between 7 and 9 pm yesterday", "06-09 19:00", "06-09 21:00"),
        ("on Monday from 10pm to 2am", "06-08 22:00", "06-09 02:00"),
        ("between Monday and Friday", "06-01", "06-06"),
        ("between 3 and 5 May", "05-03", "05-06"),
        ("from November to February 2024", "2023-11-01", "2024-03-01"),
        ("from March 2024 to May", "2024-03-01", "2024-06-01"),
        ("between 2021 and 2023", "2021-01-01", "2024-01-01"),
        ("Saturday until Monday", "06-06", "06-09"),
        ("from Monday until now", "06-08", "06-10 15:00"),
        ("the week before 20 May", "05-13", "05-20"),
        ("two days after Easter", "04-07", "04-08"),
    ],
)
def test_past_periods(words, since, until):
    period, unread = read_time(f"Who rang {words}?", WEDNESDAY)
    assert (unread, period.rest) == (None, "Who rang ?")
    assert_period(period, since, until)


@pytest.mark.parametrize(
    ("words", "since", "until"),
    [
        ("next Friday", "06-12", "06-13"),
        ("next Wednesday", "06-17", "06-18"),
        ("on Friday next week", "06-19", "06-20"),
        ("in two weeks", "06-24", "06-25"),
        ("the day after tomorrow", "06-12", "06-13"),
        ("this weekend", "06-13", "06-15"),
        ("on 2 January", "2027-01-02", "2027-01-03"),
        ("in April", "2027-04-01", "2027-05-01"),
        ("from Friday to Monday", "06-12", "06-16"),
        ("tomorrow at 9", "06-11 09:00", "06-11 09:00"),
    ],
)
def test_future_periods(words, since, until):
    assert_period(read_time(f"I fly {words}.", WEDNESDAY, past=False).period, since, until)


@pytest.mark.parametrize(
    "words",
    [
        *("on 31 June", "at 25:00", "at 13 pm", "on 01/02/2026", "last summer", "at dusk"),
        *("after dinner", "a few days ago", "a while back", "the other day", "in early May"),
        *("at the end of May", "in the first week of May", "on Monday or Tuesday", "in the 90s"),
        *("yesterday before breakfast", "on Ana's birthday", "last week at 3", "ages ago"),
        *("more than two days ago", "an hour and a half ago", "the night before Monday"),
    ],
)
def test_it_says_what_it_could_not_read(words):
    unread = read_time(f"Who rang {words}?", WEDNESDAY).unread
    assert unread and unread in words


@pytest.mark.parametrize(
    "text",
    [
        *("May I march?", "2 markers", "room 2023", "on Fridays", "the 2nd drawer", "I may go"),
        *("Was it in the breakfast room?", "Who lived at 3 Mill Lane?", "How long ago was it?"),
        *("Was it on the night stand?", "Who was in April's room?", "When did I last see it?"),
        *("What did Ana have for lunch?", "How many days ago did it jam?", "after 3 tries"),
    ],
)
def test_words_that_name_no_time(text):
    assert read_time(text, WEDNESDAY) == (None, None)


def test_a_statement_gives_its_date_alone():
    assert find_time("It has leaked since Monday.", WEDNESDAY, past=True).phrase == "Monday"
    plan = find_time("I fly on Friday at 3 pm.", WEDNESDAY, past=False)
    assert (plan.phrase, str(plan.day)) == ("on Friday", "2026-06-12")


def test_hours_ago_are_elapsed_time_when_the_clocks_change():
    now = datetime(2026, 3, 29, 3, 0, tzinfo=ZONE)
    then = read_time("three hours ago", now).period.since
    assert now.astimezone(timezone.utc) - then.astimezone(timezone.utc) == timedelta(hours=3)


def test_an_argument_must_be_a_time_and_nothing_else():
    assert_period(parse_period("February", WEDNESDAY), "02-01", "03-01")
    assert_period(parse_period("2025-11", WEDNESDAY), "2025-11-01", "2025-12-01")
    for words in ("not yesterday", "late May", "Monday 25:00", "kitchen", "3"):
        assert parse_period(words, WEDNESDAY) is None


def test_any_jumble_of_time_words_gives_an_ordered_period_or_none():
    words = """since before after between from to and at on in the last next 0 3 12 31 999 2026 pm
        31st noon midnight May Monday yesterday night week years ago of half Easter - ,""".split()  # noqa: SIM905
    chance = random.Random(7)
    for _ in range(3000):
        text = " ".join(chance.choices(words, k=chance.randint(1, 7)))
        period, _ = read_time(text, WEDNESDAY, past=chance.random() < 0.5)
        assert period is None or period.since <= period.until, text
