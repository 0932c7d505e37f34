import math

import pytest

from robomem.records.geometry import Pose, Position
from robomem.ros.approach_pose import approach_pose

BASE = Pose("map", "m", (1.0, 1.0, 0.1), (0.0, 0.0, 1.0, 0.0))  # facing -x
CAMERA = Pose("map", "m", (1.0, 1.0, 1.2), (-math.sqrt(0.5), 0.0, 0.0, math.sqrt(0.5)))  # facing +y


@pytest.mark.parametrize(
    ("seen_from", "target", "z", "yaw_deg"),
    [
        (BASE, Position("map", "m", 2, 2, 0.8), 0.1, 45),
        (BASE, None, 0.1, 180),
        (BASE, Position("odom", "m", 2, 2, 0.8), 0.1, 180),
        (CAMERA, Position("map", "m", 1, -3, 0.8), 0.0, -90),
        (CAMERA, None, 0.0, 90),
    ],
)
def test_the_robot_stands_upright_and_faces_the_thing(seen_from, target, z, yaw_deg):
    pose = approach_pose(seen_from, target)
    yaw = math.radians(yaw_deg)
    assert (pose.frame, pose.xyz) == ("map", (1.0, 1.0, z))
    assert pose.matrix[:3, 0] == pytest.approx([math.cos(yaw), math.sin(yaw), 0], abs=1e-9)
    assert pose.matrix[2, 2] == pytest.approx(1)
