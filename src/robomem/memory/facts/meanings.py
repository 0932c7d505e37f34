"""Cached text embedding, entailment and few-shot classification for fact extraction."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from importlib import resources

import numpy as np
import yaml

from robomem.records.perception_models import TextEmbedder
from robomem.records.text_models import EntailmentModel, EntailmentScores

#: The ridge regularisation strength of `Classifier`, chosen for unit-length embeddings.
_RIDGE = 0.3
_CACHE_SIZE = 4096


class Meanings:
    """Wraps the embedding and entailment models, loading each on first use and caching results."""

    def __init__(
        self, embedder: Callable[[], TextEmbedder], entailment: Callable[[], EntailmentModel]
    ):
        self._embedder = embedder
        self._entailment = entailment
        self.vector = lru_cache(_CACHE_SIZE)(self._vector)
        self.judge = lru_cache(_CACHE_SIZE)(self._judge)

    def _vector(self, text: str) -> np.ndarray:
        return self.vectors([text])[0]

    def _judge(self, premise: str, hypothesis: str) -> EntailmentScores:
        return self._entailment().judge(premise, hypothesis)

    @cached_property
    def _nouns(self) -> "Classifier":
        examples = load_examples(__package__, "nouns.yaml")
        return Classifier(self, {k: [f"the {noun}" for noun in v] for k, v in examples.items()})

    @cached_property
    def _capitals(self) -> "Classifier":
        return Classifier(self, load_examples(__package__, "capitals.yaml"))

    def is_personal_name(self, word: str) -> bool:
        """Return whether a capitalised word is a person's name ("Yusuf", not "Coriander")."""
        return self._capitals.label(word) == "person"

    def personhood(self, noun: str) -> float:
        """Return a score near 1 for a noun that means a person, such as "boss", and else near 0."""
        return 1 - self._nouns.scores(f"the {noun}")["other"]

    def occupation(self, noun: str) -> float:
        """Return a score near 1 for an occupation such as "plumber", and near 0 for other nouns."""
        return self._nouns.scores(f"the {noun}")["occupation"]

    def is_person(self, noun: str) -> bool:
        return self.personhood(noun) > 0.5

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        return np.stack([found.values for found in self._embedder().embed_texts(texts)])

    def likeness(self, one: str, other: str) -> float:
        return 1.0 if one == other else float(self.vector(one) @ self.vector(other))


def load_examples(package: str, name: str) -> dict[str, list[str]]:
    """Read a YAML file that maps each class to its examples, which are separated by "|"."""
    blocks = yaml.safe_load(resources.files(package).joinpath(name).read_text(encoding="utf-8"))
    return {label: [text.strip() for text in block.split("|")] for label, block in blocks.items()}


class Classifier:
    """A ridge classifier on sentence embeddings, fitted to a few examples of each class."""

    def __init__(self, meanings: Meanings, examples: Mapping[str, Sequence[str]]):
        self._meanings = meanings
        self._labels = list(examples)
        rows = meanings.vectors([text for texts in examples.values() for text in texts])
        targets = np.repeat(np.eye(len(examples)), [len(t) for t in examples.values()], axis=0)
        self._centre, self._prior = rows.mean(axis=0), targets.mean(axis=0)
        rows = rows - self._centre
        gram = rows @ rows.T + _RIDGE * np.eye(len(rows))
        self._weights = rows.T @ np.linalg.solve(gram, targets - self._prior)

    def scores(self, text: str) -> dict[str, float]:
        """Return a score for each class: near 1 for the text's class, and near 0 for the others."""
        values = (self._meanings.vector(text) - self._centre) @ self._weights + self._prior
        return dict(zip(self._labels, values.tolist(), strict=True))

    def label(self, text: str) -> str:
        scores = self.scores(text)
        return max(scores, key=scores.__getitem__)
