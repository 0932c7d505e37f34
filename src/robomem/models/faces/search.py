"""Runs a face detector at the image scales that suit it."""

from collections.abc import Callable

import numpy as np

from robomem.models.boxes import clip
from robomem.models.images import pad, rescale
from robomem.records.perception_models import Face

#: A function that detects the faces in an image without resizing it.
Scan = Callable[[np.ndarray], list[Face]]

#: An image no larger than this is most likely one cropped face.
_CROP_PX = 200
_CLOSE_UP_PX = 112
_CLOSE_UP_CANVAS_PX = 192
#: A close-up's face spans at least this share of the image's shorter side.
_CLOSE_UP_SHARE = 0.4


def find_faces(scan: Scan, rgb: np.ndarray, scale: float) -> list[Face]:
    """Detect faces at `scale`, or in a shrunken, padded copy.

    The copy is needed because detectors miss a face that fills the image.
    """
    if max(rgb.shape[:2]) <= _CROP_PX:
        return _close_up(scan, rgb) or _whole(scan, rgb, scale)
    return _whole(scan, rgb, scale) or _close_up(scan, rgb)


def _whole(scan: Scan, rgb: np.ndarray, scale: float) -> list[Face]:
    image, factors = rescale(rgb, scale)
    return _restore(scan(image), rgb, factors, np.zeros(2))


def _close_up(scan: Scan, rgb: np.ndarray) -> list[Face]:
    image, factors = rescale(rgb, _CLOSE_UP_PX / max(rgb.shape[:2]))
    canvas, offset = pad(image, _CLOSE_UP_CANVAS_PX, _CLOSE_UP_CANVAS_PX, int(image.mean()))
    min_px = _CLOSE_UP_SHARE * min(rgb.shape[:2])
    faces = _restore(scan(canvas), rgb, factors, offset)
    return [face for face in faces if face.xyxy[3] - face.xyxy[1] >= min_px]


def _restore(
    faces: list[Face], rgb: np.ndarray, factors: np.ndarray, offset: np.ndarray
) -> list[Face]:
    """Map the faces back to the pixel coordinates of `rgb`, and sort them best first."""
    restored = []
    for face in sorted(faces, key=lambda face: -face.score):
        xyxy = (np.array(face.xyxy) - np.tile(offset, 2)) / np.tile(factors, 2)
        xyxy = clip(xyxy, rgb.shape[1], rgb.shape[0])
        if (xyxy[2:] - xyxy[:2] >= 1).all():
            landmarks = ((face.landmarks - offset) / factors).astype(np.float32)
            restored.append(Face(face.score, tuple(xyxy.tolist()), landmarks))
    return restored
