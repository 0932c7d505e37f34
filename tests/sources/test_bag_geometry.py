"""The poses and pictures that a bag gives, against those of the scene that was rendered."""

from dataclasses import replace

import numpy as np
import pytest

from robomem.records.errors import BadInput
from robomem.records.sensor_data import Frame, RobotPose
from robomem.sources.opening import open_source
from robomem.sources.options import CameraOptions, FrameNames, SourceOptions
from tests.support import rendered_room as room
from tests.support.bag_messages import T0, S, write_bag
from tests.support.robot_bags import Rig, entries, transforms

TIMES_S = np.arange(0.05, 3, 0.25)


@pytest.fixture
def play(tmp_path):
    def frames_and_warnings(rows, **options):
        source = open_source(write_bag(tmp_path / "bag", rows), SourceOptions(**options))
        return [each for each in source.signals(T0) if isinstance(each, Frame)], source.warnings

    return frames_and_warnings


def assert_upright_poses(frames, within=0.01):
    assert len(frames) == len(TIMES_S)
    for frame, seconds in zip(frames, TIMES_S, strict=True):
        expected = Rig().optical_pose(seconds)
        np.testing.assert_allclose(frame.viewpoint.camera.matrix, expected, atol=within)


@pytest.mark.parametrize(
    ("clocks", "said"),
    [
        ({"base_clock_s": 5}, "5.0 s ahead of the camera"),
        ({"base_clock_s": -5}, "5.0 s behind the camera"),
        ({"base_clock_s": 0.4}, "0.4 s ahead"),
        ({"base_clock_s": -0.4}, "0.4 s behind"),
        ({"camera_clock_s": -0.6}, "0.6 s ahead"),
        ({"camera_clock_s": 86400}, "86400.0 s behind"),
    ],
)
def test_a_clock_offset_is_corrected_from_the_first_frame_and_named(play, clocks, said):
    frames, [warning] = play(entries(Rig(**clocks)))
    assert_upright_poses(frames)
    assert "from odom to base_link" in warning and said in warning


@pytest.mark.parametrize(
    "delays", [{"tf_delay_s": 0.4}, {"camera_delay_s": 0.6}, {"camera_delay_s": 2.0}]
)
def test_late_delivery_is_not_taken_for_a_clock_offset(play, delays):
    frames, warnings = play(entries(Rig(**delays)))
    assert_upright_poses(frames)
    assert warnings == []


def test_a_queue_that_fills_is_not_taken_for_a_clock_offset(play):
    def delay_ns(topic, logged_ns):
        return round(0.6 * (logged_ns - T0)) if topic.startswith("/camera") else 0

    rows = [(topic, ns + delay_ns(topic, ns), each) for topic, ns, each in entries(Rig(seconds=6))]
    # Without depth, the pictures cannot decide.
    frames, warnings = play([row for row in rows if "depth" not in row[0]])
    assert len(frames) == 24 and warnings == []
    np.testing.assert_allclose(
        frames[18].viewpoint.camera.matrix, Rig().optical_pose(4.55), atol=0.01
    )


def test_transforms_that_come_too_late_give_no_pose_rather_than_a_stale_one(play):
    frames, warnings = play(entries(Rig(seconds=6, tf_delay_s=2)))
    assert not any(frame.viewpoint.camera for frame in frames)
    assert "is not known at the images' stamps" in warnings[-1]


def test_frames_just_after_a_clock_is_set_get_no_position(play):
    rows = entries(Rig(base_clock_s=60)) + entries(Rig(), start_s=3.3)
    frames, warnings = play(rows)
    times_s = [*TIMES_S, *(TIMES_S + 3.3)]
    trusted = [f.viewpoint.localisation == "good" and f.viewpoint.camera for f in frames]
    assert all(trusted[:10]) and all(trusted[-6:]) and not all(trusted)
    for pose, seconds in zip(trusted, times_s, strict=True):
        assert not pose or np.allclose(pose.matrix, Rig().optical_pose(seconds), atol=0.05)
    assert any("had just jumped" in warning for warning in warnings)


def test_the_robots_track_is_on_the_recorders_clock(tmp_path):
    source = open_source(write_bag(tmp_path / "bag", entries(Rig(base_clock_s=0.8))))
    poses = [each for each in source.signals(T0) if isinstance(each, RobotPose)]
    assert len(poses) == 4
    for each in poses:
        expected = room.base_at((each.stamp_ns - T0) / S)
        np.testing.assert_allclose(each.pose.matrix, expected, atol=0.01)


def test_depth_on_a_clock_of_its_own_is_paired_by_arrival(play):
    frames, _ = play(entries(Rig(depth_clock_s=-40, depth="32FC1")))
    for frame, seconds in zip(frames, TIMES_S, strict=True):
        assert (frame.depth_m == room.render(Rig().optical_pose(seconds))[1]).all()


@pytest.mark.parametrize("states_roll", [True, False])
def test_a_given_roll_holds_whether_or_not_tf_knows_of_it(play, states_roll):
    rig = Rig(roll_deg=90, states_roll=states_roll)
    frames, _ = play(entries(rig), camera=CameraOptions(roll_deg=90))
    assert_upright_poses(frames)
    assert len(room.BallDetector().detect(frames[0].rgb)) == 3


@pytest.mark.parametrize("depth", ["32FC1", "cloud"])
@pytest.mark.parametrize("lens", room.LENSES)
def test_a_distorted_camera_gives_a_pinhole_cameras_pictures(play, lens, depth):
    [frame], _ = play(entries(Rig(seconds=0.2, lens=lens, depth=depth)))
    rgb, depth_m = room.render(Rig().optical_pose(0.05))
    bent = room.render(Rig().optical_pose(0.05), lens)[0]
    assert np.abs(frame.rgb - rgb.astype(int)).mean() < 2.5 < np.abs(bent - rgb.astype(int)).mean()
    assert np.nanmedian(np.abs(frame.depth_m - depth_m)) < 0.01


def test_an_unknown_lens_gives_pictures_without_positions(play):
    rows = entries(Rig(lens="plumb_bob"))
    rows = [
        (topic, ns, replace(each, distortion_model="double_sphere") if "info" in topic else each)
        for topic, ns, each in rows
    ]
    frames, warnings = play(rows)
    assert frames and not any(frame.intrinsics for frame in frames)
    assert "'double_sphere' is not supported" in warnings[0] and "no calibration" in warnings[1]


def test_frames_can_be_named(play):
    rig = Rig(frames=("site", "rover"), is_upside_down=True, link="a", optical="b")
    names = FrameNames(map="site", base="rover")
    frames, warnings = play(entries(rig), frames=names, camera=CameraOptions("b"))
    assert_upright_poses(frames)
    assert (frames[0].viewpoint.robot.frame, warnings) == ("site", [])


def test_a_named_frame_that_tf_lacks_gets_a_warning(play):
    frames, [warning] = play(entries(Rig()), frames=FrameNames(map="mpa"))
    assert "no frame 'mpa'" in warning and frames[0].viewpoint.camera.frame == "map"


def test_a_camera_that_tf_does_not_reach_says_so(play):
    frames, [warning] = play([row for row in entries(Rig()) if row[0] != "/tf_static"])
    assert all(frame.viewpoint.robot and not frame.viewpoint.camera for frame in frames)
    assert "12 of the frames" in warning and "no transform leads from 'camera_opt" in warning


def test_a_world_that_starts_at_the_optical_frame_is_not_taken_for_gravity(play):
    rows = [row for row in entries(Rig()) if not row[0].startswith("/tf")]
    for seconds in TIMES_S:
        stamp_ns, turned = T0 + round(seconds * S), room.rigid(pitch=40 * seconds)
        rows.append(
            ("/tf", stamp_ns, transforms(stamp_ns, ("map", "camera_optical_frame", turned)))
        )
    frames, _ = play(rows)
    assert {frame.rgb.shape for frame in frames} == {(room.HEIGHT, room.WIDTH, 3)}


def test_a_roll_must_be_a_number():
    with pytest.raises(BadInput, match="number of degrees"):
        CameraOptions(roll_deg=float("nan"))
