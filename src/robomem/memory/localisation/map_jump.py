"""Spreads the correction of one localisation jump back along the robot's recent path."""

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
    #: The total distance that the robot had travelled by this time.
    travelled_m: float
    body_in_odom: np.ndarray
    camera_in_odom: Pose


def angle_of(matrix: np.ndarray) -> float:
    return math.acos(min(1.0, max(-1.0, (np.trace(matrix[:3, :3]) - 1) / 2)))


class MapJump:
    """The correction from one localisation jump, for each point of the robot's recent path.

    It applies in full at the latest pose, and fades to zero over the preceding `span_m` of travel.
    """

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
        weights = np.array(
            [1 - (steps[-1].travelled_m - step.travelled_m) / span_m for step in steps]
        )
        rotation = cv2.Rodrigues(correction[:3, :3])[0]
        self._rotations = np.array([cv2.Rodrigues(weight * rotation)[0] for weight in weights])
        path = np.array([(odom_in_map @ (*step.body_in_odom, 1.0))[:3] for step in steps])
        # A heading error rotates every later step, so undo that first. The remaining offset is then
        # spread along the path.
        strides = np.diff(path, axis=0, prepend=path[:1])
        rotated_path = path[0] + np.einsum("nij,nj->ni", self._rotations, strides).cumsum(axis=0)
        residual = (correction @ (*path[-1], 1.0))[:3] - rotated_path[-1]
        self._path, self._corrected_path = path, rotated_path + weights[:, None] * residual

    def transform_for(self, start: datetime, end: datetime, camera_in_odom: Pose) -> RigidTransform:
        """Return the correction for a measurement made from this pose between `start` and `end`."""
        first, last = (max(bisect_right(self._times, time) - 1, 0) for time in (start, end))
        wanted = camera_in_odom.matrix
        index = min(
            range(first, last + 1),
            key=lambda i: float(np.abs(self._steps[i].camera_in_odom.matrix - wanted).sum()),
        )
        matrix = np.eye(4)
        matrix[:3, :3] = self._rotations[index]
        matrix[:3, 3] = self._corrected_path[index] - self._rotations[index] @ self._path[index]
        return RigidTransform(matrix, self.whole.source, self.whole.target)
