"""DINOv2 embeddings of the appearance of an object or a view."""

from collections.abc import Sequence

import numpy as np

from robomem.models.images import IMAGENET_MEAN, IMAGENET_STD, resize, to_tensor
from robomem.models.runtime import Runtime
from robomem.models.weights import Weights
from robomem.records.embedding import Embedding


class Dinov2Embedder:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.name = weights.name
        self._session = runtime.session(weights["model.onnx"], weights["model.int8.onnx"])
        self._side_px = self._session.get_inputs()[0].shape[-1]

    def embed_images(self, images: Sequence[np.ndarray]) -> list[Embedding]:
        # Images are not batched, since int8 scaling would make a vector depend on its batch.
        return [self._embed(rgb) for rgb in images]

    def _embed(self, rgb: np.ndarray) -> Embedding:
        tensor = to_tensor(resize(rgb, self._side_px, self._side_px), IMAGENET_MEAN, IMAGENET_STD)
        return Embedding.from_values(self.name, self._session.run(None, {"image": tensor})[0][0])
