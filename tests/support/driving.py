"""Made-up views of mugs from a robot whose odometry and map can be wrong."""

import math

import numpy as np
from msgspec.structs import replace

from robomem.memory.localisation.registration import floor_transform
from robomem.records.geometry import Pose, Position, Viewpoint
from robomem.records.observations import Sighting
from tests.support.percepts import CAMERA, thing, view

#: The camera looks to the robot's left, so along y when it drives along x.
_MOUNT = floor_transform(0, 0, math.pi / 2) @ CAMERA.matrix
_EXACT = np.eye(4)


def shift(x=0.0, y=0.0, yaw_deg=0.0):
    return floor_transform(x, y, math.radians(yaw_deg))


def seen(seconds, true_x, mugs, drift=_EXACT, odom_in_map=_EXACT, frame="map", map_id="default"):
    """A view from (true_x, 0) of mugs, {name: (x, y)}, before a far wall.

    Odometry has the robot at `drift` times its true pose. Tracks last for under 10 s.
    """
    robot = shift(true_x)
    camera = Pose.from_matrix(robot @ _MOUNT, "")
    things = []
    for number, (name, (x, y)) in enumerate(sorted(mugs.items())):
        xyz = tuple(camera.to_body(Position("", "", x, y, 1.0)).tolist())
        if abs(xyz[0]) < 0.45 * xyz[2]:
            track = int(seconds // 10) * 100 + number
            things.append(thing(name, track, camera_xyz=xyz, cosine=0.95))
    in_odom = drift @ robot
    viewpoint = Viewpoint(
        robot=Pose.from_matrix(odom_in_map @ in_odom, frame, map_id),
        camera=Pose.from_matrix(odom_in_map @ in_odom @ _MOUNT, frame, map_id),
        camera_in_odom=Pose.from_matrix(in_odom @ _MOUNT, "odom", map_id),
    )
    return replace(view(seconds, things, depth_m=3.5), viewpoint=viewpoint)


def latest_spots(store):
    """Each object's latest (x, y), from left to right."""
    spots = []
    for entity in store.entity_index.entities("object"):
        last = store.select(Sighting, about=store.entity_index.members(entity.id))[-1]
        spots.append((last.position.x, last.position.y))
    return np.array(sorted(spots))
