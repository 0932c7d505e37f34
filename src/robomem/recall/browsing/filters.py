"""Compares what a user types with stored text, ignoring case, accents and punctuation."""

import unicodedata
from collections.abc import Callable

from robomem.language.name_keys import name_key

#: Latin letters that Unicode does not split into a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
)


def folded(text: str) -> str:
    """Return text as a filter compares it: "Núñez" becomes "nunez"."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.casefold()).translate(_PLAIN_LETTERS)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return name_key(text)


def filter_by(words: str) -> Callable[[str], bool]:
    """Return a test for whether a text has each of the words, whole or as a part of a word."""
    wanted = folded(words).split()

    def fits(text: str) -> bool:
        text = folded(text)
        return all(word in text for word in wanted)

    return fits
