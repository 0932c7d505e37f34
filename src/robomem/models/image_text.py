"""SigLIP embeddings, which put images and phrases in one vector space."""

import json
import math
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from robomem.models.images import resize, to_tensor
from robomem.models.lazy_session import LazySession
from robomem.models.runtime import Runtime
from robomem.models.text import tokenizable
from robomem.models.weights import Weights
from robomem.records.embedding import Embedding

_END = "</s>"


class SiglipEmbedder:
    """Embeds images and text.

    Each encoder loads on first use, as ingest and search need one each.
    """

    def __init__(self, weights: Weights, runtime: Runtime, even_odds_cosine: float) -> None:
        self.name = weights.name
        self._image = LazySession(
            lambda: runtime.session(weights["image.onnx"], weights.files.get("image.int8.onnx"))
        )
        self.text_encoder = LazySession(lambda: runtime.session(weights["text.onnx"]))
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
        encoder = self._image if tower == "image" else self.text_encoder
        vector = encoder.get().run(None, {tower: tensor})[0][0]
        return Embedding.from_values(self.name, vector)
