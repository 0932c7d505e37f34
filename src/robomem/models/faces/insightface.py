"""InsightFace's networks: SCRFD finds faces, ArcFace embeds them, 2d106det traces the lips."""

import numpy as np

from robomem.models.boxes import non_max_suppression
from robomem.models.faces import quality
from robomem.models.faces.alignment import aligned_chip, warp
from robomem.models.faces.lips import lip_gap
from robomem.models.faces.search import find_faces
from robomem.models.images import round_up, to_tensor
from robomem.models.prelu import without_prelu
from robomem.models.runtime import Runtime
from robomem.models.weights import Weights
from robomem.records.embedding import Embedding
from robomem.records.geometry import Xyxy
from robomem.records.perception_models import Face

_MAX_SIDE_PX = 640
_STRIDES = (8, 16, 32)
_ANCHORS_PER_CELL = 2
_MIN_SCORE = 0.5
_MAX_IOU = 0.4
_LANDMARK_PX = 192
_LANDMARK_MARGIN = 1.5
_INNER_UPPER_LIP = [66, 62, 70]
_INNER_LOWER_LIP = [54, 60, 57]
_NOSE_TO_CHIN = [72, 0]


class InsightFaces:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.name = weights.name
        self._detector = runtime.session(weights["det_500m.onnx"])
        embedder, landmarker = weights["w600k_mbf.onnx"], weights["2d106det.onnx"]
        self._embedder = runtime.session(embedder, lambda: without_prelu(embedder))
        self._landmarker = runtime.session(landmarker, lambda: without_prelu(landmarker))

    def detect(self, rgb: np.ndarray) -> list[Face]:
        return find_faces(self._scan, rgb, min(1.0, _MAX_SIDE_PX / max(rgb.shape[:2])))

    def embed(self, rgb: np.ndarray, face: Face) -> tuple[Embedding, float]:
        chip = aligned_chip(rgb, face.landmarks)
        vector = self._embedder.run(None, {"input.1": to_tensor(chip, 127.5, 127.5)})[0][0]
        quality_score = quality.assess(
            face,
            chip,
            quality.grade(face.score, useless=0.3, limit=0.55, ideal=0.8),
            # A three-quarter view has a yaw ratio near 0.5, and a profile 2 or more.
            quality.grade(quality.yaw_ratio(face.landmarks), useless=3, limit=1.1, ideal=0.15),
            # ArcFace's embedding has a small norm when the face is hard to recognise.
            quality.grade(float(np.linalg.norm(vector)), useless=10, limit=16.5, ideal=24),
        )
        return Embedding.from_values(self.name, vector), quality_score

    def mouth_opening(self, rgb: np.ndarray, xyxy: Xyxy) -> float:
        left, top, right, bottom = xyxy
        scale = _LANDMARK_PX / (_LANDMARK_MARGIN * max(right - left, bottom - top, 1))
        x, y = (_LANDMARK_PX - scale * np.array([left + right, top + bottom])) / 2
        crop = warp(rgb, np.array([[scale, 0, x], [0, scale, y]]), _LANDMARK_PX)
        # This graph normalises its own input.
        points = self._landmarker.run(None, {"data": to_tensor(crop)})[0].reshape(-1, 2)
        return lip_gap(points[_INNER_UPPER_LIP], points[_INNER_LOWER_LIP], *points[_NOSE_TO_CHIN])

    def _scan(self, rgb: np.ndarray) -> list[Face]:
        height, width = (round_up(side, _STRIDES[-1]) for side in rgb.shape[:2])
        canvas = np.pad(rgb, ((0, height - rgb.shape[0]), (0, width - rgb.shape[1]), (0, 0)))
        feed = {self._detector.get_inputs()[0].name: to_tensor(canvas, 127.5, 128)}
        # The outputs are scores, boxes, then landmarks, for each stride. Only some exports have a
        # batch axis.
        outputs = [rows.reshape(-1, rows.shape[-1]) for rows in self._detector.run(None, feed)]
        levels = [
            _decode(stride, width, *outputs[level :: len(_STRIDES)])
            for level, stride in enumerate(_STRIDES)
        ]
        scores, xyxy, landmarks = (np.concatenate(part) for part in zip(*levels, strict=True))
        return [
            Face(float(scores[i]), tuple(xyxy[i].tolist()), landmarks[i])
            for i in non_max_suppression(xyxy, scores, _MAX_IOU)
        ]


def _decode(stride: int, width: int, *outputs: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the scores, boxes and landmarks of one pyramid level's confident faces, in pixels.

    The network gives offsets from each grid cell, in strides.
    """
    scores, sides, offsets = outputs
    found = np.flatnonzero(scores[:, 0] >= _MIN_SCORE)
    rows, columns = np.divmod(found // _ANCHORS_PER_CELL, width // stride)
    cells = np.stack([columns, rows], axis=1)
    xyxy = np.hstack([cells - sides[found, :2], cells + sides[found, 2:]])
    landmarks = cells[:, None] + offsets[found].reshape(-1, 5, 2)
    return scores[found, 0], xyxy * stride, landmarks * stride
