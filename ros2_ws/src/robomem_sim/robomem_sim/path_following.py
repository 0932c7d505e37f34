"""Steers a differential drive along a path by pure pursuit, and then turns it to a heading."""

import math

import numpy as np

from robomem_sim.truth import FloorPose

_SPEED_M_PER_S, _TURN_RAD_PER_S = 0.7, 1.5
#: The last turn is slow, so that the camera sees what it passes several times.
_LOOK_RAD_PER_S = 0.65
_LOOKAHEAD_M, _ARRIVED_M, _FACING_RAD = 0.4, 0.07, 0.08
#: The robot slows as the path bends away from it, and turns on the spot beyond this angle.
_MAX_BEARING_RAD = 0.7
#: The robot is blocked if it neither gets along the path nor turns to its heading in this time.
_BLOCKED_S = 6.0


class Blocked(Exception):
    """The robot makes no progress."""


class PathFollower:
    def __init__(self, path: np.ndarray, heading: float):
        #: The part of the path that is still ahead.
        self.path = path
        self._heading = heading
        self._has_arrived = False
        self._least_turn_rad = self._due_s = math.inf

    def steer(self, pose: FloorPose, now_s: float) -> tuple[float, float] | None:
        """Return the speed and the rate of turn, or None at the goal. Raises `Blocked`."""
        x, y, yaw = pose
        distances_m = np.linalg.norm(self.path - (x, y), axis=1)
        passed = int(distances_m.argmin())
        self.path, distances_m = self.path[passed:], distances_m[passed:]
        self._has_arrived = self._has_arrived or distances_m[-1] <= _ARRIVED_M
        turn_rad = math.remainder(self._heading - yaw, math.tau)
        has_turned = self._has_arrived and abs(turn_rad) < self._least_turn_rad - _FACING_RAD
        if has_turned:
            self._least_turn_rad = abs(turn_rad)
        if passed or has_turned or self._due_s == math.inf:
            self._due_s = now_s + _BLOCKED_S
        if self._has_arrived and abs(turn_rad) <= _FACING_RAD:
            return None
        if now_s > self._due_s:
            raise Blocked(f"blocked {distances_m[-1]:.2f} m from the goal")
        if self._has_arrived:
            return 0.0, _limited(2.5 * turn_rad, _LOOK_RAD_PER_S)

        far = np.flatnonzero(distances_m >= _LOOKAHEAD_M)
        ahead_x, ahead_y = self.path[far[0] if len(far) else -1]
        bearing = math.remainder(math.atan2(ahead_y - y, ahead_x - x) - yaw, math.tau)
        speed = min(_SPEED_M_PER_S, 0.05 + 1.2 * float(distances_m[-1]))
        speed *= max(0.0, 1 - (bearing / _MAX_BEARING_RAD) ** 2)
        return speed, _limited(2 * bearing, _TURN_RAD_PER_S)


def _limited(value: float, limit: float) -> float:
    return max(-limit, min(value, limit))
