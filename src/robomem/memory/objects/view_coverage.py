"""Measures how much of a view earlier ones have shown, by projecting its depth image into them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import cv2
import numpy as np

from robomem.memory.view_context import ViewContext
from robomem.records.geometry import Pose
from robomem.records.images import decode_jpeg

_COLUMNS, _ROWS = 32, 24
_MIN_DEPTH_SHARE = 0.5
_DEPTH_TOLERANCE, _COLOUR_TOLERANCE = 0.15, 20
#: A surface that is now this many times nearer shows detail that the earlier view did not.
_MAX_APPROACH = 1.5
_MAX_BASELINE_M = 3.0


@dataclass(frozen=True, eq=False)
class CoarseView:
    """A view's depth and colour on a coarse grid."""

    time: datetime
    camera: Pose
    #: The focal lengths and the principal point, in grid cells.
    focal: np.ndarray
    centre: np.ndarray
    depth_m: np.ndarray
    rgb: np.ndarray

    @classmethod
    def of(cls, context: ViewContext) -> "CoarseView | None":
        """Return None unless the view has a picture, a trusted pose and depth for most of it."""
        view, size = context.view, (_COLUMNS, _ROWS)
        camera, lens, depth_m = view.viewpoint.camera, view.intrinsics, context.depth_m
        if not (camera and lens and context.frame_jpeg) or depth_m is None or context.pose_error_m:
            return None
        depth_m = cv2.resize(depth_m.astype("f"), size, interpolation=cv2.INTER_NEAREST_EXACT)
        if np.isfinite(depth_m).mean() < _MIN_DEPTH_SHARE:
            return None
        scale = np.divide(size, (view.width, view.height))
        rgb = cv2.resize(decode_jpeg(context.frame_jpeg), size, interpolation=cv2.INTER_AREA)
        focal, centre = scale * (lens.fx, lens.fy), scale * (lens.cx, lens.cy)
        return cls(context.time, camera, focal, centre, depth_m, rgb)

    def share_shown_by(self, others: Iterable["CoarseView"]) -> float:
        """Return the share of this view that the others show, unchanged and about as closely."""
        rows, columns = np.nonzero(np.isfinite(self.depth_m))
        depths_m, colours = self.depth_m[rows, columns], self.rgb[rows, columns].astype(int)
        rays = (np.column_stack([columns, rows]) + 0.5 - self.centre) / self.focal
        points = np.column_stack([rays * depths_m[:, None], depths_m, np.ones(len(rows))])
        shown = np.zeros(len(rows), bool)
        for other in others:
            apart_m = other.camera.position.distance_m(self.camera.position)
            if apart_m is not None and apart_m <= _MAX_BASELINE_M:
                there = points @ (np.linalg.inv(other.camera.matrix) @ self.camera.matrix).T
                is_close = there[:, 2] <= _MAX_APPROACH * depths_m
                shown |= is_close & other._shows(there[:, :3], colours)
        # What has no depth cannot be compared, and so counts as new.
        return int(shown.sum()) / self.depth_m.size

    def _shows(self, points: np.ndarray, colours: np.ndarray) -> np.ndarray:
        """Return which points of the optical frame lie on a surface of their colour."""
        depths_m = np.maximum(points[:, 2], 1e-3)
        cells = np.floor(points[:, :2] / depths_m[:, None] * self.focal + self.centre).astype(int)
        inside = cells.clip(0, (_COLUMNS - 1, _ROWS - 1))
        at = inside[:, 1], inside[:, 0]
        # A cell's neighbours count too, since a point may fall between cells.
        darkest, brightest = (
            extreme(self.rgb, np.ones((3, 3), np.uint8))[at].astype(int)
            for extreme in (cv2.erode, cv2.dilate)
        )
        return (
            (cells == inside).all(axis=1)
            & (np.abs(self.depth_m[at] - depths_m) <= _DEPTH_TOLERANCE * depths_m)
            & (np.maximum(darkest - colours, colours - brightest).max(axis=1) <= _COLOUR_TOLERANCE)
        )
