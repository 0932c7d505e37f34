"""Interfaces of the text models, and the types that they take and give."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from robomem.records.statements import Statement


@dataclass(frozen=True)
class Line:
    """An utterance, note or caption, as a fact extractor gets it."""

    #: A name, a description such as "person 3fa9", or None for a note or an unidentified voice.
    speaker: str | None
    text: str
    is_speech: bool = True


#: A few lines of one conversation, oldest first.
Stretch = Sequence[Line]


class FactExtractor(Protocol):
    def extract(self, stretches: Sequence[Stretch]) -> list[list[Statement]]:
        """Return, for each stretch, the facts that its last line completes."""


@dataclass(frozen=True)
class ScoredReply:
    text: str
    #: The model's probability of the whole text.
    probability: float


class Reader(Protocol):
    """A small sequence-to-sequence model that answers a question about a passage."""

    def replies(
        self, prompts: Sequence[str], most: int, check: Callable[[], None]
    ) -> list[list[ScoredReply]]:
        """Return each prompt's `most` likeliest replies, best first.

        Each starts with a different token. `check` is called regularly, and may raise to cancel.
        """

    def complete(self, prompts: Sequence[str]) -> list[ScoredReply]:
        """Return each prompt's greedy reply. The prompts share batches, so many cost less."""


@dataclass(frozen=True)
class Plan:
    """What a question asks for. `training/policy/FORMAT.md` lists the kinds and the slots."""

    kind: str
    probability: float
    #: The words of the question that fill each slot, such as {"thing": "the blue mug"}.
    slots: Mapping[str, str]


class QuestionPlanner(Protocol):
    def plan(self, question: str) -> Plan: ...


class Scorer(Protocol):
    """A binary classifier over named features."""

    def probabilities(self, rows: Sequence[Mapping[str, float]]) -> list[float]:
        """Return a probability for each row. A feature that a row lacks counts as 0."""


@dataclass(frozen=True)
class EntailmentScores:
    """Natural language inference probabilities. The remainder up to 1 is that of "neutral"."""

    entails: float
    contradicts: float


class EntailmentModel(Protocol):
    name: str

    def judge(self, premise: str, hypothesis: str) -> EntailmentScores: ...


class MaskedLanguageModel(Protocol):
    name: str

    def knows(self, word: str) -> bool:
        """Return whether the word is a single token in the model's vocabulary."""

    def log_probabilities(self, before: str, after: str, words: Sequence[str]) -> list[float]:
        """Return each word's log probability of filling the gap between `before` and `after`."""


class Reranker(Protocol):
    name: str

    def score(self, query: str, passages: Sequence[str]) -> list[float]:
        """Return each passage's relevance as a logit, from about -11 (none) to 10 (best)."""
