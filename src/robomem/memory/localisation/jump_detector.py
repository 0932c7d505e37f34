"""Follows the robot's odometry and its localiser, and notices when the map jumps."""

import math
from collections import deque
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from robomem.memory.localisation.map_jump import MapJump, OdometrySample, angle_of
from robomem.memory.localisation.rigid_transform import Space, space_of
from robomem.records.geometry import Viewpoint

#: A correction that moves what the robot sees by more than this is a jump, and less is a fix.
_JUMP_M, _FIX_M = 0.2, 1e-4
_TYPICAL_RANGE_M = 2.0
#: Odometry drifts by at most this share of the way, so a jump has built up over at least that far.
_MOST_DRIFT = 0.1
#: No drift explains a larger jump: the robot was carried, or began at a wrong pose.
_LOST_M = 3.0
#: Turning on the spot rolls the wheels too.
_WAY_PER_RADIAN_M = 0.2
_STEP_M, _MOST_STEPS = 0.05, 4000
_FASTEST_M_PER_S, _FASTEST_RAD_PER_S = 3.0, 4.0

#: A localiser often jumps again soon after.
_SETTLING = timedelta(seconds=3)
#: One that gave this many fixes within this way, and then none for as far, has lost its bearings.
_REGULAR_FIXES, _REGULAR_WAY_M = 4, 3.0
#: Silent for longer still, it is taken to have nothing to correct.
_LONGEST_SILENCE_M = 30.0
_POOR_ERROR_M = 0.5


@dataclass(frozen=True, eq=False)
class _Reading:
    time: datetime
    space: Space
    odom_in_map: np.ndarray
    body_in_odom: np.ndarray


class JumpDetector:
    def __init__(self) -> None:
        self._last: _Reading | None = None
        self._steps: deque[OdometrySample] = deque(maxlen=_MOST_STEPS)
        self._way_m = 0.0
        self._fixes_at_m: deque[float] = deque(maxlen=_REGULAR_FIXES)
        self._jumped: datetime | None = None

    def pose_error_m(self, time: datetime) -> float:
        """How far off the pose may be while localisation is poor; 0 while it is good."""
        fixes = self._fixes_at_m
        regular = len(fixes) == _REGULAR_FIXES and fixes[-1] - fixes[0] <= _REGULAR_WAY_M
        silent = regular and _REGULAR_WAY_M < self._way_m - fixes[-1] < _LONGEST_SILENCE_M
        settling = self._jumped is not None and abs(time - self._jumped) < _SETTLING
        return _POOR_ERROR_M if silent or settling else 0.0

    def follow(self, viewpoint: Viewpoint, time: datetime) -> MapJump | None:
        camera, in_odom, body = viewpoint.camera, viewpoint.camera_in_odom, viewpoint.pose
        last = self._last
        if camera is None or in_odom is None or body is None or (last and time < last.time):
            return None
        odom_in_map = camera.matrix @ np.linalg.inv(in_odom.matrix)
        body_in_odom = np.linalg.inv(odom_in_map) @ body.matrix
        now = self._last = _Reading(time, space_of(camera), odom_in_map, body_in_odom)
        found_map = last is not None and last.space == space_of(in_odom) != now.space
        if (
            last is None
            or not self._advance(last, now)
            or (last.space != now.space and not found_map)
        ):
            self._steps.clear()
            self._fixes_at_m.clear()
            last = now
        if not self._steps or self._way_m - self._steps[-1].way_m >= _STEP_M:
            self._steps.append(OdometrySample(time, self._way_m, body_in_odom[:3, 3], in_odom))
        return self._compare(last, now)

    def _advance(self, last: _Reading, now: _Reading) -> bool:
        """False if no robot moves like that, as when its odometry is reset."""
        motion = np.linalg.inv(last.body_in_odom) @ now.body_in_odom
        distance_m, angle = float(np.linalg.norm(motion[:3, 3])), angle_of(motion)
        self._way_m += distance_m + _WAY_PER_RADIAN_M * angle
        seconds = (now.time - last.time).total_seconds() + 0.1
        return distance_m <= _FASTEST_M_PER_S * seconds and angle <= _FASTEST_RAD_PER_S * seconds

    def _compare(self, last: _Reading, now: _Reading) -> MapJump | None:
        correction = now.odom_in_map @ np.linalg.inv(last.odom_in_map)
        before, after = (each.odom_in_map @ now.body_in_odom for each in (last, now))
        size_m = math.dist(before[:3, 3], after[:3, 3]) + _TYPICAL_RANGE_M * angle_of(correction)
        if size_m < _FIX_M and last.space == now.space:
            return None
        fixed_at_m = self._fixes_at_m[-1] if self._fixes_at_m else self._steps[0].way_m
        self._fixes_at_m.append(self._way_m)
        if size_m < _JUMP_M and last.space == now.space:
            return None

        self._jumped = now.time
        if size_m > _LOST_M or last.space != now.space:
            first = next(
                (step for step in self._steps if step.way_m >= fixed_at_m), self._steps[-1]
            )
            steps, span_m = [s for s in self._steps if s.way_m >= first.way_m], math.inf
        else:
            moved_m = max(math.dist(before[:3, 3], after[:3, 3]), size_m / 2)
            span_m = max(self._way_m - fixed_at_m, moved_m / _MOST_DRIFT)
            steps = [step for step in self._steps if step.way_m >= self._way_m - span_m]
        return MapJump(correction, last.space, now.space, last.odom_in_map, steps, span_m)
