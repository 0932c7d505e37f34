"""Natural language inference: whether one sentence entails another, contradicts it, or neither."""

import numpy as np

from robomem.models.runtime import Runtime
from robomem.models.text import tokenizable, truncating_tokenizer
from robomem.models.weights import Weights
from robomem.records.text_models import EntailmentScores


class NliCrossEncoder:
    """A cross-encoder whose outputs are contradiction, entailment and neutral, in that order."""

    def __init__(self, weights: Weights, runtime: Runtime, max_tokens: int) -> None:
        self.name = weights.name
        self._max_tokens = max_tokens
        self._session = runtime.session(weights["model.onnx"])
        self._tokenizer = truncating_tokenizer(weights, max_tokens)

    def judge(self, premise: str, hypothesis: str) -> EntailmentScores:
        first, second = (tokenizable(text, self._max_tokens) for text in (premise, hypothesis))
        ids = np.array([self._tokenizer.encode(first, second).ids], dtype=np.int64)
        logits = self._session.run(None, {"ids": ids})[0][0]
        shares = np.exp(logits - logits.max())
        contradicts, entails, _ = (shares / shares.sum()).tolist()
        return EntailmentScores(entails, contradicts)
