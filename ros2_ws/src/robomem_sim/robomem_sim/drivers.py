"""Turns Gazebo's perfect world into what a robot's drivers, localiser and map server publish."""

import math
from array import array

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, Quaternion, TransformStamped, Vector3
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from robomem.ros.conversions.geometry import nanoseconds
from robomem.ros.topics import LATCHED_QOS
from robomem_sim import camera
from robomem_sim.layout import Layout
from robomem_sim.maps import keepout_mask, laser_map
from robomem_sim.messages import floor_pose_message, grid_message, read_floor_pose
from robomem_sim.sensor_noise import Localiser, noisy_depth_mm, planar, xy_yaw
from robomem_sim.truth import Waypoint


class Drivers:
    def __init__(self, node: Node, layout: Layout):
        #: The robot's true and estimated poses so far.
        self.path: list[Waypoint] = []
        self._localiser = Localiser(layout.seed)
        self._rng = np.random.default_rng(layout.seed)
        self._depth = node.create_publisher(Image, "depth", 10)
        self._pose = node.create_publisher(PoseStamped, "pose", LATCHED_QOS)
        self._tf = node.create_publisher(TFMessage, "/tf", 100)
        self._tf_static = node.create_publisher(TFMessage, "/tf_static", LATCHED_QOS)
        node.create_subscription(Image, "sim/true_depth", self._on_depth, 10)
        node.create_subscription(PoseStamped, "sim/true_pose", self._on_pose, 100)

        mount = TransformStamped(header=Header(frame_id="base_link"), child_frame_id=camera.FRAME)
        mount.transform.translation = Vector3(**dict(zip("xyz", camera.XYZ.tolist(), strict=True)))
        xyzw = camera.ROTATION.as_quat().tolist()
        mount.transform.rotation = Quaternion(**dict(zip("xyzw", xyzw, strict=True)))
        self._tf_static.publish(TFMessage(transforms=[mount]))
        for topic, grid in (
            ("map", laser_map(layout.things, layout.seed)),
            ("keepout_filter_mask", keepout_mask(layout.things)),
        ):
            node.create_publisher(OccupancyGrid, topic, LATCHED_QOS).publish(grid_message(grid))

    @property
    def now_ns(self) -> int:
        return self.path[-1].stamp_ns if self.path else 0

    def _on_depth(self, true: Image) -> None:
        image = Image(header=true.header, width=true.width, height=true.height)
        image.encoding, image.step = "16UC1", 2 * true.width
        depth_mm = noisy_depth_mm(np.frombuffer(true.data, "<f4"), self._rng)
        image.data = array("B", depth_mm.tobytes())
        self._depth.publish(image)

    def _on_pose(self, message: PoseStamped) -> None:
        stamp, true = message.header.stamp, read_floor_pose(message)
        localiser = self._localiser
        localiser.follow(planar(*true))
        transforms = [
            _transform(stamp, "map", "odom", localiser.odom_in_map),
            _transform(stamp, "odom", "base_link", localiser.robot_in_odom),
        ]
        self._tf.publish(TFMessage(transforms=transforms))

        believed = xy_yaw(localiser.robot_in_map)
        self._pose.publish(floor_pose_message(believed, nanoseconds(stamp)))
        self.path.append(Waypoint(nanoseconds(stamp), true, believed))


def _transform(stamp: Time, parent: str, child: str, pose: np.ndarray) -> TransformStamped:
    x, y, yaw = xy_yaw(pose)
    message = TransformStamped(header=Header(stamp=stamp, frame_id=parent), child_frame_id=child)
    message.transform.translation = Vector3(x=x, y=y)
    message.transform.rotation = Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    return message
