from datetime import datetime, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from robomem.records.errors import BadInput
from robomem.sources.times import parse_time, possible_times

PARIS = ZoneInfo("Europe/Paris")


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-02T08:05:00+00:00",
        "2026-03-02t08:05z",
        "2026-03-02 08:05:00,000 UTC",
        "2026-03-02T03:05:00-0500",
        "2026-03-02 09:05",
        " 2026/3/2 9:05 AM ",
        "2026.03.02 09:05",
        "20260302T080500Z",
        "20260302090500",
        "2026-03-02T08:05:00.000000001Z",
        "2026-03-02T17:05:00+09:00[Asia/Tokyo]",
        "2026-03-02 03:05 America/New_York",
        "Mon, 02 Mar 2026 08:05:00 GMT",
        "Mon Mar 02 2026 10:05:00 GMT+0200",
        "Mon Mar  2 03:05:00 EST 2026",
        "March 2nd, 2026 at 9:05am",
        "2 March 2026 09:05 CET",
        1772438700,
        1772438700.0,
        "1772438700000",
        1772438700000000,
        1772438700000000000,
        1.7724387e18,
    ],
)
def test_spellings_of_one_moment(written):
    time = parse_time(written, PARIS)
    assert (time, time.tzinfo) == (datetime(2026, 3, 2, 8, 5, tzinfo=timezone.utc), timezone.utc)


@pytest.mark.parametrize("written", ["25/03/2026", "03/25/2026", "25.03.2026", "20260325"])
def test_dates_that_can_be_read_only_one_way(written):
    assert parse_time(written, PARIS) == datetime(2026, 3, 25, tzinfo=PARIS)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("01/02/2026 08:00", "2026-01-02 or 2026-02-01"),
        ("Mon 08:00 3.2.2026", "2026-03-02 or 2026-02-03"),
        ("2026-03", "lacks its year"),
        ("26-03-02", "ambiguous"),
        ("08:05", "lacks its year"),
        ("March 2026", "lacks its year"),
        ("2026-03-02 08:05 IST", "give its offset"),
        ("2026-03-02 08:05 Mars/Olympus", "not a time"),
        ("2026-02-30T08:00", "not a time"),
        ("yesterday", "not a time"),
        ("", "not a time"),
        (12.5, "too small"),
        ("0001-01-02", "between the years"),
    ],
)
def test_refusals(written, cause):
    with pytest.raises(BadInput, match=cause):
        parse_time(written, PARIS)


@given(st.datetimes(datetime(1974, 1, 1), datetime(2199, 1, 1), timezones=st.just(timezone.utc)))
def test_iso_and_epoch_round_trip(time):
    assert parse_time(time.isoformat(), PARIS) == time
    assert parse_time(f"{time.timestamp():.6f}", PARIS) == time


@given(
    st.datetimes(datetime(1974, 1, 1), datetime(2199, 1, 1)),
    st.sampled_from(["seconds", "milliseconds", "microseconds"]),
    st.sampled_from(["", "Z", "+00:00", "-00:00", "+05:45", "-11:30"]),
)
@example(datetime(2026, 10, 25, 2, 30), "seconds", "")
@example(datetime(2026, 3, 29, 2, 30), "seconds", "")
def test_plain_iso_means_what_it_does_with_a_space_for_its_t(time, digits, offset):
    plain, spaced = (time.isoformat(between, digits) + offset for between in "T ")
    assert possible_times(plain, PARIS) == possible_times(spaced, PARIS)
