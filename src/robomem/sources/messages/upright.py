"""Stands a rolled camera's pictures upright, since detectors miss things that lie on their side."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from robomem.records.geometry import Intrinsics
from robomem.sources.messages.optical_frames import Up

#: A roll this near to a quarter turn is rounded to it, which needs no resampling.
_SNAP_DEG = 20.0
#: The turn changes only when the roll has moved this far from it, since tracks do not survive that.
_HYSTERESIS_DEG = 25.0
#: A camera that looks within about 20 degrees of straight up or down has no roll to speak of.
_MIN_UP_IN_IMAGE = 0.35
#: A camera that seems to look 40 degrees upwards or more shows that the fixed frame is not level.
_LOOKS_UP = 0.64
#: The grey that detectors are trained to see as padding.
_PADDING = 114.0
_QUARTER_TURNS = {
    90: cv2.ROTATE_90_CLOCKWISE,
    180: cv2.ROTATE_180,
    270: cv2.ROTATE_90_COUNTERCLOCKWISE,
}


class RollTracker:
    """Chooses how far to turn a camera's pictures and its pose, clockwise in degrees."""

    def __init__(self, given_deg: float | None = None) -> None:
        self._given_deg = None if given_deg is None else given_deg % 360
        self.picture_deg = self.pose_deg = self._given_deg or 0.0
        self._is_world_level = True
        self._has_measured = False

    def update(self, up: Up | None) -> None:
        """Follow the direction against gravity, which is given in the optical frame."""
        if up and not up.is_certain and up.xyz[2] > _LOOKS_UP:
            self._is_world_level = False
            self.picture_deg = self.pose_deg = self._given_deg or 0.0
        if up is None or not (up.is_certain or self._is_world_level):
            return
        if math.hypot(*up.xyz[:2]) < _MIN_UP_IN_IMAGE:
            return
        roll_deg = (-90 - math.degrees(math.atan2(up.xyz[1], up.xyz[0]))) % 360
        if self._given_deg is not None:
            # If tf does not know of the roll, its pose already belongs to the upright picture.
            self.pose_deg = min(self._given_deg, 0.0, key=lambda deg: _apart_deg(deg, roll_deg))
        elif not self._has_measured or _apart_deg(roll_deg, self.picture_deg) > _HYSTERESIS_DEG:
            quarter_deg = 90 * round(roll_deg / 90) % 360
            is_near = _apart_deg(roll_deg, quarter_deg) <= _SNAP_DEG
            self.picture_deg = self.pose_deg = quarter_deg if is_near else round(roll_deg)
        self._has_measured = True


def _apart_deg(first: float, second: float) -> float:
    return abs((first - second + 180) % 360 - 180)


def turned_axes(degrees: float) -> np.ndarray:
    """Return the 4x4 transform from a turned picture's optical frame to the camera's own."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    matrix = np.eye(4)
    matrix[:2, :2] = np.round([[cos, sin], [-sin, cos]], 12)
    return matrix


@dataclass(frozen=True)
class Turn:
    """A clockwise turn of pictures of one size."""

    degrees: float
    width: int
    height: int
    intrinsics: Intrinsics | None = None

    @cached_property
    def _layout(self) -> tuple[np.ndarray, tuple[int, int], np.ndarray]:
        """The 2x3 affine map of pixels, the turned picture's size, and its focal lengths."""
        rotation, k = turned_axes(self.degrees)[:2, :2].T, self.intrinsics
        focal = np.array([k.fx, k.fy] if k else [1.0, 1.0])
        turned_focal = np.linalg.norm(rotation * focal, axis=1)
        linear = turned_focal[:, None] * rotation / focal
        own_size = np.array([self.width, self.height])
        # A larger picture would shrink things for the detector, so an oblique one loses its tips.
        size = np.minimum(np.round(np.abs(linear) @ own_size), own_size.max())
        shift = (size - 1) / 2 - linear @ (own_size - 1) / 2
        return np.c_[linear, shift], (int(size[0]), int(size[1])), turned_focal

    @property
    def affine(self) -> np.ndarray:
        return self._layout[0]

    @property
    def turned_intrinsics(self) -> Intrinsics | None:
        if (k := self.intrinsics) is None or not self.degrees:
            return k
        return Intrinsics(*self._layout[2].tolist(), *(self.affine @ (k.cx, k.cy, 1)).tolist())

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        """Turn a colour picture, or a depth image of floats."""
        if not self.degrees:
            return pixels
        if self.degrees in _QUARTER_TURNS:
            return cv2.rotate(pixels, _QUARTER_TURNS[int(self.degrees)])
        is_depth = pixels.dtype.kind == "f"
        flags, border = (cv2.INTER_NEAREST, math.nan) if is_depth else (cv2.INTER_LINEAR, _PADDING)
        size = self._layout[1]
        return cv2.warpAffine(pixels, self.affine, size, flags=flags, borderValue=(border,) * 3)


def turn_picture(rgb: np.ndarray, roll_deg: float | None) -> np.ndarray:
    """Turn a picture that has no pose, such as a video's frame, clockwise by a given roll."""
    return Turn((roll_deg or 0.0) % 360, rgb.shape[1], rgb.shape[0]).apply(rgb)
