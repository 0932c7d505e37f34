"""Tests how well a camera's motion explains the change between two of its RGB-D frames."""

from dataclasses import dataclass

import cv2
import numpy as np

from robomem.records.images import shrink
from robomem.sources.messages.cameras import Camera, resize_depth

_SIDE_PX, _BLUR_PX = 80, 1.0
_MIN_POINTS = 100
_MIN_OVERLAP = 0.3
#: The standard deviation of grey levels below which a picture is too plain to show motion.
_MIN_CONTRAST = 3.0


@dataclass(frozen=True, eq=False)
class Thumbnail:
    stamp_ns: int
    grey: np.ndarray
    camera: Camera
    #: Points in the optical frame, of shape (3, n), and the grey level of each.
    points: np.ndarray
    levels: np.ndarray


def thumbnail(
    stamp_ns: int, rgb: np.ndarray, depth_m: np.ndarray, camera: Camera
) -> Thumbnail | None:
    """Return a small copy of a frame, or None if it has too little depth or texture."""
    sharp = cv2.cvtColor(shrink(rgb, _SIDE_PX), cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = cv2.GaussianBlur(sharp, (0, 0), _BLUR_PX)
    camera = camera.at_size(grey.shape[1], grey.shape[0])
    depth_m = resize_depth(depth_m, camera.width, camera.height)
    points, levels = camera.points(depth_m), grey[np.isfinite(depth_m)]
    if len(levels) < _MIN_POINTS or levels.std() < _MIN_CONTRAST:
        return None
    return Thumbnail(stamp_ns, grey, camera, points, levels)


def mismatch(first: Thumbnail, second: Thumbnail, first_to_second: np.ndarray) -> float:
    """Return 1 minus the correlation of the second picture with the first, moved into it."""
    x, y, z = first_to_second[:3, :3] @ first.points + first_to_second[:3, 3:]
    k, ahead = second.camera.intrinsics, np.maximum(z, 1e-3)
    u, v = (x / ahead * k.fx + k.cx, y / ahead * k.fy + k.cy)
    height, width = second.grey.shape
    inside = (z > 0) & (u >= 0) & (u <= width - 1) & (v >= 0) & (v <= height - 1)
    if inside.mean() < _MIN_OVERLAP:
        return 1.0
    u, v = (each[None, inside].astype(np.float32) for each in (u, v))
    found, expected = cv2.remap(second.grey, u, v, cv2.INTER_LINEAR)[0], first.levels[inside]
    if min(found.std(), expected.std()) < _MIN_CONTRAST / 2:
        return 1.0
    return 1 - float(np.corrcoef(found, expected)[0, 1])
