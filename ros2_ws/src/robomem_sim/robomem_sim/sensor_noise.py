"""Models of odometry drift and depth noise. Planar poses are 3x3 homogeneous matrices."""

import math

import numpy as np

CORRECTION_M = 0.5
#: Half the distance between the wheels, which is how far each rolls per radian of turning on the
#: spot.
_HALF_TRACK_M = 0.16


def planar(x: float, y: float, yaw: float) -> np.ndarray:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, x], [sin, cos, y], [0.0, 0.0, 1.0]])


def xy_yaw(pose: np.ndarray) -> tuple[float, float, float]:
    return float(pose[0, 2]), float(pose[1, 2]), math.atan2(pose[1, 0], pose[0, 0])


class Localiser:
    """Drifting odometry, and a localiser that has no fix until the drift reaches `CORRECTION_M`.

    It then corrects the map in one jump, as a loop closure does, and from there on keeps the pose
    within a few centimetres.
    """

    def __init__(self, seed: int):
        self._rng = rng = np.random.default_rng(seed)
        self._scale = 1 + rng.uniform(-0.01, 0.01)
        self._veer_rad_per_m = rng.choice((-1, 1)) * rng.uniform(0.001, 0.003)
        # Wheel slip in one fixed direction, as the pile of a carpet causes.
        grain = rng.uniform(0, 2 * math.pi)
        self._slip = rng.uniform(0.05, 0.07) * np.array([math.cos(grain), math.sin(grain)])
        self._true: np.ndarray | None = None
        self._rolled_since_fix_m = 0.0
        self.robot_in_odom = np.eye(3)
        self.odom_in_map = np.eye(3)
        self.corrected = False

    @property
    def robot_in_map(self) -> np.ndarray:
        return self.odom_in_map @ self.robot_in_odom

    def follow(self, true: np.ndarray) -> None:
        before, self._true = self._true, true
        if before is None:
            self.robot_in_odom = true
            return
        rng = self._rng
        x, y, turn = xy_yaw(np.linalg.inv(before) @ true)
        rolled_m = math.hypot(x, y) + _HALF_TRACK_M * abs(turn)
        jitter = rng.normal(0, math.sqrt(rolled_m), 3) * (0.01, 0.01, 0.003)
        turn += self._veer_rad_per_m * rolled_m + jitter[2]
        self.robot_in_odom = self.robot_in_odom @ planar(self._scale * x, self._scale * y, turn)
        self.robot_in_odom[:2, 2] += self._slip * rolled_m + jitter[:2]

        self._rolled_since_fix_m += rolled_m
        error_m = math.dist(self.robot_in_map[:2, 2], true[:2, 2])
        if self._rolled_since_fix_m >= 0.25 if self.corrected else error_m >= CORRECTION_M:
            fix = true @ planar(*rng.normal(0, (0.015, 0.015, 0.005)))
            self.odom_in_map = fix @ np.linalg.inv(self.robot_in_odom)
            self.corrected, self._rolled_since_fix_m = True, 0.0


def noisy_depth_mm(depth_m: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add stereo noise (5 mm at 1 m, 29 mm at 3 m), holes and an 8 m limit to a depth image."""
    depth_m = np.where(np.isfinite(depth_m) & (depth_m < 8), depth_m, np.float32(0))
    noise = rng.standard_normal(depth_m.shape, dtype=np.float32)
    measured_m = depth_m + noise * (0.002 + 0.003 * depth_m**2)
    holes = (depth_m == 0) | (rng.random(depth_m.shape, dtype=np.float32) < 0.02)
    return np.where(holes, 0, 1000 * measured_m + 0.5).astype("<u2")
