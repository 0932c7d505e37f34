"""Computes a navigation goal from which the robot can see a remembered object."""

import math

from robomem.records.geometry import Pose, Position


def approach_pose(seen_from: Pose, target: Position | None) -> Pose:
    """Return an upright pose that stands at `seen_from` and faces `target`.

    `seen_from` is where the robot was when it saw the target, so it is known to be reachable. It is
    the pose of the robot's base, or of the camera's optical frame on a rig that has no base.
    """
    x, y, z = seen_from.xyz
    axes = seen_from.matrix
    # A base frame's z axis points up, while an optical frame's points along the line of sight.
    upright = axes[2, 2] > math.sqrt(0.5)
    dx, dy = axes[:2, 0 if upright else 2]
    if target is not None and target.distance_m(seen_from.position) is not None:
        dx, dy = target.x - x, target.y - y
    yaw = math.atan2(dy, dx)
    xyzw = (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    return Pose(seen_from.frame, seen_from.map_id, (x, y, z if upright else 0.0), xyzw)
