"""One jump of the map, spread back along the way over which the error built up."""

import math
from bisect import bisect_right
from datetime import datetime
from typing import NamedTuple

import cv2
import numpy as np

from robomem.memory.localisation.rigid_transform import RigidTransform, Space
from robomem.records.geometry import Pose


class OdometrySample(NamedTuple):
    time: datetime
    #: How far the robot had come by then.
    way_m: float
    body_in_odom: np.ndarray
    camera_in_odom: Pose


def angle_of(matrix: np.ndarray) -> float:
    return math.acos(min(1.0, max(-1.0, (np.trace(matrix[:3, :3]) - 1) / 2)))


class MapJump:
    """The last step takes the whole correction, and one `span_m` earlier takes none."""

    def __init__(
        self,
        correction: np.ndarray,
        source: Space,
        target: Space,
        odom_in_map: np.ndarray,
        steps: list[OdometrySample],
        span_m: float,
    ):
        self.whole = RigidTransform(correction, source, target)
        self.since = steps[0].time
        self._steps = steps
        self._times = [step.time for step in steps]
        shares = np.array([1 - (steps[-1].way_m - step.way_m) / span_m for step in steps])
        turn = cv2.Rodrigues(correction[:3, :3])[0]
        self._turns = np.array([cv2.Rodrigues(share * turn)[0] for share in shares])
        path = np.array([(odom_in_map @ (*step.body_in_odom, 1.0))[:3] for step in steps])
        # A wrong heading bends all the way that follows. What that leaves over is spread evenly.
        strides = np.diff(path, axis=0, prepend=path[:1])
        unbent = path[0] + np.einsum("nij,nj->ni", self._turns, strides).cumsum(axis=0)
        left_over = (correction @ (*path[-1], 1.0))[:3] - unbent[-1]
        self._path, self._true_path = path, unbent + shares[:, None] * left_over

    def shift_for(self, start: datetime, end: datetime, camera_in_odom: Pose) -> RigidTransform:
        """For what was measured from that pose, at some time from `start` to `end`."""
        first, last = (max(bisect_right(self._times, time) - 1, 0) for time in (start, end))
        wanted = camera_in_odom.matrix
        index = min(
            range(first, last + 1),
            key=lambda i: float(np.abs(self._steps[i].camera_in_odom.matrix - wanted).sum()),
        )
        matrix = np.eye(4)
        matrix[:3, :3] = self._turns[index]
        matrix[:3, 3] = self._true_path[index] - self._turns[index] @ self._path[index]
        return RigidTransform(matrix, self.whole.source, self.whole.target)
