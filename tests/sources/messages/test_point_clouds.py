from dataclasses import replace

import numpy as np
import pytest

from robomem.sources.messages.assembler import FrameAssembler
from robomem.sources.messages.transforms import TransformBuffer
from tests.support import rendered_room as room
from tests.support.bag_messages import camera_info, image
from tests.support.robot_bags import Rig, cloud, transforms

POSE = Rig().optical_pose(0)
RGB, DEPTH_M = room.render(POSE)
POINTS = room.rays() * DEPTH_M[..., None]


def assembled(message):
    buffer = TransformBuffer()
    buffer.add(transforms(0, ("map", "optical", POSE)), 0, static=True)
    assembler = FrameAssembler(buffer)
    assembler.set_info(camera_info(room.WIDTH, room.HEIGHT, room.FOCAL_PX))
    assembler.add_depth(message, 0)
    return assembler.assemble(image(RGB, "rgb8"), 0).depth_m, assembler.geometry()


@pytest.mark.parametrize(
    "message",
    [
        cloud(POINTS),
        cloud(POINTS, sample=">f8"),
        cloud(POINTS @ room.OPTICAL[:3, :3].T),
        cloud(POINTS @ POSE[:3, :3].T + POSE[:3, 3], frame="map"),
    ],
    ids=["plain", "big-endian doubles", "x forward", "in the map"],
)
def test_a_cloud_gives_the_depth_image(message):
    depth_m, geometry = assembled(message)
    np.testing.assert_allclose(depth_m, DEPTH_M, atol=1e-4)
    assert (geometry.frames_placed, geometry.corrections) == (1, ("took depth from a point cloud",))


def test_points_that_were_not_measured_are_unknown():
    points = POINTS.copy()
    points[0], points[1], points[2] = np.nan, 0, np.inf
    depth_m, _ = assembled(cloud(points))
    assert np.isnan(depth_m[:3]).all() and np.isfinite(depth_m[3:]).all()


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (cloud(POINTS.reshape(1, -1, 3)), "not organised"),
        (replace(cloud(POINTS), height=500), "too few bytes"),
        (replace(cloud(POINTS), fields=[]), "fields x, y and z"),
        (cloud(POINTS[::-1], frame="lidar"), "no transform from lidar"),
    ],
)
def test_an_unusable_cloud_is_named(message, cause):
    depth_m, geometry = assembled(message)
    [reason] = geometry.unplaced
    assert depth_m is None and cause in reason
