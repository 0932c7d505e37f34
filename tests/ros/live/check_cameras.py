"""Checks the vision node with each format in which robots send images, depth and transforms."""

import itertools
import socket
import struct
import time
from array import array
from contextlib import contextmanager
from functools import partial

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseWithCovarianceStamped
from lifecycle_msgs.msg import Transition
from rclpy.qos import qos_profile_sensor_data
from robomem_msgs.msg import ViewPercept
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2, PointField
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from robomem.ros import topics
from robomem.ros.conversions.geometry import nanoseconds, time_message
from robomem.ros.conversions.percepts import read_view
from robomem.ros.nodes.vision import VisionNode
from tests.support import ros_stand_ins
from tests.support.ros_live import Observer, publish_until, ros_context, running, transform

WIDTH, HEIGHT, FOCAL_PX = 160, 120, 100.0
BOX = (60, 40, 100, 80)
RGB = np.full((HEIGHT, WIDTH, 3), 90, np.uint8)
RGB[40:80, 60:100] = (220, 30, 30)
BGR = RGB[..., ::-1].copy()
MILLIMETRES = np.full((HEIGHT, WIDTH), 2000, np.uint16)
OPTICAL = (-0.5, 0.5, -0.5, 0.5)


def raw(pixels, encoding, padding=0, big_endian=False):
    ordered = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.frombuffer(ordered.tobytes(), np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)))
    image = Image(height=pixels.shape[0], width=pixels.shape[1], encoding=encoding)
    image.step, image.is_bigendian, image.data = (
        rows.shape[1],
        int(big_endian),
        array("B", rows.tobytes()),
    )
    return image


def compressed(description, suffix, pixels, prefix=b""):
    data = prefix + cv2.imencode(suffix, pixels)[1].tobytes()
    return CompressedImage(format=description, data=array("B", data))


def bayer_rggb():
    mosaic = RGB[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = RGB[::2, ::2, 0], RGB[1::2, 1::2, 2]
    return mosaic


def yuyv():
    yuv = cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV)
    return np.dstack([yuv[..., 0], yuv[:, ::2, 1:].reshape(HEIGHT, WIDTH)])


def info(width=WIDTH, height=HEIGHT, focal_px=FOCAL_PX):
    k = [focal_px, 0.0, (width - 1) / 2, 0.0, focal_px, (height - 1) / 2, 0.0, 0.0, 1.0]
    return CameraInfo(width=width, height=height, k=k)


class Rig(Observer):
    """A camera in the namespace /r1, which also collects the vision node's views."""

    def __init__(self):
        super().__init__(namespace="/r1")
        self.views = self.collect(ViewPercept, topics.VIEWS)
        self._by_topic = {}
        self._stamps_ns = itertools.count(time.time_ns() - 10**13, 10**8)
        self.pose_as_memory()

    def next_stamp_ns(self):
        return next(self._stamps_ns)

    def put(self, topic, message, stamp_ns=0, frame="optical", qos=qos_profile_sensor_data):
        if topic not in self._by_topic:
            self._by_topic[topic] = self.create_publisher(type(message), topic, qos)
        if hasattr(message, "header"):
            message.header.stamp, message.header.frame_id = time_message(stamp_ns), frame
        self._by_topic[topic].publish(message)

    def stand(self, stamp_ns, x):
        stamp = time_message(stamp_ns)
        self.put(
            "/tf",
            TFMessage(transforms=[transform("map", "optical", stamp, (x, 0.0, 1.0), OPTICAL)]),
            qos=50,
        )

    def view_of(self, send, good=lambda view: True):
        """Call `send` with frame stamps, and return the first new view that is `good`."""
        for _ in range(60):  # Leave a gap, so that no data of earlier frames is used.
            from_ns = self.next_stamp_ns()

        def found():
            fresh = (view for view in self.views if nanoseconds(view.header.stamp) > from_ns)
            return next(filter(good, fresh), None)

        publish_until(self, lambda: send(self.next_stamp_ns()), found, "a view")
        return found()

    def send_until_warned(self, send, *words):
        publish_until(
            self, lambda: send(self.next_stamp_ns()), lambda: self.warns(*words), words[0]
        )


@pytest.fixture
def vision(monkeypatch, tmp_path):
    ros_stand_ins.stand_in(monkeypatch.setattr)

    @contextmanager
    def start(*parameters, remaps=()):
        parameters = (f"spool:={tmp_path}", "look_rate_hz:=10", *parameters)
        words = [word for each in parameters for word in ("-p", each)]
        words += [word for each in remaps for word in ("-r", f"vision:{each}")]
        with ros_context("-r", "vision:__ns:=/r1", *words), running(VisionNode()):
            rig = Rig()
            rig.wait_until_ready("vision")
            yield rig
            rig.destroy_node()

    return start


def range_m(view):
    placed = view.objects and view.objects[0].position_valid
    return view.objects[0].position.z if placed else None


def cup_in_map(message):
    view = read_view(message)
    return tuple(view.viewpoint.camera.to_frame(view.objects[0].camera_xyz).xyz)


def test_raw_encodings_after_malformed_images(vision):
    forms = {
        "rgb": raw(RGB, "rgb8"),
        "padded bgr": raw(BGR, "bgr8", padding=5),
        "alpha": raw(np.dstack([BGR, RGB[..., 0]]), "bgra8"),
        "big-endian 16 bits": raw(RGB.astype(np.uint16) << 8, "rgb16", big_endian=True),
        "bayer": raw(bayer_rggb(), "bayer_rggb8"),
        "yuv": raw(yuyv(), "yuv422_yuy2"),
    }
    with vision() as rig:
        for bad in (Image(), raw(RGB, "hsv8"), Image(width=2**31, height=9, encoding="rgb8")):
            before = rig.figure("vision", "malformed")
            counted = lambda n=before: rig.figure("vision", "malformed") > n  # noqa: E731
            publish_until(rig, lambda bad=bad: rig.put("image", bad), counted, "the count")
        rig.wait_until(lambda: rig.warns("skipped an image on /r1/image"), "the warning")
        for form, image in forms.items():
            view = rig.view_of(lambda stamp_ns, image=image: rig.put("image", image, stamp_ns))
            assert view.objects[0].xyxy == pytest.approx(BOX, abs=2), form
        grey = rig.view_of(lambda stamp_ns: rig.put("image", raw(RGB[..., 0], "mono8"), stamp_ns))
        assert (grey.width, len(grey.objects)) == (WIDTH, 0)

        began_ns = time.time_ns()
        dated = lambda: nanoseconds(rig.views[-1].header.stamp) >= began_ns  # noqa: E731
        publish_until(rig, lambda: rig.put("image", raw(RGB, "rgb8")), dated, "a zero stamp's date")
        assert not rig.figure("vision", "failed")


INVERSE = np.full((HEIGHT, WIDTH), 10100 / 2 - 1009, np.uint16)
RAW_DEPTHS = [
    raw(MILLIMETRES, "16UC1", padding=2, big_endian=True),
    raw(MILLIMETRES[::2, ::2].astype(np.float32) / 1000, "32FC1"),
]
COMPRESSED_DEPTHS = [
    compressed("16UC1; compressedDepth png", ".png", MILLIMETRES, bytes(12)),
    compressed("32FC1; compressedDepth", ".png", INVERSE, struct.pack("<iff", 0, 10100, -1009)),
]


@pytest.mark.parametrize(
    ("image", "depths"),
    [(raw(RGB, "rgb8"), RAW_DEPTHS), (compressed("jpeg", ".jpg", BGR), COMPRESSED_DEPTHS)],
    ids=["raw", "compressed"],
)
def test_depth_in_either_unit_at_a_third_of_the_rate(vision, image, depths):
    with vision() as rig:
        for depth in depths:

            def send(stamp_ns, depth=depth):
                rig.put("camera_info", info(), stamp_ns)
                if stamp_ns // 10**8 % 3 == 0:
                    rig.put("depth", depth, stamp_ns + 30_000_000)
                rig.put("image", image, stamp_ns)

            assert range_m(rig.view_of(send, range_m)) == pytest.approx(2, abs=0.45)


def test_depth_from_another_lens_once_each_missing_part_is_named_and_given(vision):
    # The depth lens is 0.4 m to the right, so the cup 1 m away is far to the left in its picture.
    wide = np.full((60, 120), 4000, np.uint16)
    wide[20:40, 30:50] = 1000
    parts = {"depth": (raw(wide, "16UC1"), "depth_optical"), "image": (raw(RGB, "rgb8"), "optical")}

    def send(stamp_ns):
        for topic, (message, frame) in parts.items():
            rig.put(topic, message, stamp_ns, frame)

    with vision() as rig:
        rig.send_until_warned(send, "no calibration", "/r1/camera_info")
        assert rig.warns("depth on /r1/depth", "differ in shape")
        assert rig.warns("no transform leads from 'optical' to map")
        parts["camera_info"] = (info(), "optical")
        parts["depth_camera_info"] = (info(120, 60, 50.0), "depth_optical")
        rig.send_until_warned(send, "no transform from depth_optical to optical")
        assert not any(map(range_m, rig.views))
        mount = transform("optical", "depth_optical", time_message(0), (0.4, 0.0, 0.0))
        rig.put("/tf_static", TFMessage(transforms=[mount]), qos=topics.LATCHED_QOS)
        assert range_m(rig.view_of(send, range_m)) == pytest.approx(1, abs=0.25)


def test_calibration_is_found_beside_the_images_and_a_body_frame_is_recognised(vision):
    rectified = info(focal_px=500.0)
    rectified.p = [FOCAL_PX, 0.0, 79.5, 0.0, 0.0, FOCAL_PX, 59.5, 0.0, 0.0, 0.0, 1.0, 0.0]
    parts = {
        "/cam/rgb/camera_info": (rectified, "camera_link"),
        "/cam/depth/camera_info": (info(120, 60, 50.0), "depth_link"),
        "/cam/depth/image": (raw(MILLIMETRES[:60, :120], "16UC1"), "depth_link"),
        "/cam/rgb/image_rect/compressed": (compressed("jpeg", ".jpg", BGR), "camera_link"),
    }
    mounts = [
        transform(parent, child, time_message(0), (0.02, 0.0, 0.0))
        for parent, child in (("map", "camera_link"), ("camera_link", "depth_link"))
    ]

    def send(stamp_ns):
        for topic, (message, frame) in parts.items():
            rig.put(topic, message, stamp_ns, frame)

    remaps = ("image:=/cam/rgb/image_rect/compressed", "depth:=/cam/depth/image")
    with vision(remaps=(*remaps, "/tf_static:=tf_static")) as rig:
        rig.put("tf_static", TFMessage(transforms=mounts), qos=topics.LATCHED_QOS)
        view = rig.view_of(send, range_m)
    assert view.fx == FOCAL_PX
    assert cup_in_map(view) == pytest.approx((2.02, 0, 0), abs=0.1)


def test_a_sideways_camera_with_a_point_cloud_and_a_base_whose_clock_is_ahead(vision):
    picture = np.full((WIDTH, HEIGHT, 3), 90, np.uint8)
    picture[110:130, 10:30] = (220, 30, 30)  # Upright, this is left of the middle and above it.
    v, u = np.indices((WIDTH, HEIGHT))
    points = 2 * np.dstack([(u - 59.5) / FOCAL_PX, (v - 79.5) / FOCAL_PX, np.ones_like(u)])
    cloud = PointCloud2(width=HEIGHT, height=WIDTH, point_step=12, row_step=12 * HEIGHT)
    cloud.fields = [PointField(name=n, offset=4 * at, datatype=7) for at, n in enumerate("xyz")]
    cloud.data = array("B", points.astype("<f4").tobytes())
    half = 0.5**0.5
    mounts = [
        transform("body", "head", time_message(0), (0.0, 0.0, 1.0), (half, 0.0, 0.0, half)),
        transform("head", "eye", time_message(0), (0.0, 0.0, 0.0), OPTICAL),
    ]

    def send(stamp_ns):
        driven = transform("camera_init", "body", time_message(stamp_ns + 10**11), (3.0, 0.0, 0.0))
        rig.put("/tf", TFMessage(transforms=[driven]), qos=50)
        rig.put("camera_info", info(HEIGHT, WIDTH), stamp_ns, "head")
        rig.put("depth", cloud, stamp_ns, "eye")
        rig.put("image", raw(picture, "rgb8"), stamp_ns, "head")

    with vision() as rig:
        rig.put("/tf_static", TFMessage(transforms=mounts), qos=topics.LATCHED_QOS)
        found = rig.collect(Detection2DArray, "robomem/vision/detections")
        rig.send_until_warned(send, "clock offset", "ahead of the camera")
        is_placed = lambda view: range_m(view) and view.viewpoint.camera.valid  # noqa: E731
        view = rig.view_of(send, lambda view: is_placed(view) and found)
        report = rig.diagnostics["robomem: /r1/vision: geometry"].message
        assert "fixed camera_init" in report and "90 degrees" in report
        assert (view.width, cup_in_map(view)) == (WIDTH, pytest.approx((5, 0.8, 1.8), abs=0.05))
        centre = found[-1].detections[0].bbox.center.position
        assert (centre.x, centre.y) == pytest.approx((20, 120), abs=1)

        for variance, is_trusted in ((4.0, False), (0.01, True)):
            estimate = PoseWithCovarianceStamped()
            estimate.pose.covariance[0] = variance
            rig.put("amcl_pose", estimate, frame="camera_init", qos=topics.LATCHED_QOS)

            def is_judged(view, valid=is_trusted):
                # A view that has no pose at all is not `valid` either.
                return view.viewpoint.camera.map_id and view.viewpoint.camera.valid == valid

            view = rig.view_of(send, is_judged)
            assert read_view(view).viewpoint.localisation == ("good" if is_trusted else "poor")


def test_an_inactive_node_does_not_even_subscribe(vision):
    def send(stamp_ns):
        rig.put("image", raw(RGB, "rgb8"), stamp_ns)

    with vision() as rig:
        rig.view_of(send)
        assert rig.change_state("vision", Transition.TRANSITION_DEACTIVATE)
        rig.wait_until(lambda: not rig.count_subscribers("image"), "the subscription to end")
        assert rig.change_state("vision", Transition.TRANSITION_ACTIVATE)
        assert rig.view_of(send).objects


def test_an_image_waits_for_its_late_transform(vision):
    with vision("sync_wait_s:=600") as rig:

        def send(stamp_ns):
            rig.stand(stamp_ns, 0.0)
            rig.put("image", raw(RGB, "rgb8"), stamp_ns, qos=10)

        rig.view_of(send, lambda view: view.viewpoint.camera.valid)
        stamp_ns = rig.next_stamp_ns() + 10**9
        rig.put("image", raw(RGB, "rgb8"), stamp_ns)
        for later in range(1, 31):  # a second of a camera at 30 Hz
            rig.pass_time(0.02)
            rig.put("image", raw(RGB, "rgb8"), stamp_ns + later * 33_000_000)
        rig.pass_time(0.2)
        rig.stand(stamp_ns, 3.0)
        rig.wait_until(lambda: nanoseconds(rig.views[-1].header.stamp) == stamp_ns, "the view")
        assert rig.views[-1].viewpoint.camera.pose.pose.position.x == pytest.approx(3)


def test_the_annotated_image_and_detections_are_in_the_cameras_pixels(vision):
    large = compressed("png", ".png", cv2.resize(BGR, None, fx=10, fy=10, interpolation=0))
    with vision() as rig:
        images = rig.collect(Image, "robomem/vision/annotated")
        found = rig.collect(Detection2DArray, "robomem/vision/detections")
        rig.view_of(lambda stamp_ns: rig.put("image", large, stamp_ns), lambda _: images and found)
    drawn = np.frombuffer(images[0].data, np.uint8).reshape(images[0].height, -1, 3)
    assert (images[0].width, drawn[480, 480].tolist()) == (1280, [60, 220, 60])
    (cup,) = found[0].detections
    assert (cup.results[0].hypothesis.class_id, cup.header.frame_id) == ("cup", "optical")
    centre = cup.bbox.center.position
    assert (centre.x, centre.y, cup.bbox.size_x) == pytest.approx((800, 600, 400), abs=3)


def test_a_users_own_detector_takes_the_place_of_ours(vision, monkeypatch):
    monkeypatch.delitem(ros_stand_ins.MODELS, "objects")
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = "1", 0.8
    drill = Detection2D(results=[result])
    drill.bbox.center.position.x, drill.bbox.center.position.y = 150.0, 30.0
    drill.bbox.size_x, drill.bbox.size_y = 40.0, 20.0

    def send(stamp_ns):
        rig.put("image", raw(RGB, "rgb8"), stamp_ns)
        if stamp_ns // 10**8 % 2:  # The detector skips frames, and lags.
            rig.put("detections", Detection2DArray(detections=[drill]), stamp_ns - 2 * 10**8)

    with vision("external_detector:=true", "class_names:='saw,Power_drill'") as rig:
        rig.view_of(send, lambda _: len(rig.views) >= 3)
    seen = {(each.label, *each.xyxy) for view in rig.views for each in view.objects}
    assert seen == {("power drill", 130, 20, 160, 40)}
    assert all(view.objects for view in rig.views)


def test_vision_slows_down_for_what_nodes_on_its_own_computer_spend(vision):
    with vision("cpu_budget:=100") as rig:
        spent_ms = itertools.count(step=10**7)

        def send(computer, stamp_ns, spent=None):
            spent = KeyValue(key="cpu_ms", value=spent or str(next(spent_ms)))
            status = DiagnosticStatus(name="other", hardware_id=f"{computer}:/r1/o", values=[spent])
            rig.put(topics.STATUS, status, qos=10)
            rig.put("image", raw(RGB, "rgb8"), stamp_ns)

        def send_what_does_not_count():
            send("another computer", rig.next_stamp_ns())
            send(socket.gethostname(), rig.next_stamp_ns(), spent="lots")

        seen = lambda: rig.figure("vision", "frames_seen") >= 8  # noqa: E731
        publish_until(rig, send_what_does_not_count, seen, "frames")
        assert rig.figure("vision", "cpu_ms") > 0
        assert not rig.figure("vision", "frames_over_budget") + rig.figure("vision", "failed")

        rig.send_until_warned(partial(send, socket.gethostname()), "cpu_budget 100")
        rig.wait_until(lambda: rig.figure("vision", "frames_over_budget"), "the count")
        rig.wait_until(lambda: rig.figure("vision", "lips_shed"), "lips to be shed")
        assert rig.figure("vision", "slowdown_percent") > 300
