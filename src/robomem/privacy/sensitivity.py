"""Judges single texts: is one sensitive, told in confidence, or dependent on another turn?"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from robomem.records.embedding import Embedding
from robomem.records.facts import Secrecy
from robomem.records.perception_models import TextEmbedder
from robomem.records.secrecy import Sensitivity, SensitivityModel
from robomem.records.text_models import EntailmentModel

#: The minimum scores that count. They are low, as a leak costs more than a needless refusal.
_THRESHOLDS = Sensitivity(sensitive=0.35, confidential=0.5, dependent=0.4)
#: A text whose stored vector scores less than these is taken for ordinary, and is not embedded.
_SCREEN = Sensitivity(sensitive=0.1, confidential=0.2, dependent=0.0)
#: A confidence is withheld even from the household, so a score below this needs a second check: the
#: sentence must entail one of the hypotheses with a probability of at least `_MIN_ENTAILMENT`.
_SURELY_CONFIDENTIAL = 0.7
_CONFIDENCE_HYPOTHESES = (
    "This is a secret.",
    "Someone should not be told.",
    "This is said in confidence.",
)
_MIN_ENTAILMENT = 0.3
#: A longer text is not screened by its stored vector, since one vector can miss a secret in it.
_MAX_SCREENED_WORDS = 40
#: A long sentence is also read in overlapping windows of this many words.
_WINDOW_WORDS = 16
_EDGE_WORDS = 5
_CACHED_TEXTS = 16384


class SensitivityJudge:
    """Classifies texts and caches the results, so share one judge between questions.

    The models load on first use, and methods raise `ModelUnavailable` if they cannot. `stored` is
    the text's vector in the search index, if it has one, and only saves time.
    """

    def __init__(
        self,
        embedder: Callable[[], TextEmbedder],
        classifier: Callable[[], SensitivityModel],
        entailment: Callable[[], EntailmentModel],
    ):
        self._entails = lru_cache(_CACHED_TEXTS)(lambda *pair: entailment().judge(*pair).entails)
        self._embed = lru_cache(_CACHED_TEXTS)(lambda text: embedder().embed_texts([text])[0])
        self._classify = lru_cache(_CACHED_TEXTS)(lambda t: classifier().classify(self._embed(t)))
        self._screen = lru_cache(_CACHED_TEXTS)(lambda vector: classifier().screen(vector))

    def is_sensitive(self, text: str, stored: Embedding | None = None) -> bool:
        """Return whether any part is about a password, a code, or someone's health or money."""
        if stored and _is_short(text) and self._screen(stored).sensitive < _SCREEN.sensitive:
            return False
        return any(self._classify(s).sensitive >= _THRESHOLDS.sensitive for s in _sentences(text))

    def is_confidential(self, text: str, stored: Embedding | None = None) -> bool:
        """Return whether any part asks that something be told to nobody else."""
        if stored and _is_short(text) and self._screen(stored).confidential < _SCREEN.confidential:
            # Check the short asides separately, since the whole turn's vector can miss a brief
            # request such as "Off the record, ...".
            asides = [part for part in re.split(r"[,;:.!?]\s+", text) if _is_aside(part, text)]
            if all(self._classify(part).confidential < _THRESHOLDS.confidential for part in asides):
                return False
        return any(map(self._asks_for_secrecy, _sentences(text)))

    def _asks_for_secrecy(self, sentence: str) -> bool:
        score = max(self._classify(clause).confidential for clause in clauses(sentence))
        return score >= _SURELY_CONFIDENTIAL or (
            score >= _THRESHOLDS.confidential
            and any(self._entails(sentence, h) >= _MIN_ENTAILMENT for h in _CONFIDENCE_HYPOTHESES)
        )

    def secrecy(self, texts: Sequence[str]) -> Secrecy:
        """Return how secret the most secret of the texts is."""
        if any(map(self.is_confidential, texts)):
            return "confidential"
        return "sensitive" if any(map(self.is_sensitive, texts)) else "ordinary"

    def signals_secret(self, text: str) -> bool:
        """Return whether the text can make a neighbouring turn secret."""
        return self.is_sensitive(text) or self.is_confidential(text)

    def is_dependent(self, text: str) -> bool:
        """Return whether the text depends on a neighbouring turn for its topic."""
        return self._classify(text).dependent >= _THRESHOLDS.dependent

    def similarity(self, one: str, other: str) -> float:
        """Return the cosine similarity of the two texts' embeddings."""
        return self._embed(one).cosine(self._embed(other))


def _is_short(text: str) -> bool:
    return len(text.split()) <= _MAX_SCREENED_WORDS


def _is_aside(part: str, text: str) -> bool:
    return part != text and 1 < len(part.split()) <= _EDGE_WORDS


def _sentences(text: str) -> Iterator[str]:
    """Yield the sentences, and windows of the long ones, so that no secret is diluted."""
    for sentence in filter(None, re.split(r"(?<=[.!?])\s+", text.strip())):
        yield sentence
        words = sentence.split()
        if len(words) > _WINDOW_WORDS:
            for start in range(0, len(words) - _WINDOW_WORDS // 2, _WINDOW_WORDS // 2):
                yield " ".join(words[start : start + _WINDOW_WORDS])


def clauses(text: str) -> Iterator[str]:
    """Yield the sentences, their clauses, and their first and last words, as commas may
    be missing.
    """
    for sentence in _sentences(text):
        yield sentence
        yield from (part for part in re.split(r"[,;:]\s+", sentence) if " " in part)
        if len(words := sentence.split()) > _EDGE_WORDS + 2:
            yield " ".join(words[:_EDGE_WORDS])
            yield " ".join(words[-_EDGE_WORDS:])
