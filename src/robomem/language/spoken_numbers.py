"""Turns a number that a speech recogniser spelt out into digits."""

import re

from robomem.language.calendar_words import CARDINAL, number

_DIGIT = "(?:zero|oh|nought|one|two|three|four|five|six|seven|eight|nine)"
_REPEATS = {"double": 2, "triple": 3}
_CODE_PART = re.compile(rf"(?:(double|triple) )?({_DIGIT})")
_CODE = re.compile(rf"(?:{_CODE_PART.pattern} ?){{2,}}")


def in_digits(words: str) -> str | None:
    """Read a whole text such as "twenty-one" or "four oh double seven". None for any other."""
    text = " ".join(re.findall(r"\w+", words.lower()))
    if _CODE.fullmatch(text):
        parts = _CODE_PART.findall(text)
        return "".join(_digit(word) * _REPEATS.get(repeat, 1) for repeat, word in parts)
    if re.fullmatch(CARDINAL, text) and not text.isdigit():
        return str(number(text))
    return None


def _digit(word: str) -> str:
    return "0" if word in ("zero", "oh", "nought") else str(number(word))
