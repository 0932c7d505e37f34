"""The models that read and judge text, and what a fact extractor takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Protocol

from robomem.records.facts import FactKind


@dataclass(frozen=True)
class Line:
    #: A name, a description such as "person 3fa9", or None for a note or an unplaced voice.
    speaker: str | None
    text: str
    is_speech: bool = True


@dataclass(frozen=True)
class Turn:
    """An utterance, note or description to learn from."""

    text: str
    #: In the memory's time zone.
    time: datetime
    speaker: str | None = None
    is_speech: bool = True
    #: The conversation's last few lines, oldest first.
    earlier: tuple[Line, ...] = ()
    #: Names of the known people who speak or are named here or in `earlier`.
    people: tuple[str, ...] = ()


@dataclass(frozen=True)
class Claim:
    #: One third-person sentence that stands alone, with names in place of pronouns.
    text: str
    kind: FactKind
    #: The person that it is about or, for "location" and "belongs", the thing; as in `text`.
    subject: str | None = None
    hearsay: bool = False
    day: date | None = None
    #: How many of the last `Turn.earlier` lines it takes to read it.
    earlier_used: int = 0


class FactExtractor(Protocol):
    def extract(self, turn: Turn) -> list[Claim]: ...


@dataclass(frozen=True)
class Reply:
    text: str
    #: The model's probability of the whole text.
    probability: float


class Reader(Protocol):
    """A small instruction-tuned model."""

    name: str

    def replies(self, prompt: str, most: int) -> list[Reply]:
        """The likeliest short replies, which differ in their first word."""


@dataclass(frozen=True)
class Verdict:
    """Probabilities. What the two leave is the chance that the premise does not say."""

    entails: float
    contradicts: float


class EntailmentModel(Protocol):
    name: str

    def judge(self, premise: str, hypothesis: str) -> Verdict: ...


class MaskedLanguageModel(Protocol):
    name: str

    def knows(self, word: str) -> bool:
        """Whether the word is common enough to have a token of its own."""

    def log_probabilities(self, before: str, after: str, words: Sequence[str]) -> list[float]:
        """For each word, the log of the probability that it stands between the two texts."""


class Reranker(Protocol):
    name: str

    def score(self, query: str, passages: Sequence[str]) -> list[float]:
        """How well each passage answers the query, as a logit: about -11 for none, 10 for best."""
