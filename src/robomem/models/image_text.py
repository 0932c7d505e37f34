"""SigLIP embeddings, which put images and phrases in one vector space."""

from __future__ import annotations

import json
import math
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from tokenizers import Tokenizer

from robomem.models.images import resize, to_tensor
from robomem.models.runtime import Runtime
from robomem.models.text import tokenizable
from robomem.models.weights import Weights
from robomem.records.embedding import Embedding

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_END = "</s>"


class SiglipEmbedder:
    """Embeds images and text.

    Each encoder loads on first use, as ingest and search need one each.
    """

    def __init__(self, weights: Weights, runtime: Runtime, even_odds_cosine: float) -> None:
        self.name = weights.name
        self._weights = weights
        self._runtime = runtime
        self._towers: dict[str, InferenceSession] = {}
        self._loading = threading.Lock()
        settings = json.loads(weights["settings.json"].read_text(encoding="utf-8"))
        self._side_px, self._length = settings["side_px"], settings["length"]
        self._scale, self._even_odds_cosine = settings["scale"], even_odds_cosine
        self._tokenizer = Tokenizer.from_file(str(weights["tokenizer.json"]))
        self._tokenizer.enable_truncation(self._length)
        # The text encoder pools its last position, so it needs the padding that it was trained
        # with.
        end = self._tokenizer.token_to_id(_END)
        self._tokenizer.enable_padding(length=self._length, pad_id=end, pad_token=_END)

    def embed_images(self, images: Sequence[np.ndarray]) -> list[Embedding]:
        squares = (resize(rgb, self._side_px, self._side_px) for rgb in images)
        return [self._embed("image", to_tensor(square, 127.5, 127.5)) for square in squares]

    def embed_queries(self, texts: Sequence[str]) -> list[Embedding]:
        rows = (self._tokenizer.encode(tokenizable(text, self._length).lower()) for text in texts)
        return [self._embed("text", np.array([row.ids], dtype=np.int64)) for row in rows]

    def match_probability(self, cosine: float) -> float:
        return 1 / (1 + math.exp(self._scale * (self._even_odds_cosine - cosine)))

    def _embed(self, tower: str, tensor: np.ndarray) -> Embedding:
        with self._loading:
            if tower not in self._towers:
                int8 = self._weights.files.get(f"{tower}.int8.onnx")
                self._towers[tower] = self._runtime.session(self._weights[f"{tower}.onnx"], int8)
        vector = self._towers[tower].run(None, {tower: tensor})[0][0]
        return Embedding.from_values(self.name, vector)
