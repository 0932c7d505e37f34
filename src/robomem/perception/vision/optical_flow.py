"""Computes sparse optical flow between downscaled grey copies of two frames."""

from dataclasses import dataclass

import cv2
import numpy as np

from robomem.records.geometry import Xyxy

_SIDE_PX = 240
#: After blurring, sensor noise and compression change a pixel by fewer grey levels than this.
NOISE_LEVELS = 14
_MAX_STILL_PIXELS = 6
_MAX_CORNERS = 100
#: Lucas-Kanade stops after ten iterations, since a corner that has not converged by then is lost.
_TERMINATION = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)


def small_grey(rgb: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    # OpenCV's area interpolation is fast only for integer factors, so halve the image first.
    while max(grey.shape) >= 2 * _SIDE_PX and min(grey.shape) >= 2:
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if (scale := _SIDE_PX / max(grey.shape)) < 1:
        grey = cv2.resize(grey, [max(1, round(side * scale)) for side in grey.shape[::-1]])
    return cv2.GaussianBlur(grey, (3, 3), 0)


def is_still(before: np.ndarray, after: np.ndarray) -> bool:
    return int(np.count_nonzero(cv2.absdiff(before, after) > NOISE_LEVELS)) <= _MAX_STILL_PIXELS


@dataclass(frozen=True, eq=False)
class Flow:
    """Corners tracked from one frame to the next, in pixels of the full frame."""

    #: `points` and `shifts` both have shape (n, 2).
    points: np.ndarray
    shifts: np.ndarray
    #: Whether the second frame shows a different scene, as after a cut in a video.
    is_cut: bool = False

    def move(self, box: Xyxy) -> Xyxy:
        """Shift a box by the median flow inside it, or the whole image's if it has few corners."""
        if not len(self.points):
            return box
        inside = np.all((self.points >= box[:2]) & (self.points <= box[2:]), axis=1)
        dx, dy = np.median(self.shifts[inside] if inside.sum() >= 3 else self.shifts, axis=0)
        return box[0] + float(dx), box[1] + float(dy), box[2] + float(dx), box[3] + float(dy)


def flow_between(before: np.ndarray, after: np.ndarray, full_width: int) -> Flow:
    nothing = np.empty((0, 2))
    if is_still(before, after):
        return Flow(nothing, nothing)
    much_changed = bool(np.mean(cv2.absdiff(before, after) > NOISE_LEVELS) > 0.25)
    corners = cv2.goodFeaturesToTrack(before, _MAX_CORNERS, 0.01, 5)
    if corners is None:
        return Flow(nothing, nothing, much_changed)
    forward, found, _ = _track_points(before, after, corners)
    back, found_back, _ = _track_points(after, before, forward)
    returned = np.linalg.norm(back - corners, axis=2).ravel() < 1
    good = returned & (found.ravel() > 0) & (found_back.ravel() > 0)
    scale = full_width / before.shape[1]
    return Flow(
        corners.reshape(-1, 2)[good] * scale,
        (forward - corners).reshape(-1, 2)[good] * scale,
        much_changed and bool(good.mean() < 0.2),
    )


def _track_points(
    before: np.ndarray, after: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, ...]:
    return cv2.calcOpticalFlowPyrLK(
        before, after, points, points.copy(), winSize=(16, 16), criteria=_TERMINATION
    )
