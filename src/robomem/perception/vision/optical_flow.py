"""How the picture changed between two frames, from small grey copies."""

from dataclasses import dataclass

import cv2
import numpy as np

from robomem.records.geometry import Xyxy

_SIDE_PX = 240
#: Sensor noise and compression stay under this many grey levels once blurred.
NOISE_LEVELS = 14
_STILL_PIXELS = 6
_MOST_CORNERS = 100
#: A corner that has not settled after ten steps is lost anyway.
_SETTLED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)


def small_grey(rgb: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    # OpenCV averages areas quickly only by whole factors.
    while max(grey.shape) >= 2 * _SIDE_PX and min(grey.shape) >= 2:
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if (scale := _SIDE_PX / max(grey.shape)) < 1:
        grey = cv2.resize(grey, [max(1, round(side * scale)) for side in grey.shape[::-1]])
    return cv2.GaussianBlur(grey, (3, 3), 0)


def is_still(before: np.ndarray, after: np.ndarray) -> bool:
    return int(np.count_nonzero(cv2.absdiff(before, after) > NOISE_LEVELS)) <= _STILL_PIXELS


@dataclass(frozen=True, eq=False)
class Flow:
    """Corners followed from one frame to the next, in pixels of the full frame."""

    #: Both have shape (n, 2).
    points: np.ndarray
    shifts: np.ndarray
    #: The second frame shows something else altogether.
    is_cut: bool = False

    def move(self, box: Xyxy) -> Xyxy:
        """Carry a box along with the corners in it, or else with the whole picture."""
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
    corners = cv2.goodFeaturesToTrack(before, _MOST_CORNERS, 0.01, 5)
    if corners is None:
        return Flow(nothing, nothing, much_changed)
    onward, found, _ = _follow(before, after, corners)
    back, found_back, _ = _follow(after, before, onward)
    returned = np.linalg.norm(back - corners, axis=2).ravel() < 1
    good = returned & (found.ravel() > 0) & (found_back.ravel() > 0)
    scale = full_width / before.shape[1]
    return Flow(
        corners.reshape(-1, 2)[good] * scale,
        (onward - corners).reshape(-1, 2)[good] * scale,
        much_changed and bool(good.mean() < 0.2),
    )


def _follow(before: np.ndarray, after: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, ...]:
    return cv2.calcOpticalFlowPyrLK(
        before, after, points, points.copy(), winSize=(16, 16), criteria=_SETTLED
    )
