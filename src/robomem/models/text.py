"""Sentence embeddings."""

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
        # Texts of like length share a batch, so that little work goes into padding.
        waiting = sorted(range(len(texts)), key=lambda index: -len(tokens[index]))
        vectors: dict[int, np.ndarray] = {}
        while len(vectors) < len(texts):
            start = len(vectors)
            batch = waiting[start : start + max(1, _BATCH_TOKENS // len(tokens[waiting[start]]))]
            vectors.update(zip(batch, self._encode([tokens[i] for i in batch]), strict=True))
        return [Embedding.from_values(self.name, vectors[index]) for index in range(len(texts))]

    def _encode(self, rows: list[list[int]]) -> np.ndarray:
        ids = np.zeros((len(rows), max(map(len, rows))), dtype=np.int64)
        mask = np.zeros_like(ids)
        for index, row in enumerate(rows):
            ids[index, : len(row)] = row
            mask[index, : len(row)] = 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, inputs)[0]
        return (states * mask[..., None].astype(np.float32)).sum(axis=1)
