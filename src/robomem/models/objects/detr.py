"""DETR, the permissively licensed detector."""

import json
import math
from collections.abc import Sequence

import numpy as np

from robomem.models.boxes import corners
from robomem.models.images import IMAGENET_MEAN, IMAGENET_STD, rescale, to_tensor
from robomem.models.objects.labels import Labeller
from robomem.models.runtime import Runtime
from robomem.models.weights import Weights
from robomem.records.perception_models import Box

#: DETR's probabilities cluster near 1. These points map them to YOLO scores of equal precision.
_PROBABILITIES = (0.0, 0.85, 0.96, 0.985, 0.995, 1.0)
_SCORES = (0.0, 0.25, 0.4, 0.55, 0.75, 0.95)
_MAX_SIDE_PX = 1024


class DetrDetector:
    """Detects objects with DETR.

    Images are scaled to an area of `pixels`, as it fails on small ones.
    """

    def __init__(
        self, weights: Weights, runtime: Runtime, pixels: int, classes: Sequence[str] = ()
    ) -> None:
        self.name = weights.name
        self._pixels = pixels
        self._session = runtime.session(weights["model.onnx"])
        names = json.loads(weights["labels.json"].read_text(encoding="utf-8"))
        self._labeller = Labeller(self.name, {int(i): name for i, name in names.items()}, classes)

    def detect(self, rgb: np.ndarray) -> list[Box]:
        height, width = rgb.shape[:2]
        scale = min(math.sqrt(self._pixels / (height * width)), _MAX_SIDE_PX / max(height, width))
        tensor = to_tensor(rescale(rgb, scale)[0], IMAGENET_MEAN, IMAGENET_STD)
        probabilities, boxes = (rows[0] for rows in self._session.run(None, {"image": tensor}))
        probabilities = probabilities[:, :-1]  # The last class is "no object".
        scores = np.interp(probabilities.max(axis=1), _PROBABILITIES, _SCORES)
        xyxy = corners(boxes) * [width, height, width, height]
        return self._labeller.boxes(rgb, xyxy, scores, probabilities.argmax(axis=1))
