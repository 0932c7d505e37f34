"""The on-board policy's models, each loaded at first need."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

from robomem.memory.facts.grammar import stems
from robomem.memory.facts.meanings import Classifier, Meanings, load_examples
from robomem.memory.facts.word import Word
from robomem.records.text_models import InstructionModel, Reranker


class Toolkit:
    def __init__(self, models: Callable[[str], Any], links_entities: bool = True):
        self._models = models
        self.links_entities = links_entities
        self.meanings = Meanings(lambda: models("text"), lambda: models("entailment"))
        self.relevance = lru_cache(1024)(self._relevance)

    @property
    def reader(self) -> InstructionModel:
        return self._models("reader")

    @cached_property
    def intents(self) -> Classifier:
        return Classifier(self.meanings, load_examples(__package__, "intents.yaml"))

    def _relevance(self, question: str, passage: str) -> float:
        reranker: Reranker = self._models("reranker")
        (logit,) = reranker.score(question, [passage])
        return logit

    def leaning(self, prompt: str, upward: str, downward: str) -> float:
        """From -1 to 1: the reader's probability of one reply less that of the other."""
        signs = {upward: 1, downward: -1}
        replies = self.reader.replies(prompt, 2)
        return sum(signs.get(reply.text.lower(), 0) * reply.probability for reply in replies)

    def opinion(self, passage: str, name: str, thing: str) -> float:
        prompt = f"{passage}\nIs {name}'s opinion of {thing} positive or negative?"
        return self.leaning(prompt, "positive", "negative")

    def closeness(self, word: Word, others: Iterable[Word]) -> float:
        """1 if one of the others is a form of the word, else the cosine of the likest."""
        content: Sequence[Word] = [other for other in others if other.is_content]
        if stems([word]) & stems(content):
            return 1.0
        common = (other for other in content if other.tag != "NAME")
        return max((self.meanings.likeness(word.lemma, o.lemma) for o in common), default=0.0)
