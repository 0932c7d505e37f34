"""Pinhole camera models, and registration of depth images to a colour camera."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

import cv2
import numpy as np

from robomem.records.geometry import Intrinsics
from robomem.sources.messages.fields import MalformedMessage, Message, decoding, frame_of

_RECTIFIED = re.compile(r"(?<![a-z])rect(ified)?(?![a-z])")


@dataclass(frozen=True)
class Camera:
    """A pinhole camera model, without lens distortion."""

    frame: str
    width: int
    height: int
    intrinsics: Intrinsics

    @classmethod
    def from_info(cls, info: Message, image_topic: str = "") -> Camera:
        """Build the model from a `CameraInfo`: from P if the topic's name says rectified, else from
        K.
        """
        with decoding("camera info"):
            # ROS 1 spells the matrices in capitals.
            k, p = (info.k, info.p) if hasattr(info, "k") else (info.K, info.P)
            is_raw = k[0] and not (p[0] and _RECTIFIED.search(image_topic))
            values = (k[0], k[4], k[2], k[5]) if is_raw else (p[0], p[5], p[2], p[6])
            fx, fy, cx, cy = map(float, values)
            if not (fx > 0 and fy > 0 and math.isfinite(fx + fy + cx + cy)):
                raise MalformedMessage("the camera info has no focal length: it is not calibrated")
            width, height = int(info.width), int(info.height)
            if info.roi.width and info.roi.height:
                width, height = int(info.roi.width), int(info.roi.height)
                cx, cy = cx - int(info.roi.x_offset), cy - int(info.roi.y_offset)
            return cls(frame_of(info), width, height, Intrinsics(fx, fy, cx, cy))

    def at_size(self, width: int, height: int) -> Camera:
        """Return the model for the same camera's image after binning or scaling."""
        x, y = width / (self.width or width), height / (self.height or height)
        k = self.intrinsics
        scaled = Intrinsics(k.fx * x, k.fy * y, (k.cx + 0.5) * x - 0.5, (k.cy + 0.5) * y - 0.5)
        return Camera(self.frame, width, height, scaled)


def resize_depth(depth_m: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize by nearest neighbour, since interpolating would invent points between two surfaces."""
    if depth_m.shape == (height, width):
        return depth_m
    return cv2.resize(depth_m, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def register(
    depth_m: np.ndarray, source: Camera, target: Camera, source_to_target: np.ndarray
) -> np.ndarray:
    """Reproject a depth image into the `target` camera. The nearest point in each pixel is kept."""
    k = source.at_size(depth_m.shape[1], depth_m.shape[0]).intrinsics
    rows, columns = np.nonzero(np.isfinite(depth_m))
    z = depth_m[rows, columns]
    points = np.stack([(columns - k.cx) / k.fx * z, (rows - k.cy) / k.fy * z, z])
    points = source_to_target[:3, :3] @ points + source_to_target[:3, 3:]
    x, y, z = points[:, points[2] > 1e-3]

    # Project onto a grid no finer than the depth camera's own. On a finer one, the points would
    # leave a lattice of holes.
    scale = min(1.0, k.fx / target.intrinsics.fx, k.fy / target.intrinsics.fy)
    grid = target.at_size(max(1, int(target.width * scale)), max(1, int(target.height * scale)))
    k = grid.intrinsics
    columns = np.floor(x / z * k.fx + k.cx + 0.5).astype(np.int64)
    rows = np.floor(y / z * k.fy + k.cy + 0.5).astype(np.int64)
    inside = (columns >= 0) & (columns < grid.width) & (rows >= 0) & (rows < grid.height)
    nearest = np.full(grid.height * grid.width, np.inf, np.float32)
    np.minimum.at(nearest, (rows * grid.width + columns)[inside], z[inside].astype(np.float32))
    nearest[np.isinf(nearest)] = np.nan
    return resize_depth(nearest.reshape(grid.height, grid.width), target.width, target.height)
