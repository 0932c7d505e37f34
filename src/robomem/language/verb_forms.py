"""Turns an order, such as "feed the cat", into "fed the cat" or "feeding the cat", and back."""

from typing import Literal

from robomem.language.stems import lemmas

_TAGS = {"past": "VBD", "ing": "VBG"}


def is_order(phrase: str) -> bool:
    """Return whether the phrase starts with the base form of a verb."""
    first = phrase.lower().partition(" ")[0]
    return bool(first) and lemmas(first).get("VERB") == first


def as_order(phrase: str) -> str:
    first, space, rest = phrase.partition(" ")
    return lemmas(first.lower()).get("VERB", first) + space + rest


def inflected(order: str, form: Literal["past", "ing"]) -> str | None:
    """Return None if the phrase does not start with a verb, as "laundry run" does not."""
    if not is_order(order):
        return None
    from lemminflect import getAllInflections  # Loading it is slow.

    verb, space, rest = order.partition(" ")
    forms = getAllInflections(verb.lower(), "VERB").get(_TAGS[form])
    return forms[0] + space + rest if forms else None
