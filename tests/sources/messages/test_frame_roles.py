import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robomem.sources.messages.optical_frames import OpticalFrame
from robomem.sources.messages.transforms import TransformBuffer
from tests.support.bag_messages import T0, S, odometry
from tests.support.rendered_room import OPTICAL, rigid
from tests.support.robot_bags import transforms

#: A static edge, one that travels, one that only turns, and one that is published but still.
_MOTIONS = {"=": None, ">": rigid((1, 0, 0), yaw=9), "~": rigid(yaw=30), "-": np.eye(4)}


def tree(*branches):
    """Each branch alternates frames and kinds of edge, parents first."""
    buffer = TransformBuffer()
    for words in map(str.split, branches):
        for parent, kind, child in zip(words[::2], words[1::2], words[2::2], strict=False):
            buffer.add(transforms(T0, (parent, child, np.eye(4))), T0, static=kind == "=")
            if kind != "=":
                buffer.add(transforms(T0 + S, (parent, child, _MOTIONS[kind])), T0 + S)
    return buffer


@pytest.mark.parametrize(
    ("branches", "fixed", "odom", "base"),
    [
        (["earth = map - odom > base_link = eye"], "map", "odom", "base_link"),
        (["world - odom > base_link = eye"], "world", "odom", "base_link"),
        (["world = odom > base_link = eye"], "odom", "odom", "base_link"),
        (["camera_init - body = eye"], "camera_init", None, "body"),
        (["a > b > c = d ~ e = eye", "c = lidar", "eye > tag"], "a", "b", "c"),
        (["start_link > c = eye"], "start_link", None, "c"),
        (["body > odom", "body > vision", "body = eye"], "odom", "odom", "body"),
        (["base_link > odom - map", "base_link = eye"], "map", "odom", "base_link"),
        (["trunk > odom - world", "trunk = eye"], "world", "odom", "trunk"),
        (["body > site", "body = eye", "body ~ wheel"], "site", None, "body"),
        (["odom - map", "odom > body = eye"], "map", "odom", "body"),
    ],
)
def test_roles_are_the_same_with_a_camera_and_without(branches, fixed, odom, base):
    buffer = tree(*branches)
    for roles in (buffer.roles("eye"), buffer.roles()):
        assert (roles.fixed, roles.odom, roles.base) == (fixed, odom, base)
    assert buffer.robot_pose().pose.frame == buffer.viewpoint("eye", T0).camera.frame == fixed


@pytest.mark.parametrize(
    "branches",
    [
        ["base_link ~ head = eye"],
        ["base_link > lift = eye"],
        ["panda_link0 ~ panda_link1 = eye"],
        ["camera_color_frame = eye", "eye > tag"],
        ["base_link = eye", "base_link > person_1", "base_link > person_2"],
    ],
)
def test_a_robot_without_odometry_has_no_fixed_frame(branches):
    assert tree(*branches).viewpoint("eye", T0).camera is None


def test_each_camera_goes_with_its_own_robot():
    buffer = tree("map - a/odom > a/base_link = a/eye", "map - b/odom > b/base_link = b/eye")
    roles = buffer.roles("b/eye")
    assert (roles.odom, roles.base, roles.corrections) == ("b/odom", "b/base_link", {"b/odom"})


def test_an_odometry_topic_gives_way_to_the_same_edge_upside_down():
    buffer = TransformBuffer()
    buffer.add_odometry(odometry(T0, 9.0), T0)
    buffer.add(transforms(T0 + S, ("base_link", "odom", rigid((-2, 0, 0)))), T0 + S)
    buffer.add_odometry(odometry(T0 + 2 * S, 9.0), T0 + 2 * S)
    assert buffer.robot_pose().pose.xyz == (2, 0, 0)


REALSENSE = [
    ("camera_link", f"camera_{lens}_optical_frame", OPTICAL)
    for lens in ("depth", "infra1", "color")
]


@pytest.mark.parametrize(
    ("edges", "is_depth", "expected"),
    [
        (
            [("base_link", "camera_link", rigid()), *REALSENSE],
            False,
            ["camera_color_optical_frame"],
        ),
        ([("base_link", "camera_link", rigid()), *REALSENSE], True, ["camera_depth_optical_frame"]),
        ([("base_link", "camera_link", OPTICAL)], False, ["camera_link"]),
        ([("base_link", "camera_link", rigid(yaw=180) @ OPTICAL)], False, ["camera_link"]),
        ([("base_link", "camera_link", rigid(roll=270))], False, ["camera_link", True]),
        ([("base_link", "camera_link", rigid(roll=180))], False, ["camera_link", True]),
        ([("base_link", "cam", rigid(pitch=60))], False, ["cam", True]),
        ([("base_link", "cam", rigid(pitch=60) @ OPTICAL)], False, ["cam"]),
        ([("base_link", "cam", rigid(pitch=90) @ OPTICAL)], False, ["cam"]),
    ],
)
def test_the_optical_frame(edges, is_depth, expected):
    buffer, named = tree("odom > base_link"), edges[0][1]
    buffer.add(transforms(0, *edges), 0, static=True)
    found = buffer.optical_frame(named, buffer.up(named, T0), is_depth)
    assert found == OpticalFrame(*expected)


def test_a_frame_that_inherits_optical_axes_is_optical():
    buffer = tree("odom > base_link")
    edges = ("base_link", "depth_link", OPTICAL), ("depth_link", "rgb_link", rigid((0.03, 0, 0)))
    buffer.add(transforms(T0, *edges), T0, static=True)
    assert buffer.optical_frame("rgb_link", buffer.up("rgb_link", T0)) == OpticalFrame("rgb_link")


def test_up_is_against_z_in_a_north_east_down_world():
    assert tree("odom_ned > base_link = eye").up("eye", T0).xyz == pytest.approx([0, 0, -1])


def test_an_optical_frame_that_is_pitched_far_down_stays_optical():
    buffer, pitch = tree("odom > base_link"), np.eye(4)
    pitch[:3, :3] = Rotation.from_euler("y", 55, degrees=True).as_matrix()
    buffer.add(transforms(T0, ("base_link", "eye_link", pitch @ OPTICAL)), T0, static=True)
    assert buffer.optical_frame("eye_link", buffer.up("eye_link", T0)) == OpticalFrame("eye_link")
