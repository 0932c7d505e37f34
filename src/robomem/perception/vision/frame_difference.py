"""Measures what changed between two frames, after compensating for camera motion."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from robomem.perception.vision.optical_flow import NOISE_LEVELS, Flow
from robomem.records.boxes import pixels, scaled
from robomem.records.geometry import Xyxy

_KERNEL = np.ones((3, 3), np.uint8)
_MIN_CORNERS = 6


@dataclass(frozen=True)
class FrameDifference:
    """How much of an image changed. Both fields are fractions of the image's area."""

    #: The area that camera motion brought into view.
    uncovered: float
    #: The largest connected area that was already in view and has changed.
    patch: float


def change_between(
    before: np.ndarray, after: np.ndarray, flow: Flow, full_width: int, ignored: Iterable[Xyxy]
) -> FrameDifference:
    """Compare two downscaled grey frames. `flow` and `ignored` are in full-frame pixels."""
    scale = after.shape[1] / full_width
    in_view = np.ones_like(after)
    if (camera := _camera_motion(flow, scale)) is not None:
        size = after.shape[::-1]
        before = cv2.warpAffine(before, camera, size, borderMode=cv2.BORDER_REPLICATE)
        in_view = cv2.warpAffine(in_view, camera, size, flags=cv2.INTER_NEAREST)
    # Compare each pixel with its whole 3x3 neighbourhood, so that a slightly shifted edge is no
    # change.
    altered = (
        np.maximum(_outside_local_range(before, after), _outside_local_range(after, before))
        > NOISE_LEVELS
    )
    altered &= in_view > 0
    for box in ignored:
        altered[pixels(scaled(box, scale, scale), altered.shape)] = False
    patches = cv2.connectedComponents(altered.view(np.uint8))[1]
    areas = np.bincount(patches[altered])
    return FrameDifference(
        1 - cv2.countNonZero(in_view) / after.size,
        int(areas.max(initial=0)) / after.size,
    )


def _outside_local_range(reference: np.ndarray, image: np.ndarray) -> np.ndarray:
    brighter = cv2.subtract(image, cv2.dilate(reference, _KERNEL))
    return np.maximum(brighter, cv2.subtract(cv2.erode(reference, _KERNEL), image))


def _camera_motion(flow: Flow, scale: float) -> np.ndarray | None:
    if len(flow.points) < _MIN_CORNERS:
        return None
    # OpenCV seeds RANSAC the same way at every call, so the result is repeatable.
    return cv2.estimateAffine2D(
        flow.points * scale, (flow.points + flow.shifts) * scale, ransacReprojThreshold=0.7
    )[0]
