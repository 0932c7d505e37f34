"""Sentence embeddings."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from robomem.models.runtime import Runtime
from robomem.models.weights import Weights
from robomem.records.embedding import Embedding

_BATCH_TOKENS = 512
_CHARACTERS_PER_TOKEN_LIMIT = 32


def tokenizable(text: str, max_tokens: int) -> str:
    """Drop what would be truncated anyway, and lone surrogates, which tokenisers refuse."""
    return text[: max_tokens * _CHARACTERS_PER_TOKEN_LIMIT].encode(errors="replace").decode()


def truncating_tokenizer(weights: Weights, max_tokens: int, direction: str = "right") -> Tokenizer:
    """Return the model's tokeniser, without padding. `direction` is the end that it cuts."""
    tokenizer = Tokenizer.from_file(str(weights["tokenizer.json"]))
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens, direction=direction)
    return tokenizer


class SentenceEmbedder:
    """A BERT-like encoder with mean pooling. It reads the first `max_tokens` of a text."""

    def __init__(self, weights: Weights, runtime: Runtime, max_tokens: int) -> None:
        self.name = weights.name
        self._max_tokens = max_tokens
        self._session = runtime.session(weights["model.onnx"])
        self._tokenizer = truncating_tokenizer(weights, max_tokens)

    def embed_texts(self, texts: Sequence[str]) -> list[Embedding]:
        tokens = [self._tokenizer.encode(tokenizable(text, self._max_tokens)).ids for text in texts]
        # Only texts of one length share a batch. No work then goes into padding, and a text's
        # vector does not depend on the others.
        by_length: dict[int, list[int]] = defaultdict(list)
        for index, row in enumerate(tokens):
            by_length[len(row)].append(index)
        vectors: dict[int, np.ndarray] = {}
        for length, indices in by_length.items():
            size = max(1, _BATCH_TOKENS // length)
            for start in range(0, len(indices), size):
                batch = indices[start : start + size]
                vectors.update(zip(batch, self._encode([tokens[i] for i in batch]), strict=True))
        return [Embedding.from_values(self.name, vectors[index]) for index in range(len(texts))]

    def _encode(self, rows: list[list[int]]) -> np.ndarray:
        ids = np.array(rows, dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        return self._session.run(None, inputs)[0].sum(axis=1)
