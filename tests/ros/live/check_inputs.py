"""Checks that inputs adapt to their publishers, and report their problems."""

import numpy as np
import pytest
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from robomem.records.errors import BadInput
from robomem.ros import polling, topics
from robomem.ros.base_node import BaseNode
from robomem.ros.demo.player import image_message
from robomem.ros.parameters import declare, declare_settings
from robomem.ros.transport import subscriptions
from robomem.ros.transport.raw_images import read_raw_image
from robomem.ros.transport.subscriptions import Input
from robomem.sources.messages.images import decode_colour
from tests.support.ros_live import Observer, publish_until, ros_context, spinning

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
RELIABLE = QoSProfile(depth=5)


@pytest.fixture
def planner():
    with ros_context("-r", "vision:image:=/head/colour"):
        planner = Observer()
        yield planner
        planner.destroy_node()


def listening(receive, types=IMAGE_TYPES, **options):
    node = BaseNode("vision")
    node.active.set()
    Input(node, "image", types, lambda message, _: receive(message), depth=5, **options)
    return spinning(node)


@pytest.mark.parametrize(
    ("kind", "qos"), [(Image, qos_profile_sensor_data), (CompressedImage, RELIABLE)]
)
def test_type_and_quality_come_from_the_publisher(planner, kind, qos):
    received = []
    with listening(received.append):
        publisher = planner.create_publisher(kind, "/head/colour", qos)
        publish_until(planner, lambda: publisher.publish(kind()), lambda: received, "an image")
        (subscription,) = planner.get_subscriptions_info_by_topic("/head/colour")
    assert type(received[0]) is kind
    assert subscription.qos_profile.reliability == qos.reliability


def test_a_best_effort_publisher_may_join_a_reliable_one(planner):
    widths = set()
    with listening(lambda image: widths.add(image.width)):
        first = planner.create_publisher(Image, "/head/colour", RELIABLE)
        publish_until(planner, lambda: first.publish(Image(width=1)), lambda: widths, "the first")
        late = planner.create_publisher(Image, "/head/colour", qos_profile_sensor_data)
        publish_until(planner, lambda: late.publish(Image(width=2)), lambda: 2 in widths, "more")


def test_a_latched_message_from_before_is_read(planner):
    received = []
    publisher = planner.create_publisher(CameraInfo, "/head/colour", topics.LATCHED_QOS)
    publisher.publish(CameraInfo(width=640))
    with listening(received.append, ["sensor_msgs/msg/CameraInfo"], latched=True):
        planner.wait_until(lambda: received, "the calibration")
    assert received[0].width == 640


def test_a_malformed_message_is_counted_and_skipped(planner):
    decoded = []
    with listening(lambda image: decoded.append(decode_colour(image))):
        publisher = planner.create_publisher(Image, "/head/colour", RELIABLE)
        short = Image(width=8, height=8, step=24, encoding="rgb8", data=[1, 2, 3])
        counted = lambda: planner.figure("vision", "malformed")  # noqa: E731
        publish_until(planner, lambda: publisher.publish(short), counted, "the count")
        publisher.publish(image_message(np.zeros((8, 8, 3), np.uint8), 1))
        planner.wait_until(lambda: decoded, "the good image")
    assert [rgb.shape for rgb in decoded] == [(8, 8, 3)]


def test_diagnostics_name_an_absent_mismatched_or_silent_input(planner, monkeypatch):
    monkeypatch.setattr(subscriptions, "SILENCE_S", 0.3)
    with listening(lambda _: None):
        planner.wait_until(lambda: planner.warns("/head/colour has no publisher"), "absence")
        wrong = planner.create_publisher(CameraInfo, "/head/colour", RELIABLE)
        planner.wait_until(lambda: planner.warns("/head/colour carries", "CameraInfo"), "the type")
        planner.destroy_publisher(wrong)
        publisher = planner.create_publisher(Image, "/head/colour", RELIABLE)
        planner.wait_until(lambda: planner.warns("/head/colour", "silent"), "silence")
        monkeypatch.setattr(subscriptions, "SILENCE_S", 600)

        def flows():
            status = planner.diagnostics["robomem: /vision: /head/colour"]
            rate_hz = next(float(each.value) for each in status.values if each.key == "messages_hz")
            return rate_hz > 0 and not planner.warns()

        publish_until(planner, lambda: publisher.publish(Image()), flows, "a rate and no warning")


@pytest.mark.parametrize("qos", [RELIABLE, qos_profile_sensor_data], ids=["reliable", "lossy"])
def test_an_unlatched_publisher_does_not_hide_what_another_has_latched(planner, qos):
    widths = set()
    latching = planner.create_publisher(CameraInfo, "/head/colour", topics.LATCHED_QOS)
    latching.publish(CameraInfo(width=1))
    other = planner.create_publisher(CameraInfo, "/head/colour", qos)
    send = lambda: other.publish(CameraInfo(width=2))  # noqa: E731
    with listening(lambda m: widths.add(m.width), ["sensor_msgs/msg/CameraInfo"], latched=True):
        publish_until(planner, send, lambda: widths == {1, 2}, "both")


def test_bytes_of_another_definition_are_counted_and_named(planner):
    received = []
    with listening(received.append):
        publisher = planner.create_publisher(Image, "/head/colour", RELIABLE)
        send = lambda: publisher.publish(serialize_message(Image())[:20])  # noqa: E731
        publish_until(planner, send, lambda: planner.warns("/head/colour", "no Image"), "a warning")
        planner.wait_until(lambda: planner.figure("vision", "malformed"), "the count")
    assert not received


def test_parameters_override_the_environment_and_are_checked(monkeypatch):
    monkeypatch.setenv("ROBOMEM_THREADS", "3")
    monkeypatch.setenv("ROBOMEM_LANGUAGE", "pt")
    monkeypatch.setenv("NEO4J_PASSWORD", "secret")
    words = ("-p", "vocabulary:=[Ana, Jetson Orin]")
    with ros_context(
        "-p", "language:=fr", "-p", "rate:=2", "-p", "most:=0", "-p", "wait:=soon", *words
    ):
        node = BaseNode("vision")
        settings = declare_settings(node, "language", "vocabulary")
        assert settings.vocabulary == "Ana,Jetson Orin"
        assert (settings.threads, settings.language) == (3, "fr")
        assert settings.neo4j_password == "secret"
        assert not node.has_parameter("neo4j_password")
        assert declare(node, "rate", 1.5, "A rate") == 2.0
        with pytest.raises(BadInput, match="most must be at least 1"):
            declare(node, "most", 4, "A bound", minimum=1)
        with pytest.raises(BadInput, match="wait cannot be 'soon'"):
            declare(node, "wait", 0.3, "A time")
        node.destroy_node()


def test_a_fast_topic_is_polled_without_loss_and_a_slow_one_is_not(planner, monkeypatch):
    monkeypatch.setattr(polling, "_RATE_WINDOW_S", 0.2)
    node, widths, sent = BaseNode("vision"), [], []
    node.active.set()
    Input(node, "image", IMAGE_TYPES, lambda image, _: widths.append(image.width), depth=5000)
    (group,) = node.poller.groups
    publisher = planner.create_publisher(Image, "/head/colour", QoSProfile(depth=5000))

    def publish():
        for _ in range(10):
            sent.append(len(sent))
            publisher.publish(Image(width=sent[-1]))

    with spinning(node):
        publish_until(planner, publish, lambda: group.is_polled, "polling")
        publish()
        planner.wait_until(lambda: widths[-1] == sent[-1], "the last image")
        planner.wait_until(lambda: not group.is_polled, "the end of polling")
        publish()
        planner.wait_until(lambda: widths[-1] == sent[-1], "further images")
    assert widths == sent[widths[0] :]


@pytest.mark.parametrize("frame_id", ["", "a", "ab", "caméra"])
@pytest.mark.parametrize("encoding", ["rgb8", "16UC1", "bayer_rggb8"])
def test_a_raw_image_has_the_fields_that_rclpy_reads(frame_id, encoding):
    image = Image(
        height=3, width=5, encoding=encoding, is_bigendian=1, step=7, data=bytes(range(21))
    )
    image.header.frame_id, image.header.stamp.sec, image.header.stamp.nanosec = frame_id, -4, 9
    serialised = serialize_message(image)
    raw = read_raw_image(serialised)
    assert Image(**raw._replace(data=bytes(raw.data))._asdict()) == image
    assert not any(read_raw_image(serialised[:cut]) for cut in range(len(serialised) - 3))
