"""Removes lens distortion from images, by the models that `CameraInfo` names."""

import math
from functools import lru_cache

import cv2
import numpy as np

from robomem.sources.messages.cameras import Camera

#: Distortion that moves no pixel further than this is left, since resampling blurs the picture.
_MIN_SHIFT_PX = 1.0


def is_distorted(camera: Camera) -> bool:
    return _maps(camera) is not None


def undistort(pixels: np.ndarray, camera: Camera) -> np.ndarray:
    """Return a colour or depth image as a pinhole camera of the same intrinsics would take it."""
    maps = _maps(camera)
    if maps is None:
        return pixels
    is_depth = pixels.dtype.kind == "f"
    flags, border = (cv2.INTER_NEAREST, math.nan) if is_depth else (cv2.INTER_LINEAR, 0.0)
    return cv2.remap(pixels, *maps, flags, borderMode=cv2.BORDER_CONSTANT, borderValue=border)


def undistort_points(points: np.ndarray, camera: Camera) -> np.ndarray:
    """Move pixel coordinates of shape (n, 2) from the camera's image to the undistorted one."""
    if not is_distorted(camera):
        return points
    model = cv2.fisheye if camera.is_fisheye else cv2
    k, coefficients = _matrix(camera), np.array(camera.distortion)
    return model.undistortPoints(points.reshape(-1, 1, 2), k, coefficients, P=k).reshape(-1, 2)


def distort_points(points: np.ndarray, camera: Camera) -> np.ndarray:
    """Move pixel coordinates of shape (n, 2) from the undistorted image to the camera's."""
    maps = _maps(camera)
    if maps is None:
        return points
    u, v = np.clip(np.round(points), 0, (camera.width - 1, camera.height - 1)).astype(int).T
    return np.c_[maps[0][v, u], maps[1][v, u]]


def _matrix(camera: Camera) -> np.ndarray:
    k = camera.intrinsics
    return np.array([[k.fx, 0, k.cx], [0, k.fy, k.cy], [0, 0, 1]], float)


@lru_cache(maxsize=8)
def _maps(camera: Camera) -> tuple[np.ndarray, np.ndarray] | None:
    """Return where each undistorted pixel lies in the camera's image, or None if none moves."""
    if not camera.distortion:
        return None
    model = cv2.fisheye if camera.is_fisheye else cv2
    k, size = _matrix(camera), (camera.width, camera.height)
    u, v = model.initUndistortRectifyMap(
        k, np.array(camera.distortion), np.eye(3), k, size, cv2.CV_32FC1
    )
    shifts = np.hypot(u - np.arange(camera.width), v - np.arange(camera.height)[:, None])
    return (u, v) if shifts.max() > _MIN_SHIFT_PX else None
