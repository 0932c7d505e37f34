"""A masked language model: how likely a word is to fill a gap in a sentence."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from tokenizers import Tokenizer

from robomem.models.runtime import Runtime
from robomem.models.text import tokenizable
from robomem.models.weights import Weights

#: How many tokens are read on each side of the gap.
_CONTEXT_TOKENS = 32


class BertMaskedLm:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.name = weights.name
        self._session = runtime.session(weights["model.int8.onnx"])
        self._tokenizer = Tokenizer.from_file(str(weights["tokenizer.json"]))
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # A "[MASK]" in a user's text stays text.
        self._start, self._mask, self._end = map(
            self._tokenizer.token_to_id, ("[CLS]", "[MASK]", "[SEP]")
        )

    def knows(self, word: str) -> bool:
        return self._tokenizer.token_to_id(word) is not None

    def log_probabilities(self, before: str, after: str, words: Sequence[str]) -> list[float]:
        left = [self._start, *self._ids(before)[-_CONTEXT_TOKENS:]]
        right = [*self._ids(after)[:_CONTEXT_TOKENS], self._end]

        @cache
        def predict(filled: tuple[int, ...], masks: int) -> np.ndarray:
            ids = np.array([[*left, *filled, *[self._mask] * masks, *right]], dtype=np.int64)
            return self._session.run(None, {"ids": ids})[0][0]

        # A word of several tokens is filled in from left to right.
        return [
            sum(float(predict(ids[:i], len(ids) - i)[token]) for i, token in enumerate(ids))
            for ids in map(self._ids, words)
        ]

    def _ids(self, text: str) -> tuple[int, ...]:
        encoded = self._tokenizer.encode(tokenizable(text, 512), add_special_tokens=False)
        return tuple(encoded.ids)
