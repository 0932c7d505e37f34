"""A cross-encoder that scores a passage's relevance to a query."""

from collections.abc import Sequence

import numpy as np

from robomem.models.runtime import Runtime
from robomem.models.text import tokenizable, truncating_tokenizer
from robomem.models.weights import Weights


class CrossEncoder:
    """Scores query and passage pairs.

    A pair over `max_tokens` is truncated, the longer text first.
    """

    def __init__(self, weights: Weights, runtime: Runtime, max_tokens: int) -> None:
        self.name = weights.name
        self._max_tokens = max_tokens
        self._session = runtime.session(weights["model.onnx"], weights["model.int8.onnx"])
        self._tokenizer = truncating_tokenizer(weights, max_tokens)

    def score(self, query: str, passages: Sequence[str]) -> list[float]:
        # Pairs are not batched, since int8 scaling would make a score depend on its batch.
        return [self._score(query, passage) for passage in passages]

    def _score(self, query: str, passage: str) -> float:
        encoded = self._tokenizer.encode(
            tokenizable(query, self._max_tokens), tokenizable(passage, self._max_tokens)
        )
        pair = np.array([encoded.ids, encoded.type_ids], dtype=np.int64)
        return self._session.run(None, {"pair": pair})[0].item()
