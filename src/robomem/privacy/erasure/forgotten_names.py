"""Recognises a forgotten person's name when it turns up again.

A tombstone holds no name, only hashes that a given name can be tested against: the ids of the
erased `Name` records, and an alias id for each form of those names.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable
from datetime import datetime
from functools import lru_cache
from typing import get_args

from robomem.memory.merge_links import fleet_link_id, may_link
from robomem.memory.naming import name_id, parts_of_speech
from robomem.privacy.erasure.name_forms import Key, NameForm, Role, forms_of, key_of
from robomem.privacy.erasure.name_matching import MentionFinder
from robomem.privacy.erasure.word_sense import WordSense
from robomem.records.entities import Name, NameSource
from robomem.records.erasures import Erasure, is_person
from robomem.records.ids import make_id
from robomem.store.entity_index import MAX_NAME_WORDS, name_key
from robomem.store.store import Store

_SOURCES: tuple[NameSource, ...] = get_args(NameSource)
#: The most words in a name form. It is high because, in a script without spaces, each character
#: counts as a word.
_MAX_FORM_WORDS = 24


def alias_ids(forms: Iterable[NameForm]) -> set[str]:
    """Return the hashed ids that a tombstone lists so that these name forms can be recognised."""
    return {i for key, role in forms for i in (_alias_id(role, key), _alias_id("start", key[:1]))}


@lru_cache(maxsize=50_000)
def _alias_id(role: str, key: Key) -> str:
    return make_id("alias", role, key)


class ForgottenForms:
    """The name forms that the store's tombstones list."""

    def __init__(self, store: Store):
        self._erased_at = store.tombstones.aliases()

    def found_in(self, text: str) -> dict[NameForm, datetime]:
        """Return the forgotten name forms in the text, each with the time it was last forgotten."""
        words, found = key_of(text) if self._erased_at else (), {}
        for first, word in enumerate(words):
            if _alias_id("start", (word,)) not in self._erased_at:
                continue
            for end in range(first + 1, min(len(words), first + _MAX_FORM_WORDS) + 1):
                for role in get_args(Role):
                    if time := self._erased_at.get(_alias_id(role, words[first:end])):
                        found[NameForm(words[first:end], role)] = time
        return found


class ErasedNames:
    """Tests a name against the ids of erased `Name` records."""

    def __init__(self, erased: Collection[str]):
        self._name_ids = {i for i in erased if i.startswith("name_")}
        self._people = list(filter(is_person, erased)) if self._name_ids else []

    def bearers(self, name: str, sources: Iterable[NameSource] = _SOURCES) -> list[str]:
        """Return the erased people who had that name."""
        key = name_key(name)
        return [
            person
            for source in sources
            for person in self._people
            if name_id(person, key, source) in self._name_ids
        ]


def names_the_forgotten(store: Store, text: str) -> bool:
    """Return whether the text holds an erased person's name that nobody has now."""
    return _holds_erased_name(store, text) or _holds_erased_form(store, text)


def _holds_erased_form(store: Store, text: str) -> bool:
    if not (forms := ForgottenForms(store).found_in(text)):
        return False
    names = [name for name in store.select(Name) if is_person(name.entity_id)]
    in_use = {form.key for name in names for form in forms_of(name.name)}
    finder = MentionFinder((form for form in forms if form.key not in in_use), names, WordSense())
    return any(not (doubt and text[start:end].islower()) for start, end, doubt in finder.find(text))


def _holds_erased_name(store: Store, text: str) -> bool:
    if not (erased := store.tombstones.erased_name_and_person_ids()):
        return False
    names = ErasedNames(erased)
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", text))
    phrases = {
        " ".join(words[first : first + length])
        for first in range(len(words))
        for length in range(1, MAX_NAME_WORDS + 1)
    }
    return any(
        names.bearers(phrase)
        and not store.entity_index.named(phrase)
        and not (phrase.islower() and parts_of_speech(phrase))  # "It will rain" does not name Will
        for phrase in phrases
    )


def namesakes(store: Store, erasure: Erasure, names: Iterable[Name]) -> tuple[list[str], list[str]]:
    """Find people who have a forgotten person's name, but were never linked to them.

    Return those who are the same person, because a name in a log is an identity, and those who only
    may be.
    """
    erased, entity_index = set(erasure.erased), store.entity_index
    erased_names, same, alike = ErasedNames(erased), set[str](), set[str]()
    for name in names:
        if not is_person(name.entity_id) or name.time > erasure.time:
            continue  # Anyone met after the erasure is a new person.
        if not (bearers := erased_names.bearers(name.name)) or not entity_index.get(name.entity_id):
            continue
        members = entity_index.members(name.entity_id)
        # Skip people who were merged with the erased person, or split from them.
        is_settled = not erased.isdisjoint(members) or any(
            any(fleet_link_id(bearer, member) in erased for member in members)
            or (entity_index.get(bearer) and not may_link(store, bearer, name.entity_id))
            for bearer in bearers
        )
        if not is_settled:
            is_logged = name.source == "log" and erased_names.bearers(name.name, ["log"])
            (same if is_logged else alike).add(members[0])
    return sorted(same), sorted(alike - same)
