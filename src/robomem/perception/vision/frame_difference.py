"""What a picture shows that an earlier one did not, once the camera's motion is taken out."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from robomem.perception.vision.optical_flow import NOISE_LEVELS, Flow
from robomem.records.boxes import pixels, scaled
from robomem.records.geometry import Xyxy

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_FEWEST_CORNERS = 6


@dataclass(frozen=True)
class FrameDifference:
    """Both are shares of the picture."""

    #: Was out of view before.
    uncovered: float
    #: The largest patch that was in view, and looks otherwise now.
    patch: float


def change_between(
    before: np.ndarray, after: np.ndarray, flow: Flow, full_width: int, ignored: Iterable[Xyxy]
) -> FrameDifference:
    """Of two small grey frames. `flow` and `ignored` are in pixels of the full frame."""
    scale = after.shape[1] / full_width
    in_view = np.ones_like(after)
    if (camera := _camera_motion(flow, scale)) is not None:
        size = after.shape[::-1]
        before = cv2.warpAffine(before, camera, size, borderMode=cv2.BORDER_REPLICATE)
        in_view = cv2.warpAffine(in_view, camera, size, flags=cv2.INTER_NEAREST)
    # An edge that has merely shifted a little stays within the range of its old neighbours.
    altered = np.maximum(_beyond(before, after), _beyond(after, before)) > NOISE_LEVELS
    altered &= in_view > 0
    for box in ignored:
        altered[pixels(scaled(box, scale, scale), altered.shape)] = False
    patches = cv2.connectedComponents(altered.view(np.uint8))[1]
    areas = np.bincount(patches[altered])
    return FrameDifference(
        1 - cv2.countNonZero(in_view) / after.size,
        int(areas.max(initial=0)) / after.size,
    )


def _beyond(reference: np.ndarray, image: np.ndarray) -> np.ndarray:
    brighter = cv2.subtract(image, cv2.dilate(reference, _NEIGHBOURS))
    return np.maximum(brighter, cv2.subtract(cv2.erode(reference, _NEIGHBOURS), image))


def _camera_motion(flow: Flow, scale: float) -> np.ndarray | None:
    if len(flow.points) < _FEWEST_CORNERS:
        return None
    # OpenCV seeds this search alike at every call, so the result is repeatable.
    return cv2.estimateAffine2D(
        flow.points * scale, (flow.points + flow.shifts) * scale, ransacReprojThreshold=0.7
    )[0]
