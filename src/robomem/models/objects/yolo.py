"""Ultralytics' detectors, run from their ONNX export without ultralytics."""

import ast
from collections.abc import Sequence

import numpy as np

from robomem.models.boxes import corners
from robomem.models.images import pad, rescale, round_up, to_tensor
from robomem.models.objects.labels import MIN_SCORE, Labeller
from robomem.models.runtime import Runtime
from robomem.models.weights import Weights
from robomem.records.errors import BadInput
from robomem.records.perception_models import Box

_TASKS_WITH_BOXES = ("detect", "segment", "pose")
_BORDER_GREY = 114
#: Smaller images are enlarged to this size, below which the network loses accuracy.
_MIN_SIDE_PX = 320


class YoloDetector:
    def __init__(self, weights: Weights, runtime: Runtime, classes: Sequence[str] = ()) -> None:
        self.name = weights.name
        path = weights["model.onnx"]
        self._session = runtime.session(path)
        metadata = self._session.get_modelmeta().custom_metadata_map
        if metadata.get("task") not in _TASKS_WITH_BOXES or metadata.get("head") == "RTDETRDecoder":
            raise BadInput(f"{path}: not a YOLO detector exported by ultralytics")
        names = ast.literal_eval(metadata["names"])
        self._class_count = len(names)
        self._labeller = Labeller(self.name, names, classes)
        self._stride = int(metadata["stride"])
        self._side_px = max(ast.literal_eval(metadata["imgsz"]))
        # End-to-end graphs, and those exported with NMS, output rows of xyxy, score and class.
        self._gives_rows = metadata.get("end2end") == "True" or bool(
            ast.literal_eval(metadata.get("args", "{}")).get("nms")
        )
        self._input = self._session.get_inputs()[0]
        self._input_type = np.float16 if "float16" in self._input.type else np.float32

    def detect(self, rgb: np.ndarray) -> list[Box]:
        canvas, scale, offset = self._letterbox(rgb)
        tensor = to_tensor(canvas, std=255).astype(self._input_type, copy=False)
        output = self._session.run(None, {self._input.name: tensor})[0][0].astype(np.float32)
        if self._gives_rows:
            xyxy, scores, classes = output[:, :4], output[:, 4], output[:, 5]
        else:
            class_scores = output[4 : 4 + self._class_count]
            likely = class_scores.max(axis=0) >= MIN_SCORE
            xyxy, class_scores = corners(output[:4, likely].T), class_scores[:, likely]
            scores, classes = class_scores.max(axis=0), class_scores.argmax(axis=0)
        xyxy = (xyxy - np.tile(offset, 2)) / np.tile(scale, 2)
        return self._labeller.boxes(rgb, xyxy, scores, classes)

    def _letterbox(self, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        height, width = self._input.shape[2:]
        if isinstance(height, int) and isinstance(width, int):
            image, scale = rescale(rgb, min(height / rgb.shape[0], width / rgb.shape[1]))
        else:
            longest = max(rgb.shape[:2])
            image, scale = rescale(rgb, min(max(longest, _MIN_SIDE_PX), self._side_px) / longest)
            height, width = (round_up(side, self._stride) for side in image.shape[:2])
        canvas, offset = pad(image, width, height, _BORDER_GREY)
        return canvas, scale, offset
