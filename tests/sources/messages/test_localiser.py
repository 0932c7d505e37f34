import math

import numpy as np
import pytest

from robomem.records.sensor_data import RobotPose
from robomem.sources.messages.assembler import FrameAssembler
from robomem.sources.messages.transforms import TransformBuffer
from robomem.sources.opening import open_source
from robomem.sources.options import SourceOptions
from tests.support.bag_messages import T0, S, image, tf
from tests.support.robot_bags import estimate


def verdicts(*reports, tree=("map", "odom")):
    buffer, poor = TransformBuffer(), []
    for parent, child in zip(tree, [*tree[1:], "base_link"], strict=True):
        buffer.add(tf(parent, child), T0)
    for number, report in enumerate(reports):
        buffer.add_covariance(estimate(0, **report), T0 + number * S)
        poor.append(buffer.robot_pose().is_poor)
    return poor


@pytest.mark.parametrize(
    ("report", "is_poor"),
    [
        ({"sigma_m": 0.5, "sigma_rad": 0.26}, False),  # RViz's "2D Pose Estimate"
        ({"sigma_m": 0, "sigma_rad": 0}, False),
        ({"sigma_m": 1}, True),
        ({"sigma_rad": 1}, True),
        ({"sigma_m": math.nan}, True),
        ({"sigma_m": 9, "frame": "another_map"}, False),
    ],
)
def test_a_large_covariance_in_the_map_is_poor(report, is_poor):
    assert verdicts(report, {}) == [is_poor, False]


def test_the_covariance_of_odometry_does_not_count():
    assert verdicts({"sigma_m": 9, "frame": "odom"}, tree=("odom",)) == [False]


@pytest.mark.parametrize(("usual_m", "is_poor"), [(0.05, True), (0.3, False)])
def test_a_precise_localiser_is_poor_sooner(usual_m, is_poor):
    assert verdicts(*5 * [{"sigma_m": usual_m}], {"sigma_m": 0.6})[-1] == is_poor


def test_a_pose_stays_poor_until_the_correction_that_is_dated_ahead_applies():
    buffer, found = TransformBuffer(), []
    assembler = FrameAssembler(buffer)
    buffer.add(tf("base_link", "optical"), 0, static=True)
    for step in range(12):
        now_ns, is_lost = T0 + step * S // 2, step < 6
        buffer.add_covariance(estimate(now_ns, 2.0 if is_lost else 0.1), now_ns)
        buffer.add(tf("map", "odom", now_ns + S, x=5.0 * is_lost), now_ns)
        buffer.add(tf("odom", "base_link", now_ns), now_ns)
        picture = image(np.zeros((6, 8, 3), np.uint8), "rgb8", now_ns)
        viewpoint = assembler.assemble(picture, now_ns).viewpoint
        found.append((viewpoint.localisation, viewpoint.camera.xyz[0]))
    assert found == 8 * [("poor", 5)] + 4 * [("good", 0)]


def test_a_real_amcl_is_seldom_poor(data):
    signals = open_source(data / "GPL_rosbags_tf/nav2_turtlebot.mcap").signals(T0)
    poses = [signal for signal in signals if isinstance(signal, RobotPose)]
    assert len(poses) > 90 and 0 < sum(pose.is_poor for pose in poses) <= 5


def test_a_localisers_covariance_can_be_ignored(data):
    path = data / "GPL_rosbags_tf/nav2_turtlebot.mcap"
    signals = open_source(path, SourceOptions(localiser_topic="")).signals(T0)
    assert {signal.is_poor for signal in signals if isinstance(signal, RobotPose)} == {False}
