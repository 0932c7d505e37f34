"""The parts of a sentence that are denied, only intended, or over and done with."""

from collections.abc import Sequence
from typing import Literal

from robomem.memory.facts import lexicon
from robomem.memory.facts.word import Word

Scope = Literal["denied", "intended", "former"]

#: Followed by "to", these leave it open whether the deed is done, and these say that it is not.
_INTENDING = lexicon.word_set(
    "want wish hope plan intend mean aim promise offer agree need try attempt ask"
)
_OMITTING = lexicon.word_set("forget fail refuse decline neglect")
_DENYING = lexicon.word_set("nobody almost nearly")


def scopes(words: Sequence[Word]) -> list[Scope | None]:
    """For each word, what it falls under. A scope runs to the end of its clause."""
    found: list[Scope | None] = []
    scope: Scope | None = None
    for index, word in enumerate(words):
        if word.tag == "PUNCT" or (word.tag == "CONJ" and word.lower != "or"):
            scope = None
        found.append(scope)
        scope = scope or _opened_by(word, words[index + 1 : index + 3])
    return found


def _opened_by(word: Word, after: Sequence[Word]) -> Scope | None:
    if word.tag == "NEG" or word.lower in _DENYING:
        return "denied"
    if word.tag == "AUX" and word.lower in ("will", "shall"):
        return "intended"
    if len(after) < 2 or after[0].lower != "to":
        return None
    if after[1].lower != "be" and "VB" not in lexicon.verb_forms(after[1].lower):
        return None
    verb = lexicon.readings(word.lower).get("VERB")
    if word.lower == "used":
        return "former"
    if verb in _OMITTING:
        return "denied"
    return "intended" if verb in _INTENDING or word.lower in ("going", "about") else None
