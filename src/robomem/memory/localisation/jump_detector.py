"""Detects localisation jumps by watching the transform between the odometry and map frames."""

import math
from collections import deque
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from robomem.memory.localisation.map_jump import MapJump, OdometrySample, angle_of
from robomem.memory.localisation.rigid_transform import Space, space_of
from robomem.records.geometry import Viewpoint

#: A localiser correction that moves observed points by over `_JUMP_M` is a jump. A smaller one over
#: `_FIX_M` is a routine fix.
_JUMP_M, _FIX_M = 0.2, 1e-4
_TYPICAL_RANGE_M = 2.0
#: Odometry is assumed to drift by at most this fraction of the distance travelled, which bounds how
#: far back a jump's error began.
_MAX_DRIFT_RATIO = 0.1
#: A jump larger than this is not treated as drift: the robot was carried, or started with a wrong
#: pose.
_KIDNAPPED_M = 3.0
#: Turning in place adds odometry error too, so each radian counts as this much travel.
_TRAVEL_PER_RADIAN_M = 0.2
_STEP_M, _MAX_STEPS = 0.05, 4000
_MAX_SPEED_M_PER_S, _MAX_SPEED_RAD_PER_S = 3.0, 4.0

#: The pose is distrusted for this long after a jump, since another jump often follows.
_SETTLING = timedelta(seconds=3)
#: The localiser counts as lost if it gave `_REGULAR_FIXES` fixes within `_REGULAR_TRAVEL_M` of
#: travel, and then none over the same distance.
_REGULAR_FIXES, _REGULAR_TRAVEL_M = 4, 3.0
#: After this much travel without a fix, the localiser no longer counts as lost. It is assumed to
#: have nothing to correct.
_MAX_TRAVEL_WITHOUT_FIX_M = 30.0
_POOR_ERROR_M = 0.5


@dataclass(frozen=True, eq=False)
class _PoseReading:
    time: datetime
    space: Space
    odom_in_map: np.ndarray
    body_in_odom: np.ndarray


def is_possible_motion(distance_m: float, angle: float, seconds: float) -> bool:
    """Return False for a step that no robot makes in that time, as at an odometry reset."""
    seconds += 0.1
    return distance_m <= _MAX_SPEED_M_PER_S * seconds and angle <= _MAX_SPEED_RAD_PER_S * seconds


class JumpDetector:
    def __init__(self) -> None:
        self._last: _PoseReading | None = None
        self._steps: deque[OdometrySample] = deque(maxlen=_MAX_STEPS)
        self._travelled_m = 0.0
        self._fixes_at_m: deque[float] = deque(maxlen=_REGULAR_FIXES)
        self._jumped: datetime | None = None
        self._is_doubted = False

    def pose_error_m(self, time: datetime) -> float:
        """Return the possible pose error while localisation is poor, and otherwise 0."""
        fixes = self._fixes_at_m
        regular = len(fixes) == _REGULAR_FIXES and fixes[-1] - fixes[0] <= _REGULAR_TRAVEL_M
        silent = (
            regular
            and _REGULAR_TRAVEL_M < self._travelled_m - fixes[-1] < _MAX_TRAVEL_WITHOUT_FIX_M
        )
        settling = self._jumped is not None and abs(time - self._jumped) < _SETTLING
        return _POOR_ERROR_M if silent or settling or self._is_doubted else 0.0

    def follow(self, viewpoint: Viewpoint, time: datetime) -> MapJump | None:
        """Record the robot's next pose, and return the jump of the map that it reveals, if any."""
        self._is_doubted = viewpoint.localisation == "poor"
        if viewpoint.localisation != "good":
            # The error arose while the localiser was in doubt, so its correction must not reach
            # back to what was seen before.
            self._last = None
            return None
        camera, in_odom, body = viewpoint.camera, viewpoint.camera_in_odom, viewpoint.pose
        last = self._last
        if camera is None or in_odom is None or body is None or (last and time < last.time):
            return None
        odom_in_map = camera.matrix @ np.linalg.inv(in_odom.matrix)
        body_in_odom = np.linalg.inv(odom_in_map) @ body.matrix
        now = self._last = _PoseReading(time, space_of(camera), odom_in_map, body_in_odom)
        found_map = last is not None and last.space == space_of(in_odom) != now.space
        if (
            last is None
            or not self._advance(last, now)
            or (last.space != now.space and not found_map)
        ):
            self._steps.clear()
            self._fixes_at_m.clear()
            last = now
        if not self._steps or self._travelled_m - self._steps[-1].travelled_m >= _STEP_M:
            self._steps.append(
                OdometrySample(time, self._travelled_m, body_in_odom[:3, 3], in_odom)
            )
        return self._compare(last, now)

    def _advance(self, last: _PoseReading, now: _PoseReading) -> bool:
        """Add up the distance travelled.

        Return False for impossible motion, as at an odometry reset.
        """
        motion = np.linalg.inv(last.body_in_odom) @ now.body_in_odom
        distance_m, angle = float(np.linalg.norm(motion[:3, 3])), angle_of(motion)
        self._travelled_m += distance_m + _TRAVEL_PER_RADIAN_M * angle
        return is_possible_motion(distance_m, angle, (now.time - last.time).total_seconds())

    def _compare(self, last: _PoseReading, now: _PoseReading) -> MapJump | None:
        correction = now.odom_in_map @ np.linalg.inv(last.odom_in_map)
        before, after = (each.odom_in_map @ now.body_in_odom for each in (last, now))
        size_m = math.dist(before[:3, 3], after[:3, 3]) + _TYPICAL_RANGE_M * angle_of(correction)
        if size_m < _FIX_M and last.space == now.space:
            return None
        fixed_at_m = self._fixes_at_m[-1] if self._fixes_at_m else self._steps[0].travelled_m
        self._fixes_at_m.append(self._travelled_m)
        if size_m < _JUMP_M and last.space == now.space:
            return None

        self._jumped = now.time
        if size_m > _KIDNAPPED_M or last.space != now.space:
            first = next(
                (step for step in self._steps if step.travelled_m >= fixed_at_m), self._steps[-1]
            )
            steps, span_m = [s for s in self._steps if s.travelled_m >= first.travelled_m], math.inf
        else:
            moved_m = max(math.dist(before[:3, 3], after[:3, 3]), size_m / 2)
            span_m = max(self._travelled_m - fixed_at_m, moved_m / _MAX_DRIFT_RATIO)
            steps = [step for step in self._steps if step.travelled_m >= self._travelled_m - span_m]
        return MapJump(correction, last.space, now.space, last.odom_in_map, steps, span_m)
