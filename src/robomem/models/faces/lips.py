"""Measures how far a mouth is open, from dense face landmarks."""

import numpy as np

#: The distance from the top of the nose to the chin, as a fraction of the face's height.
_NOSE_TO_CHIN = 0.65


def lip_gap(upper: np.ndarray, lower: np.ndarray, nose_top: np.ndarray, chin: np.ndarray) -> float:
    """Return the gap between the lips' inner edges, each of shape (n, 2), in face heights.

    It is measured along the face's own axis, so that neither a tilt nor a stale box changes it.
    """
    gap, down = lower.mean(axis=0) - upper.mean(axis=0), chin - nose_top
    return max(0.0, float(gap @ down / max(down @ down, 1e-9))) * _NOSE_TO_CHIN
