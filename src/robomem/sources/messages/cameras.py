"""Camera models, and registration of depth images to a colour camera."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace

import cv2
import numpy as np

from robomem.records.geometry import Intrinsics
from robomem.sources.messages.fields import MalformedMessage, Message, decoding, frame_of

_RECTIFIED = re.compile(r"(?<![a-z])rect(ified)?(?![a-z])")
_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt")
#: These share OpenCV's coefficients: k1, k2, p1, p2, k3, k4, k5, k6, then prism and tilt terms.
_RADIAL_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "brown_conrady", "")
_RADIAL_COEFFICIENTS = 14


@dataclass(frozen=True)
class Camera:
    """A pinhole camera, and the distortion of its lens."""

    frame: str
    width: int
    height: int
    intrinsics: Intrinsics
    #: The distortion model's name, and its coefficients. There are none for a rectified image.
    lens: str = ""
    distortion: tuple[float, ...] = ()

    @classmethod
    def from_info(cls, info: Message, image_topic: str = "") -> Camera:
        """Build the model from a `CameraInfo`: from P if the topic's name says rectified, else from
        K.
        """
        with decoding("camera info"):
            # ROS 1 spells the matrices in capitals.
            k, p, d = (info.k, info.p, info.d) if hasattr(info, "k") else (info.K, info.P, info.D)
            is_rectified = not k[0] or bool(_RECTIFIED.search(image_topic))
            is_raw = not (is_rectified and p[0])
            values = (k[0], k[4], k[2], k[5]) if is_raw else (p[0], p[5], p[2], p[6])
            fx, fy, cx, cy = map(float, values)
            if not (fx > 0 and fy > 0 and math.isfinite(fx + fy + cx + cy)):
                raise MalformedMessage("the camera info has no focal length: it is not calibrated")
            width, height = int(info.width), int(info.height)
            if info.roi.width and info.roi.height:
                width, height = int(info.roi.width), int(info.roi.height)
                cx, cy = cx - int(info.roi.x_offset), cy - int(info.roi.y_offset)
            lens = info.distortion_model.strip().lower()
            distortion = () if is_rectified else _coefficients(lens, tuple(map(float, d)))
            return cls(frame_of(info), width, height, Intrinsics(fx, fy, cx, cy), lens, distortion)

    @property
    def is_fisheye(self) -> bool:
        return self.lens in _FISHEYE_MODELS

    def at_size(self, width: int, height: int) -> Camera:
        """Return the model for the same camera's image after binning or scaling."""
        x, y = width / (self.width or width), height / (self.height or height)
        k = self.intrinsics
        scaled = Intrinsics(k.fx * x, k.fy * y, (k.cx + 0.5) * x - 0.5, (k.cy + 0.5) * y - 0.5)
        return replace(self, width=width, height=height, intrinsics=scaled)

    def points(self, depth_m: np.ndarray) -> np.ndarray:
        """Return the points of an undistorted depth image in the optical frame, as (3, n)."""
        rows, columns = np.nonzero(np.isfinite(depth_m))
        k, z = self.intrinsics, depth_m[rows, columns]
        return np.stack([(columns - k.cx) / k.fx * z, (rows - k.cy) / k.fy * z, z])


def _coefficients(lens: str, given: tuple[float, ...]) -> tuple[float, ...]:
    """Return the distortion coefficients in the number that OpenCV takes, or none for a pinhole."""
    if not math.isfinite(sum(given)):
        raise MalformedMessage("the camera info's distortion is not finite")
    if lens in _FISHEYE_MODELS:  # Even with no coefficients, a fisheye is not a pinhole.
        return (*given, 0.0, 0.0, 0.0, 0.0)[:4]
    if not any(given):
        return ()
    if lens not in _RADIAL_MODELS or len(given) > _RADIAL_COEFFICIENTS:
        raise MalformedMessage(
            f"the distortion model {lens!r} is not supported; use a rectified image topic"
        )
    return given + (0.0,) * (_RADIAL_COEFFICIENTS - len(given))


def resize_depth(depth_m: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize by nearest neighbour, since interpolating would invent points between two surfaces."""
    if depth_m.shape == (height, width):
        return depth_m
    return cv2.resize(depth_m, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def register(
    depth_m: np.ndarray, source: Camera, target: Camera, source_to_target: np.ndarray
) -> np.ndarray:
    """Reproject an undistorted depth image of the size of `source` into the `target` camera."""
    own, wanted = source.intrinsics, target.intrinsics
    scale = min(1.0, own.fx / wanted.fx, own.fy / wanted.fy)
    return project(source.points(depth_m), source_to_target, target, scale)


def project(points: np.ndarray, to_target: np.ndarray, target: Camera, scale: float) -> np.ndarray:
    """Return the depth image of points of shape (3, n). The nearest point in each pixel is kept.

    They are projected onto a grid of `scale` times the image's size. On a grid that is finer than
    the points, they would leave a lattice of holes.
    """
    points = to_target[:3, :3] @ points + to_target[:3, 3:]
    x, y, z = points[:, points[2] > 1e-3]
    grid = target.at_size(max(1, int(target.width * scale)), max(1, int(target.height * scale)))
    k = grid.intrinsics
    columns = np.floor(x / z * k.fx + k.cx + 0.5).astype(np.int64)
    rows = np.floor(y / z * k.fy + k.cy + 0.5).astype(np.int64)
    inside = (columns >= 0) & (columns < grid.width) & (rows >= 0) & (rows < grid.height)
    nearest = np.full(grid.height * grid.width, np.inf, np.float32)
    np.minimum.at(nearest, (rows * grid.width + columns)[inside], z[inside].astype(np.float32))
    nearest[np.isinf(nearest)] = np.nan
    return resize_depth(nearest.reshape(grid.height, grid.width), target.width, target.height)
