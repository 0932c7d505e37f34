import pytest

from robomem.language.spoken_numbers import in_digits


@pytest.mark.parametrize(
    ("words", "digits"),
    [
        ("Twenty-two", "22"),
        ("three", "3"),
        ("four four one nine", "4419"),
        ("oh, triple eight", "0888"),
        ("four hundred quid", None),
        ("the one on the left", None),
        ("12", None),
        ("", None),
    ],
)
def test_only_a_whole_number_or_code_is_read(words, digits):
    assert in_digits(words) == digits
