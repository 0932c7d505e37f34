"""Lengths and coordinates in words."""

import pytest

from robomem.language.lengths import read_length_m, read_point


@pytest.mark.parametrize(
    ("text", "length_m"),
    [
        ("1.5m", 1.5),
        ("50 CM", 0.5),
        ("a metre", 1),
        ("half a meter", 0.5),
        ("two and a half metres", 2.5),
        ("twenty-five centimetres", 0.25),
        ("ten feet", 3.048),
    ],
)
def test_a_length_is_read(text, length_m):
    assert read_length_m(text) == pytest.approx(length_m)


@pytest.mark.parametrize("text", ["", "3", "arm's reach", "-2 m", "5 minutes", "1 m or 2 m"])
def test_anything_else_is_no_length(text):
    assert read_length_m(text) is None


def test_a_point_has_two_or_three_coordinates():
    assert read_point(" (1.5, -2) ") == (1.5, -2)
    assert read_point("0,.5,3") == (0, 0.5, 3)
    assert [read_point(text) for text in ("7", "1,2,3,4", "bay 1,2", "nan,0")] == [None] * 4
