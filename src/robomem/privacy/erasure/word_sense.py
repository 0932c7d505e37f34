"""Decides whether a word is used as a person's name, as "May" is in "May has a cold"."""

import calendar
import logging
from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np

from robomem.memory.naming import parts_of_speech
from robomem.records.errors import ModelUnavailable
from robomem.records.text_models import MaskedLanguageModel

log = logging.getLogger(__name__)

LoadModel = Callable[[], MaskedLanguageModel | None]
Sense = Literal["name", "other", "unsure"]

#: The model is asked how well these typical names would fit in the word's place.
_FIRST_NAMES = ("John", "Mary", "David", "Sarah", "Anna", "Peter", "Emma", "Michael")
_SURNAMES = ("Smith", "Johnson", "Jones", "Williams")
#: Thresholds on the log ratio of a typical name's probability to that of the word itself.
_NAME_ABOVE, _OTHER_BELOW = -1.7, -4.0
_CONTEXT_CHARACTERS = 200
#: The pronoun that each gendered title implies, and then the other one.
_PRONOUNS = {
    **dict.fromkeys(("mr", "sir"), ("he", "she")),
    **dict.fromkeys(("mrs", "ms", "miss"), ("she", "he")),
}
#: A title does not suit a name if the other pronoun is this many times as likely to follow it.
_MAX_PRONOUN_ODDS = 3.0

CALENDAR_WORDS = frozenset(word.lower() for word in (*calendar.month_name, *calendar.day_name))


def is_dictionary_word(word: str) -> bool:
    return word.lower() in CALENDAR_WORDS or bool(parts_of_speech(word))


class WordSense:
    """Tells names from ordinary words, with a masked language model that is loaded on first use.

    Without the model, ambiguous words are "unsure".
    """

    def __init__(self, load_model: LoadModel = lambda: None):
        self._load_model = load_model
        self._scores: dict[tuple[str, str, str], float] = {}

    def of(self, text: str, start: int, end: int, *, is_ambiguous: bool) -> Sense:
        """Return the sense of `text[start:end]`.

        `is_ambiguous` says that it is also an ordinary word.
        """
        word, model = text[start:end], self._model
        if model is None:
            return "unsure" if is_ambiguous else "name"
        if not (is_ambiguous or model.knows(word.capitalize())):
            return "name"
        before, after = text[:start][-_CONTEXT_CHARACTERS:], text[end:][:_CONTEXT_CHARACTERS]
        if (key := (before, word.lower(), after)) not in self._scores:
            self._scores[key] = _name_score(model, *key)
        if self._scores[key] > _NAME_ABOVE:
            return "name"
        return "other" if is_ambiguous and self._scores[key] < _OTHER_BELOW else "unsure"

    def title_suits(self, title: str, first_name: str) -> bool:
        """Return False if the model expects the other gender of this name, as for "Mr" and "Lena".

        That is only a guess, so use it to leave a mention in doubt and never to rule one out.
        """
        if title not in _PRONOUNS or (model := self._model) is None:
            return True
        before = f"{first_name.title()} said that "
        if (key := (before, title, "")) not in self._scores:
            own, other = model.log_probabilities(before, " was tired.", _PRONOUNS[title])
            self._scores[key] = other - own
        return bool(self._scores[key] < np.log(_MAX_PRONOUN_ODDS))

    def load(self) -> None:
        """Fetch and load the model now, so that this does not happen while the store is locked."""
        self._model  # noqa: B018

    @cached_property
    def _model(self) -> MaskedLanguageModel | None:
        try:
            return self._load_model()
        except ModelUnavailable as error:
            log.warning("names that are also ordinary words are left in doubt: %s", error)
            return None


def _name_score(model: MaskedLanguageModel, before: str, word: str, after: str) -> float:
    """Return the log ratio of a typical name's probability in the gap to that of `word`.

    It is near 0 where a name is expected, and strongly negative where the ordinary word is. The
    word counts with and without a capital, since transcripts and notes are careless about those.
    """
    if not after.rstrip().endswith((".", "?", "!")):
        after += "."  # or else the model expects a full stop in the gap
    candidates = (word, word.capitalize(), *_FIRST_NAMES, *_SURNAMES)
    chances = np.exp(model.log_probabilities(before, after, candidates))
    own, first_names, surnames = np.split(chances, [2, 2 + len(_FIRST_NAMES)])
    return float(np.log(max(first_names.mean(), surnames.mean()) / own.sum()))
