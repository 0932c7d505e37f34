"""OWL-ViT, which encodes a picture once into boxes that any phrase can be scored against."""

from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from robomem.models.boxes import corners
from robomem.models.images import resize, to_tensor
from robomem.models.lazy_session import LazySession
from robomem.models.runtime import Runtime
from robomem.models.text import tokenizable
from robomem.models.weights import Weights
from robomem.records.embedding import Embedding, unit
from robomem.records.perception_models import Proposals

_MEAN, _STD = (122.771, 116.746, 104.094), (68.501, 66.632, 70.323)
_MAX_TOKENS = 16
_TEXT_BATCH = 32


class OwlVitDetector:
    """Each encoder loads on first use, as scanning and searching need one each."""

    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.name = weights.name
        self._image = LazySession(
            lambda: runtime.session(weights["image.onnx"], weights["image.int8.onnx"])
        )
        self.text_encoder = LazySession(lambda: runtime.session(weights["text.onnx"]))
        self._tokenizer = Tokenizer.from_file(str(weights["tokenizer.json"]))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        # Attention is causal and the end token is pooled, so padding changes nothing.
        self._tokenizer.enable_padding(pad_id=0)

    def propose(self, rgb: np.ndarray) -> Proposals:
        session = self._image.get()
        side_px = session.get_inputs()[0].shape[-1]
        tensor = to_tensor(resize(rgb, side_px, side_px), _MEAN, _STD)
        boxes, vectors, shifts, scales = (o[0] for o in session.run(None, {"image": tensor}))
        return Proposals(corners(boxes).clip(0, 1), unit(vectors), shifts[:, 0], scales[:, 0])

    def embed_queries(self, texts: Sequence[str]) -> list[Embedding]:
        vectors: list[np.ndarray] = []
        for start in range(0, len(texts), _TEXT_BATCH):
            batch = [tokenizable(text, _MAX_TOKENS) for text in texts[start : start + _TEXT_BATCH]]
            ids = np.array([row.ids for row in self._tokenizer.encode_batch(batch)], dtype=np.int64)
            vectors.extend(self.text_encoder.get().run(None, {"text": ids})[0])
        return [Embedding.from_values(self.name, vector) for vector in vectors]
