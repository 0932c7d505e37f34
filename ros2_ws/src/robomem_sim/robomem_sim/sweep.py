"""Computes a room-by-room sweep: the search of a robot that has the map but no memory."""

import math
from collections.abc import Iterator, Sequence

from robomem.records.errors import RobomemError
from robomem_sim.floor_plans import Xy
from robomem_sim.path_following import PathFollower
from robomem_sim.path_planning import PathPlanner, length_m
from robomem_sim.truth import FloorPose

_STEP_S = 0.25
#: With the camera's field of view, these turns show everything round the robot.
LOOK_ROUND_RAD = (1.9, 3.8, 5.6)


def sweep(planner: PathPlanner, start: FloorPose, viewpoints: Sequence[Xy]) -> list[FloorPose]:
    """Return the poses of a robot that drives to the nearest room left, and turns round in it."""
    poses, left = [start], list(viewpoints)
    while left:
        paths = [planner.plan(poses[-1][:2], viewpoint) for viewpoint in left]
        lengths_m = [math.inf if path is None else length_m(path) for path in paths]
        nearest = lengths_m.index(min(lengths_m))
        if (path := paths[nearest]) is None:
            raise RobomemError(f"there is no way to the room at {left[nearest]}")
        del left[nearest]
        for turn in (0, *LOOK_ROUND_RAD):
            poses += ideal_drive(PathFollower(path[-1:] if turn else path, turn), poses[-1])
    return poses


def ideal_drive(follower: PathFollower, pose: FloorPose) -> Iterator[FloorPose]:
    """Yield the poses of a robot whose wheels do just as they are told."""
    now_s = 0.0
    while command := follower.steer(pose, now_s):
        pose, now_s = rolled(pose, *command, _STEP_S), now_s + _STEP_S
        yield pose


def rolled(pose: FloorPose, speed: float, turn: float, seconds: float) -> FloorPose:
    x, y, yaw = pose
    way, distance_m = yaw + turn * seconds / 2, speed * seconds
    return x + distance_m * math.cos(way), y + distance_m * math.sin(way), yaw + turn * seconds
