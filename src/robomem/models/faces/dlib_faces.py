"""dlib's face models, which the permissive model set uses. They run on one CPU thread."""

import threading
from functools import cached_property
from typing import Any

import dlib
import numpy as np

from robomem.models.faces import quality
from robomem.models.faces.alignment import aligned_chip
from robomem.models.faces.lips import lip_gap
from robomem.models.faces.search import find_faces
from robomem.models.runtime import Runtime
from robomem.models.weights import Weights
from robomem.records.embedding import Embedding
from robomem.records.geometry import Xyxy
from robomem.records.perception_models import Face

#: The detector's window is 80 px, so small images are enlarged up to this side.
_SIDE_PX = 720
_MAX_SCALE = 2.25
_MIN_MARGIN = 0.0
_INNER_UPPER_LIP = [61, 62, 63]
_INNER_LOWER_LIP = [67, 66, 65]
_NOSE_TO_CHIN = [27, 8]
_KERNEL_WIDTH = 0.5


class DlibFaces:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.name = weights.name
        self._weights = weights
        self._detector = dlib.get_frontal_face_detector()
        self._aligner = dlib.shape_predictor(str(weights["landmarks_5.dat"]))
        self._embedder = dlib.face_recognition_model_v1(str(weights["resnet.dat"]))
        # dlib's detector and network hold state, and so are not thread-safe.
        self._lock = threading.Lock()

    def detect(self, rgb: np.ndarray) -> list[Face]:
        return find_faces(self._scan, rgb, min(_MAX_SCALE, _SIDE_PX / max(rgb.shape[:2])))

    def embed(self, rgb: np.ndarray, face: Face) -> tuple[Embedding, float]:
        rgb = np.ascontiguousarray(rgb)
        shape = self._aligner(rgb, _rectangle(face.xyxy))
        with self._lock:
            vector = np.array(self._embedder.compute_face_descriptor(rgb, shape))
        quality_score = quality.assess(
            face,
            aligned_chip(rgb, face.landmarks),
            # A three-quarter view has a yaw ratio near 0.5. The detector finds few faces in
            # profile, and gives them low scores.
            quality.grade(quality.yaw_ratio(face.landmarks), useless=2, limit=0.9, ideal=0.15),
            quality.grade(face.score, useless=0.4, limit=0.62, ideal=0.95),
        )
        return Embedding.from_values(self.name, distance_to_cosine(vector)), quality_score

    def mouth_opening(self, rgb: np.ndarray, xyxy: Xyxy) -> float:
        points = _points(self._landmarker(np.ascontiguousarray(rgb), _rectangle(xyxy)))
        return lip_gap(points[_INNER_UPPER_LIP], points[_INNER_LOWER_LIP], *points[_NOSE_TO_CHIN])

    @cached_property
    def _landmarker(self) -> Any:
        return dlib.shape_predictor(str(self._weights["landmarks_68.dat"]))

    def _scan(self, rgb: np.ndarray) -> list[Face]:
        rgb = np.ascontiguousarray(rgb)
        with self._lock:
            boxes, margins, _ = self._detector.run(rgb, 0, _MIN_MARGIN)
        return [
            Face(
                float(1 / (1 + np.exp(-2 * margin))),
                (box.left(), box.top(), box.right(), box.bottom()),
                _five_landmarks(_points(self._aligner(rgb, box))),
            )
            for box, margin in zip(boxes, margins, strict=True)
        ]


def distance_to_cosine(vector: np.ndarray) -> np.ndarray:
    """Map descriptors so that two at distance d have a cosine near exp(-2 d²).

    dlib's descriptors are trained for distance and share a large mean, which puts even strangers
    at a cosine of 0.85. Fourier features depend on differences alone, and need no fitted mean.
    """
    angles = vector * np.sqrt(len(vector)) / _KERNEL_WIDTH
    return np.concatenate([np.cos(angles), np.sin(angles)])


def _rectangle(xyxy: Xyxy) -> Any:
    return dlib.rectangle(*(round(edge) for edge in xyxy))


def _points(shape: Any) -> np.ndarray:
    return np.array([(point.x, point.y) for point in shape.parts()], dtype=np.float64)


def _five_landmarks(points: np.ndarray) -> np.ndarray:
    """Estimate ArcFace's five landmarks from dlib's four eye corners and the base of the nose."""
    right, left, nose_base = points[:2].mean(axis=0), points[2:4].mean(axis=0), points[4]
    across = right - left
    down = np.array([-across[1], across[0]])
    down *= (nose_base - left) @ down / max(down @ down, 1e-9)
    mouth = (left + right) / 2 + 1.5 * down
    return np.array(
        [left, right, nose_base - 0.2 * down, mouth - 0.4 * across, mouth + 0.4 * across]
    )
