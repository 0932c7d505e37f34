"""Checks the nodes as on a simulated robot: a namespace, remapping, /clock, tf, depth and JPEG."""

import os
from array import array

import cv2
import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from robomem_msgs.action import Reason
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from skimage import data as photos
from tf2_msgs.msg import TFMessage

from robomem.records.times import now
from robomem.ros import topics
from robomem.ros.conversions.geometry import time_message
from robomem.ros.demo.launcher import Launch
from robomem.ros.demo.planner import Planner
from tests.support.ros_live import publish_until, ros_context, transform

WIDTH, HEIGHT = 600, 400


class Robot:
    """A robot at (2, 1) that faces along x, with a cup 0.5 m in front of its camera."""

    def __init__(self, node):
        self.clock = node.create_publisher(Clock, "/clock", 1)
        self.tf = node.create_publisher(TFMessage, "/tf", 10)
        self.static = node.create_publisher(TFMessage, "/tf_static", topics.LATCHED_QOS)
        self.colour = node.create_publisher(CompressedImage, "/head/jpeg", 5)
        self.depth = node.create_publisher(Image, "/head/depth", qos_profile_sensor_data)
        self.info = node.create_publisher(CameraInfo, "/head/info", qos_profile_sensor_data)
        self.jpeg = array("B", cv2.imencode(".jpg", photos.coffee()[..., ::-1])[1].tobytes())
        self.millimetres = array("B", np.full((HEIGHT, WIDTH), 500, "<u2").tobytes())
        self.sim_ns = 10**9
        optical = (-0.5, 0.5, -0.5, 0.5)
        mount = transform("base_link", "optical", time_message(0), (0.0, 0.0, 1.0), optical)
        self.static.publish(TFMessage(transforms=[mount]))

    def step(self, with_camera=True):
        self.sim_ns += 200_000_000
        stamp = time_message(self.sim_ns)
        self.clock.publish(Clock(clock=stamp))
        edges = [("map", "odom", (2.0, 0.0, 0.0)), ("odom", "base_link", (0.0, 1.0, 0.0))]
        self.tf.publish(TFMessage(transforms=[transform(a, b, stamp, xyz) for a, b, xyz in edges]))
        info = CameraInfo(width=WIDTH, height=HEIGHT)
        info.k = [900.0, 0.0, WIDTH / 2, 0.0, 900.0, HEIGHT / 2, 0.0, 0.0, 1.0]
        depth = Image(width=WIDTH, height=HEIGHT, step=2 * WIDTH, encoding="16UC1")
        depth.data = self.millimetres
        colour = CompressedImage(format="jpeg", data=self.jpeg)
        messages = [(self.info, info), (self.depth, depth), (self.colour, colour)]
        for publisher, message in messages if with_camera else messages[:2]:
            message.header.stamp, message.header.frame_id = stamp, "optical"
            publisher.publish(message)


def test_a_planner_gets_the_cups_pose_and_a_pose_to_stand_at(tmp_path):
    arguments = {
        "namespace": "robot1",
        "use_sim_time": "true",
        "memory": str(tmp_path / "memory"),
        "image": "/head/jpeg",
        "depth": "/head/depth",
        "camera_info": "/head/info",
    }
    environment = {**os.environ, "ROBOMEM_CAPTIONS": "false", "ROBOMEM_MAP_ID": "flat"}
    nodes = ("vision", "memory", "reasoner")
    began_s = now().timestamp()
    with ros_context(), Launch(arguments, tmp_path / "log", environment, only=nodes) as launch:
        planner = Planner(launch.check, "/robot1")
        robot = Robot(planner)
        planner.wait_until_ready(*nodes)
        publish_until(
            planner,
            lambda: robot.step(with_camera=False),
            lambda: planner.figure("memory", "poses") > 3,
            "the robot's track",
        )
        publish_until(
            planner,
            lambda: robot.colour.publish(CompressedImage(format="jpeg", data=b"not a JPEG")),
            lambda: planner.figure("vision", "malformed"),
            "a malformed image to be counted",
        )
        where = Reason.Goal(entity="cup")
        publish_until(planner, robot.step, lambda: planner.ask(where).object_pose_valid, "the cup")
        result = planner.ask(where)
        planner.destroy_node()
        assert set(launch.stop().values()) == {0}, launch.log.read_text()

    cup, stand = result.object_pose.pose.position, result.approach_pose.pose
    assert (result.object_pose.header.frame_id, result.map_id) == ("map", "flat")
    assert (cup.x, cup.y, cup.z) == pytest.approx((2.5, 1.0, 1.0), abs=0.15)
    assert result.approach_pose_valid
    assert (stand.position.x, stand.position.y, stand.position.z) == pytest.approx((2, 1, 0))
    assert stand.orientation.w == pytest.approx(1, abs=0.01)
    # Simulation time began at one second, yet the memory holds calendar times.
    assert result.evidence[0].time.sec >= began_s - 1
    assert 0 <= result.age.sec <= robot.sim_ns / 10**9
