"""Converts boxes and points between a camera's own image and the frame that was made from it."""

from dataclasses import dataclass

import cv2
import numpy as np

from robomem.records.geometry import Xyxy, Xyz
from robomem.sources.messages.cameras import Camera
from robomem.sources.messages.lenses import distort_points, undistort_points
from robomem.sources.messages.upright import Turn

#: A box is carried by the ellipse inside it. Its corners would make it grow in an oblique turn.
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_CIRCLE = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]


@dataclass(frozen=True, eq=False)
class PixelMapping:
    """What was done to an image, in order: it was scaled, undistorted and turned."""

    scale: float
    camera: Camera | None
    turn: Turn
    #: The 4x4 transform from the frame's upright optical axes to the tf frame that it was put in.
    axes: np.ndarray

    @property
    def image_size(self) -> tuple[float, float]:
        """The width and height of the camera's own image."""
        return self.turn.width / self.scale, self.turn.height / self.scale

    def box_in_frame(self, box: Xyxy) -> Xyxy:
        points = _outline(box) * self.scale - 0.5
        points = undistort_points(points, self.camera) if self.camera else points
        return _bounds(_transformed(points, self.turn.affine) + 0.5)

    def box_in_image(self, box: Xyxy) -> Xyxy:
        points = _transformed(_outline(box) - 0.5, cv2.invertAffineTransform(self.turn.affine))
        points = distort_points(points, self.camera) if self.camera else points
        return _bounds((points + 0.5) / self.scale)

    def point_in_tf_frame(self, xyz: Xyz) -> Xyz:
        x, y, z = (self.axes[:3, :3] @ xyz).tolist()
        return x, y, z


def _outline(box: Xyxy) -> np.ndarray:
    low, high = np.array(box, float).reshape(2, 2)
    return (low + high) / 2 + _CIRCLE * (high - low) / 2


def _transformed(points: np.ndarray, affine: np.ndarray) -> np.ndarray:
    return points @ affine[:, :2].T + affine[:, 2]


def _bounds(points: np.ndarray) -> Xyxy:
    left, top, right, bottom = np.r_[points.min(axis=0), points.max(axis=0)].round(3).tolist()
    return left, top, right, bottom
