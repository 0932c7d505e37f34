"""Points, poses and cameras. Lengths are metres; optical frames have z forward, x right, y down."""

from __future__ import annotations

import math
from typing import Literal

import msgspec
import numpy as np

from robomem.records.errors import BadInput

DEFAULT_MAP_ID = "default"
#: A reported coordinate this large is refused.
MAX_COORDINATE_M = 1e8

Xy = tuple[float, float]
Xyz = tuple[float, float, float]
#: Left, top, right, bottom, in pixels.
Xyxy = tuple[float, float, float, float]


class Position(msgspec.Struct, frozen=True, gc=False):
    """A point in a map.

    Attributes:
        frame: The coordinate frame, such as "map" or "odom".
        map_id: The map that the frame belongs to. Positions in different maps cannot be compared.
        x, y, z: The coordinates, in metres.
    """

    frame: str
    map_id: str
    x: float
    y: float
    z: float

    @property
    def xyz(self) -> np.ndarray:
        return np.array([self.x, self.y, self.z])

    def distance_m(self, other: Position) -> float | None:
        """Return the distance in metres, or None if the two are in different frames or maps."""
        if (self.frame, self.map_id) != (other.frame, other.map_id):
            return None
        return math.dist((self.x, self.y, self.z), (other.x, other.y, other.z))


def check_position(position: object) -> None:
    """Raise `BadInput` unless a reported position is None or has usable coordinates."""
    if position is not None and not (
        isinstance(position, Position)
        and all(abs(each) < MAX_COORDINATE_M for each in position.xyz)
    ):
        raise BadInput("the position must be three finite numbers, in metres")


class Pose(msgspec.Struct, frozen=True, gc=False):
    """The position and orientation of a body, such as the robot or a camera.

    Attributes:
        frame, map_id: As in `Position`.
        xyz: The body's origin in `frame`, in metres.
        xyzw: Its orientation as a unit quaternion, with the scalar last as in ROS.
    """

    frame: str
    map_id: str
    xyz: Xyz
    xyzw: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def from_matrix(cls, matrix: np.ndarray, frame: str, map_id: str = DEFAULT_MAP_ID) -> Pose:
        """Return the pose for a 4x4 body-to-frame transform."""
        qx, qy, qz, qw = _quaternion(matrix[:3, :3])
        x, y, z = matrix[:3, 3].tolist()
        return cls(frame, map_id, (x, y, z), (qx, qy, qz, qw))

    @property
    def matrix(self) -> np.ndarray:
        """The 4x4 body-to-frame transform."""
        x, y, z, w = self.xyzw
        tx, ty, tz = self.xyz
        return np.array(
            [
                [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), tx],
                [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), ty],
                [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), tz],
                [0.0, 0.0, 0.0, 1.0],
            ]
        )

    @property
    def position(self) -> Position:
        return Position(self.frame, self.map_id, *self.xyz)

    def to_frame(self, body_xyz: Xyz) -> Position:
        """Transform a point from the body's coordinates to `frame`."""
        x, y, z, _ = (self.matrix @ (*body_xyz, 1.0)).tolist()
        return Position(self.frame, self.map_id, x, y, z)

    def to_body(self, position: Position) -> np.ndarray:
        """Transform a point from `frame` to the body's coordinates. The result has shape (3,)."""
        return self.matrix[:3, :3].T @ (position.xyz - self.xyz)


class Intrinsics(msgspec.Struct, frozen=True):
    """A pinhole camera's focal lengths and principal point, in pixels of the colour image."""

    fx: float
    fy: float
    cx: float
    cy: float


def _quaternion(rotation: np.ndarray) -> list[float]:
    """Return the xyzw of the nearest rotation, by Shepperd's method. scipy's is far slower."""
    if not np.linalg.det(rotation) > 0:
        raise ValueError("the matrix is no rotation")
    left, _, right = np.linalg.svd(rotation)
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = (left @ right).tolist()
    # Each row is the quaternion times one of its own parts. The largest part is the most precise.
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    best = rows[max(range(4), key=lambda part: rows[part][part])]
    return [part / math.hypot(*best) for part in best]


class Viewpoint(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Where the robot was when it sensed something. Any part may be unknown."""

    robot: Pose | None = None
    #: The pose of the camera's optical frame in the map, or else in the best available fixed frame.
    camera: Pose | None = None
    #: The camera's pose in the odometry frame, used to re-anchor positions when the map shifts.
    camera_in_odom: Pose | None = None
    #: "poor" if the localiser doubted its pose, in which case no map pose is stored. "recovered" if
    #: it did, and the map poses were worked out later from odometry.
    localisation: Literal["good", "poor", "recovered"] = "good"

    @property
    def pose(self) -> Pose | None:
        """The robot's pose, or the camera's for a rig that has no base frame."""
        return self.robot or self.camera
