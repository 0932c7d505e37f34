"""Scores a face's quality for enrolment. Each measure maps to [0, 1], and 0.5 is the pass mark."""

import cv2
import numpy as np

from robomem.models.faces.alignment import CHIP_LANDMARKS, similarity_transform
from robomem.records.perception_models import Face


def grade(value: float, useless: float, limit: float, ideal: float) -> float:
    """Map a measure linearly to 0 at `useless`, 0.5 at `limit` and 1 at `ideal`, rising
    or falling.
    """
    sign = 1 if ideal > useless else -1
    return float(np.interp(sign * value, [sign * useless, sign * limit, sign * ideal], [0, 0.5, 1]))


def assess(face: Face, chip: np.ndarray, *model_grades: float) -> float:
    """Return the face's quality.

    The worst grade decides whether the face passes. The mean grade ranks the faces that pass.
    """
    grades = (
        grade(size_px(face), useless=12, limit=28, ideal=80),
        grade(sharpness(chip), useless=0.1, limit=0.24, ideal=0.45),
        *model_grades,
    )
    worst = min(grades)
    return worst if worst < 0.5 else (worst + float(np.mean(grades))) / 2


def size_px(face: Face) -> float:
    left, top, right, bottom = face.xyxy
    return float(np.sqrt((right - left) * (bottom - top)))


def yaw_ratio(landmarks: np.ndarray) -> float:
    """Return the nose's sideways offset from the eyes and mouth, in eye distances. 0 is frontal."""
    matrix = similarity_transform(landmarks, CHIP_LANDMARKS)
    x = landmarks @ matrix[0, :2]
    return float(abs(x[2] - x[[0, 1, 3, 4]].mean()) / max(x[1] - x[0], 1e-6))


def sharpness(chip: np.ndarray) -> float:
    """Return the ratio of fine to coarse contrast in an aligned face, which dim light does not
    change.
    """
    grey = cv2.cvtColor(chip, cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, middle, coarse = (
        cv2.GaussianBlur(grey, (0, 0), sigma)[40:100, 32:80] for sigma in (1, 2, 6)
    )
    return float((fine - middle).std() / max((middle - coarse).std(), 1e-3))
