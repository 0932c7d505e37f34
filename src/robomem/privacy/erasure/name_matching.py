"""Finds where a text names a person, and replaces the name."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from robomem.privacy.erasure.name_forms import (
    TITLES,
    Key,
    NameForm,
    Role,
    TextToken,
    forms_of,
    is_unspaced,
    key_of,
    words_in,
)
from robomem.privacy.erasure.word_sense import CALENDAR_WORDS, WordSense, is_dictionary_word
from robomem.records.entities import Name
from robomem.records.erasures import FORGOTTEN_PLACEHOLDER, is_person

_POSSESSIVE = re.compile(r"\w['\u2019]s\b|s['\u2019] ")
_INSIDE_A_NAME = re.compile(r"[\s_\-'\u2019・·]*|\.\s?")
_NEGATION = re.compile(r"['\u2019]t\b", re.IGNORECASE)
#: A word of up to this many letters may be an ordinary word even if the dictionary lacks it, as it
#: lacks "he", "so" and "the".
_SHORT_WORD = 3
#: A case ending or an attached preposition adds at most this many letters to a name's stem.
_MAX_AFFIX_LETTERS = 3
_MIN_STEM_LETTERS = 3
_SUREST_FIRST: tuple[Role, ...] = ("full", "first", "last", "fragment")
#: Too many ordinary words start with a shorter name.
_MIN_INFLECTED_LETTERS = 4


class NameMention(NamedTuple):
    start: int
    end: int
    #: Why the mention may not be of the person, or None if it certainly is.
    doubt: str | None = None


def is_possessive(name: str) -> bool:
    return _POSSESSIVE.search(name) is not None


def scrubbed(text: str, mentions: Iterable[NameMention]) -> str:
    for start, end, _ in sorted(mentions, key=lambda mention: -mention.start):
        text = text[:start] + FORGOTTEN_PLACEHOLDER + text[end:]
    return text


def _is_inflection(word: str, name: str) -> bool:
    """Return whether the word is the name with a case ending or a prefix, as in Russian or Arabic.

    The name's last letter may change. A short name must be whole, or too many words would match.
    """
    stem = name[:-1] if len(name) > _MIN_STEM_LETTERS + 1 else name
    return (
        len(stem) >= _MIN_STEM_LETTERS
        and len(word) - len(stem) <= _MAX_AFFIX_LETTERS
        and (word.startswith(stem) or word.endswith(name))
    )


class MentionFinder:
    """Finds mentions of a person.

    `forms` are those of their names, and `others` are all other names in the memory.
    """

    def __init__(self, forms: Iterable[NameForm], others: Iterable[Name], sense: WordSense):
        self._sense = sense
        self._roles: dict[Key, Role] = {}
        for form in sorted(forms, key=lambda form: _SUREST_FIRST.index(form.role)):
            self._roles.setdefault(*form)
        self._own_words = {word for key in self._roles for word in key}
        #: Other entities' names, and parts of other people's names, that share a word with this
        #: person's name.
        self._others: dict[Key, Name] = {}
        for name in others if self._roles else ():
            if is_person(name.entity_id):
                keys = {form.key for form in forms_of(name.name) if form.role != "fragment"}
            elif name.source == "guessed" or is_possessive(name.name):
                continue  # "Ana's mug" does name Ana
            else:
                keys = {key_of(name.name)}
            self._others.update((k, name) for k in keys if not self._own_words.isdisjoint(k))
        self._lengths = sorted({len(key) for key in (*self._roles, *self._others)}, reverse=True)

    def spellings_in(self, text: str) -> list[str]:
        """Return the words in the text that are spelt like the name, whatever they mean."""
        return [text[w[first].start : w[end - 1].end] for w, first, end, _ in self._matches(text)]

    def may_be_inflected_in(self, text: str) -> bool:
        """Return whether a word is the name with an ending, as in the German "Pierres"."""
        stems = tuple(word for word in self._own_words if len(word) >= _MIN_INFLECTED_LETTERS)
        return any(word.startswith(stems) for word in key_of(text))

    def find(self, text: str) -> list[NameMention]:
        """Return the mentions, leaving out other people's longer names and ordinary words spelt
        alike.
        """
        mentions = (self._judged(text, *match) for match in self._matches(text))
        return [mention for mention in mentions if mention is not None]

    def _matches(self, text: str) -> Iterator[tuple[list[TextToken], int, int, Key]]:
        """Yields the text's words, the range of each match in them, and its key."""
        lower = text.lower()
        if not self._roles or (text.isascii() and not any(w in lower for w in self._own_words)):
            return
        words, first = words_in(text), 0
        while first < len(words):
            key = self._longest_key(text, words, first)
            other = self._others.get(key)
            if key in self._roles or (other and self._is_named_after_them(key, other)):
                yield words, first, first + len(key), key
            first += len(key) or 1

    def _longest_key(self, text: str, words: list[TextToken], first: int) -> Key:
        for length in self._lengths:
            run = words[first : first + length]
            key = tuple(word.key for word in run)
            gaps = (text[a.end : b.start] for a, b in pairwise(run))
            if (key in self._roles or key in self._others) and all(
                map(_INSIDE_A_NAME.fullmatch, gaps)
            ):
                return key
        word = words[first]
        # A possessive may lack its apostrophe, as in "Lenas room".
        bare = (word.key.removesuffix("s"),)
        is_name = bare in self._roles and text[word.start].isupper()
        if is_name and not is_dictionary_word(word.key):
            return bare
        if text[word.start : word.end].isascii():
            return ()
        return next((k for k in self._roles if len(k) == 1 and _is_inflection(word.key, k[0])), ())

    def _is_named_after_them(self, key: Key, other: Name) -> bool:
        runs = (key[i : i + length] for length in self._lengths for i in range(len(key)))
        return not is_person(other.entity_id) and any(run in self._roles for run in runs)

    def _judged(
        self, text: str, words: list[TextToken], first: int, end: int, key: Key
    ) -> NameMention | None:
        span = words[first].start, words[end - 1].end
        written, role = text[span[0] : span[1]], self._roles.get(key)
        if role is None:
            return NameMention(*span, f"it is part of the name {self._others[key].name!r}")
        if _NEGATION.match(text, span[1]):  # "don't" does not name Don
            return None
        sense = "name"
        if len(key) == 1 and key[0].isascii():
            is_short = len(key[0]) <= _SHORT_WORD and (role != "full" or written.islower())
            is_ambiguous = is_short or is_dictionary_word(key[0])
            sense = self._sense.of(text, *span, is_ambiguous=is_ambiguous)
        elif role == "last" and written.islower() and is_dictionary_word(key[-1]):
            sense = "unsure"  # Such as "the builder" for "Bob the Builder".
        if sense == "other":
            return None
        if other := self._others.get(key):
            return NameMention(*span, f"{written!r} may also mean {other.name} ({other.entity_id})")
        if sense == "unsure" or role == "fragment" or (len(written) == 1 and is_unspaced(written)):
            return NameMention(*span, f"{written!r} may not be a person's name here")
        if words[first].key != key[0]:
            return NameMention(*span, f"{written!r} may be a form of their name, or another word")
        if self._is_in_another_name(text, words, first, end, key):
            return NameMention(*span, f"{written!r} may be part of someone else's name")
        return NameMention(*span)

    def _is_in_another_name(
        self, text: str, words: list[TextToken], first: int, end: int, key: Key
    ) -> bool:
        """Return whether the match is part of another person's name, as "Silva" is in "Pedro
        Silva".
        """
        role = self._roles[key]
        if role == "full" and len(key) > 1:
            return False
        if end < len(words) and text[words[end - 1].end : words[end].start] in (" ", "-"):
            after = words[end]
            if self._is_another_name(text, after) and after.key not in CALENDAR_WORDS:
                return True
        if not first:
            return False
        before = words[first - 1]
        gap = text[before.end : words[first].start]
        if before.key in TITLES:
            return self._is_another_title(before.key, key)
        return (
            (gap == "-" or (gap == " " and role == "last"))
            and self._is_another_name(text, before)
            # In "Tell Silva", the first word has a capital only because it starts the text.
            and not (first == 1 and is_dictionary_word(before.key))
        )

    def _is_another_title(self, title: str, key: Key) -> bool:
        """Return whether the title suggests a relative: "Mr Silva" for Mrs Silva or Lena Silva."""
        if any(own[0] in TITLES and own[1:] == key for own in self._roles):
            return True
        first_names = [own for own, role in self._roles.items() if role == "first" and own != key]
        return bool(first_names) and not any(
            self._sense.title_suits(title, " ".join(name)) for name in first_names
        )

    def _is_another_name(self, text: str, word: TextToken) -> bool:
        written = text[word.start : word.end]
        return written[0].isupper() and not written.isupper() and word.key not in self._own_words
