"""What navigation goals need to know of the robot."""

import math
from dataclasses import dataclass

from robomem.records.geometry import DEFAULT_MAP_ID, Pose, Position


class NoPose(Exception):
    """There is no pose to give. The message is a clause that says why."""


@dataclass(frozen=True)
class Robot:
    """The settings of the same names, with `robot_radius_m` as `radius_m`."""

    map_id: str = DEFAULT_MAP_ID
    radius_m: float = 0.25
    stand_off_m: float = 0.7
    search_range_m: float = 2.0


def floor_pose(frame: str, map_id: str, x: float, y: float, yaw: float, z: float = 0.0) -> Pose:
    """Return an upright pose. `yaw` is in radians."""
    xyzw = (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    return Pose(frame, map_id, (float(x), float(y), z), xyzw)


def _is_upright(pose: Pose) -> bool:
    """A base frame's z axis points up, while an optical frame's points along the line of sight."""
    return bool(pose.matrix[2, 2] > math.sqrt(0.5))


def heading(pose: Pose) -> float:
    """Return the direction in which a robot's base, or a camera's optical frame, looks."""
    dx, dy = pose.matrix[:2, 0 if _is_upright(pose) else 2]
    return math.atan2(dy, dx)


def turned_to(seen_from: Pose, target: Position | None) -> Pose:
    """Return an upright pose that stands at `seen_from` and faces `target`.

    `seen_from` is the pose of the robot's base, or of the camera on a rig that has no base.
    """
    x, y, z = seen_from.xyz
    yaw = heading(seen_from)
    if target is not None and target.distance_m(seen_from.position) is not None:
        yaw = math.atan2(target.y - y, target.x - x)
    height_m = z if _is_upright(seen_from) else 0.0
    return floor_pose(seen_from.frame, seen_from.map_id, x, y, yaw, height_m)
