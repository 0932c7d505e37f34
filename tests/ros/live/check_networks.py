"""The launch file's nodes under a user's own DDS set-up. Each check needs a process of its own."""

import socket
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from robomem_msgs.msg import Audio
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from robomem.records.observations import Sighting, Utterance
from robomem.ros import topics
from robomem.ros.client import Client
from robomem.ros.conversions.geometry import time_message
from robomem.ros.demo.player import audio_message, image_message
from tests.support.ros_launched import LAUNCH_FILE, launch
from tests.support.ros_live import Observer, publish_until, ros_context
from tests.support.ros_processes import nodes

__all__ = ["nodes"]

PATIENCE_S = 120
CONNECTING_S = 60
ALL_NODES = ("vision", "hearing", "memory", "reasoner")
_DOCTOR = f"from robomem.ros.doctor import check_topics; print(check_topics('/', {PATIENCE_S}))"


@pytest.fixture(autouse=True)
def users_shell(monkeypatch):
    monkeypatch.delenv("FASTRTPS_DEFAULT_PROFILES_FILE")
    # Discovery that is held to localhost brings transports of its own. Lift that only where the
    # network leads nowhere.
    addressed = subprocess.check_output(["ip", "-oneline", "address"], text=True).splitlines()
    if {line.split()[1] for line in addressed} != {"lo"}:
        pytest.skip("needs a private network, and this system allows no `unshare`")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    monkeypatch.delenv("ROS_LOCALHOST_ONLY", raising=False)


@pytest.fixture
def discovery_server(monkeypatch):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["fast-discovery-server", "-i", "0", "-l", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command) as server:
        monkeypatch.setenv("ROS_DISCOVERY_SERVER", f"127.0.0.1:{port}")
        monkeypatch.setenv("ROS_SUPER_CLIENT", "False")  # as in a TurtleBot 4's services
        yield
        server.kill()


def a_cup():
    picture = np.full((480, 640, 3), 90, np.uint8)
    picture[160:, 240:] = (220, 30, 30)
    return picture


def sense_until_stored(nodes, planner, show):
    microphone = planner.create_publisher(Audio, "audio", 100)
    planner.wait_until_ready("vision", "hearing", "memory")

    def sense():
        show()
        microphone.publish(audio_message(np.full(1600, 0.07, np.float32), time.time_ns()))

    stored = lambda: nodes.stored(Sighting) and nodes.stored(Utterance)  # noqa: E731
    publish_until(planner, sense, stored, "a sighting and an utterance")
    assert nodes.stored(Utterance)[0].text == "Number 7."


def doctor_names(topic):
    command = [sys.executable, "-c", _DOCTOR]
    return any(topic in subprocess.check_output(command, text=True) for _ in range(3))


def test_a_discovery_server(discovery_server, nodes):
    """The image is not of the type that vision prefers, and its calibration is not remapped."""
    launch(nodes, ALL_NODES, memory=str(nodes.folder / "memory"), image="/oak/rgb/image/compressed")
    with ros_context():
        planner = Observer(nodes.check)
        info = planner.create_publisher(CameraInfo, "/oak/rgb/camera_info", topics.LATCHED_QOS)
        lens = [500.0, 0.0, 320.0, 0.0, 500.0, 240.0, 0.0, 0.0, 1.0]
        info.publish(CameraInfo(width=640, height=480, k=lens))
        planner.wait_until_ready("vision")
        camera = planner.create_publisher(
            CompressedImage, "/oak/rgb/image/compressed", qos_profile_sensor_data
        )
        jpeg = cv2.imencode(".jpg", a_cup()[..., ::-1])[1].tobytes()
        image = CompressedImage(format="jpeg", data=jpeg)

        def show():
            image.header.stamp = time_message(time.time_ns())
            camera.publish(image)

        def is_calibrated():
            status = planner.diagnostics.get("robomem: /vision: /oak/rgb/camera_info")
            return status and ("messages", "1") in [(v.key, v.value) for v in status.values]

        sense_until_stored(nodes, planner, show)
        planner.wait_until(is_calibrated, "the calibration that was latched before")
        with Client("/", PATIENCE_S, PATIENCE_S) as client:
            assert client.search("Number 7", types=["utterance"])[0].text == "Number 7."
        planner.create_publisher(Image, "/wrist/image", 1)
        assert doctor_names("/wrist/image")
        planner.destroy_node()


def test_large_data(nodes, monkeypatch):
    """One of the nodes is also given our profile, as a camera's driver may be."""
    monkeypatch.setenv("FASTDDS_BUILTIN_TRANSPORTS", "LARGE_DATA")
    memory, profile = str(nodes.folder / "memory"), str(LAUNCH_FILE.with_name("fastdds.xml"))
    launch(nodes, ("vision", "memory"), memory=memory)
    launch(nodes, ("hearing",), memory=memory, dds_profile=profile)
    give_up_at = time.monotonic() + CONNECTING_S

    def check():
        nodes.check()
        assert time.monotonic() < give_up_at, "not all the processes have connected"

    with ros_context():
        planner = Observer(check)
        camera = planner.create_publisher(Image, "image", 5)
        show = lambda: camera.publish(image_message(a_cup(), time.time_ns()))  # noqa: E731
        sense_until_stored(nodes, planner, show)
        planner.destroy_node()
