"""Aligns faces into chips: upright crops of a standard size."""

import cv2
import numpy as np

from robomem.models.images import rescale

CHIP_PX = 112
#: Where ArcFace models expect the five landmarks in a chip.
CHIP_LANDMARKS = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)


def similarity_transform(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the (2, 3) similarity transform that best maps the (n, 2) points to the targets."""
    source, target = (xy[:, 0] + 1j * xy[:, 1] for xy in (points, targets))
    centred = source - source.mean()
    turn = np.vdot(centred, target - target.mean()) / max(np.vdot(centred, centred).real, 1e-9)
    shift = target.mean() - turn * source.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def warp(rgb: np.ndarray, matrix: np.ndarray, side_px: int) -> np.ndarray:
    scale = float(np.hypot(*matrix[0, :2]))
    if 0 < scale < 0.5:  # Shrink the image first, since warping alone would alias.
        rgb, factors = rescale(rgb, scale)
        matrix = matrix / [*factors, 1]
    return cv2.warpAffine(rgb, matrix, (side_px, side_px))


def aligned_chip(rgb: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    return warp(rgb, similarity_transform(landmarks, CHIP_LANDMARKS), CHIP_PX)
