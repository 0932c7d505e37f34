import numpy as np
import pytest

from robomem.sources.messages.assembler import FrameAssembler
from robomem.sources.messages.fields import MalformedMessage
from robomem.sources.messages.transforms import TransformBuffer
from tests.support.bag_messages import T0, S, camera_info, image, tf

COLOUR = np.zeros((120, 160, 3), np.uint8)


def wall(metres, stamp_ns=T0, frame="optical", shape=(120, 160)):
    return image(np.full(shape, metres, np.float32), "32FC1", stamp_ns, frame)


@pytest.fixture
def transforms():
    return TransformBuffer()


@pytest.fixture
def assembler(transforms):
    assembler = FrameAssembler(transforms, "front")
    assembler.set_info(camera_info(160, 120, 200))
    return assembler


def test_colour_that_is_delivered_late_keeps_its_own_depth(assembler):
    for tenth in range(40):
        now_ns = T0 + tenth * S // 10
        assembler.add_depth(wall(1 + tenth / 10, now_ns), now_ns)
        if tenth >= 12:
            frame = assembler.assemble(image(COLOUR, "rgb8", now_ns - 12 * S // 10), now_ns)
            assert frame.depth_m[0, 0] == pytest.approx(1 + (tenth - 12) / 10)


def test_takes_the_nearest_depth_and_the_pose_at_the_stamp(assembler, transforms):
    colour = image(COLOUR, "rgb8", T0 + S // 4)
    transforms.add(tf("odom", "optical"), 0)
    assembler.add_depth(wall(1), 0)
    assert not assembler.ready(colour, 0)
    assembler.add_depth(wall(2, T0 + S // 3, shape=(60, 80)), 0)
    assert not assembler.ready(colour, 0)
    transforms.add(tf("odom", "optical", T0 + S, 4), 0)
    assert assembler.ready(colour, 0)
    frame = assembler.assemble(colour, 0)
    assert (frame.camera, frame.stamp_ns, frame.intrinsics.fx) == ("front", T0 + S // 4, 200)
    assert frame.depth_m.shape == (120, 160) and (frame.depth_m == 2).all()
    assert frame.viewpoint.camera.xyz[0] == pytest.approx(1)


def test_colour_alone_with_a_zero_stamp(transforms):
    assembler, colour = FrameAssembler(transforms), image(COLOUR, "rgb8", 0)
    assert assembler.ready(colour, T0)
    frame = assembler.assemble(colour, T0)
    assert frame.stamp_ns == T0
    assert (frame.depth_m, frame.intrinsics, frame.viewpoint.pose) == (None, None, None)


def test_registers_depth_from_another_lens(assembler, transforms):
    depth_m = np.full((120, 160), 3, np.float32)
    depth_m[50:70, 70:90] = 1  # a box 0.2 m wide, straight ahead of the depth camera
    assembler.set_depth_info(camera_info(160, 120, 100, "depth"))
    assembler.add_depth(image(depth_m, "32FC1", frame="depth"), 0)
    transforms.add(tf("optical", "depth", x=0.1), 0, static=True)
    registered = assembler.assemble(image(COLOUR, "rgb8"), 0).depth_m
    box = registered == 1
    assert box[40:80, 80:120].all() and box.sum() == 40 * 40
    assert np.isnan(registered).mean() < 0.04  # only the box's shadow


def test_aligned_depth_ignores_the_depth_sensors_own_info(assembler):
    assembler.set_depth_info(camera_info(160, 120, 400, "depth"))
    assembler.add_depth(wall(2), 0)
    assert (assembler.assemble(image(COLOUR, "rgb8"), 0).depth_m == 2).all()


@pytest.mark.parametrize(
    ("depth", "has_info", "cause"),
    [
        (wall(1, T0 - S), False, "near in time"),
        (wall(1, frame="depth"), True, "no transform from depth to optical"),
        (wall(1, shape=(120, 120)), False, "differ in shape"),
        (image(COLOUR, "rgb8"), False, "not a depth encoding"),
    ],
)
def test_unusable_depth_is_counted_and_the_frame_kept(assembler, depth, has_info, cause):
    if has_info:
        assembler.set_depth_info(camera_info(160, 120, 100, "depth"))
    assembler.add_depth(depth, 0)
    assert assembler.assemble(image(COLOUR, "rgb8"), 0).depth_m is None
    [(problem, count)] = assembler.problems.items()
    assert cause in problem and count == 1


def test_a_large_frame_shrinks_with_its_intrinsics(transforms):
    assembler = FrameAssembler(transforms, max_side_px=80)
    assembler.set_info(camera_info(160, 120, 200))
    frame = assembler.assemble(image(COLOUR, "rgb8"), 0)
    assert (frame.rgb.shape, frame.intrinsics.fx, frame.intrinsics.cx) == ((60, 80, 3), 100, 39.5)


@pytest.mark.parametrize(
    ("topic", "projected", "fx"),
    [
        ("/direct/image_raw", 150, 200),
        ("/wide/image_rect_color/compressed", 150, 150),
        ("/zed/rgb/color/rect/image", 150, 150),
        ("/wide/image_rect", 0, 200),
    ],
)
def test_a_rectified_image_has_the_intrinsics_of_its_projection(assembler, topic, projected, fx):
    info = camera_info(160, 120, 200)
    info.p[[0, 5, 2, 6]] = projected, projected, 80, 60
    assembler.set_info(info, topic)
    assert assembler.assemble(image(COLOUR, "rgb8"), 0).intrinsics.fx == fx


def test_an_uncalibrated_camera_is_named(assembler):
    with pytest.raises(MalformedMessage, match="not calibrated"):
        assembler.set_info(camera_info(160, 120, 0))
