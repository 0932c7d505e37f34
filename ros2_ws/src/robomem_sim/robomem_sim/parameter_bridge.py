"""A small replacement for ros_gz_bridge's `parameter_bridge`, for the robot's message types."""

from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
import yaml
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from robomem.records.errors import BadInput
from robomem.ros.parameters import declare
from robomem_sim.pacer import Pacer
from robomem_sim.transport import GzNode, gz_type

#: The ROS image encoding for each Gazebo pixel format.
_ENCODINGS = {3: "rgb8", 13: "32FC1"}
#: Each /clock message costs every Python node some time, so few are passed on.
_CLOCK_PERIOD_NS = 125_000_000


def _header(message: Any) -> Header:
    stamp = Time(sec=message.header.stamp.sec, nanosec=message.header.stamp.nsec)
    frames = [entry.value[0] for entry in message.header.data if entry.key == "frame_id"]
    return Header(stamp=stamp, frame_id=frames[0] if frames else "")


def _image(message: Any) -> Image:
    image = Image(header=_header(message), width=message.width, height=message.height)
    image.encoding, image.step = _ENCODINGS[message.pixel_format_type], message.step
    image.data = array("B", message.data)
    return image


def _camera_info(message: Any) -> CameraInfo:
    info = CameraInfo(header=_header(message), width=message.width, height=message.height)
    info.distortion_model, info.d = "plumb_bob", list(message.distortion.k)
    info.k, info.p = list(message.intrinsics.k), list(message.projection.p)
    info.r = list(message.rectification_matrix)
    return info


def _pose(message: Any) -> PoseStamped:
    stamped = PoseStamped(header=_header(message))
    for part, fields in (("position", "xyz"), ("orientation", "xyzw")):
        for field in fields:
            setattr(getattr(stamped.pose, part), field, getattr(getattr(message, part), field))
    return stamped


def _clock(message: Any) -> Clock | None:
    if message.sim.nsec % _CLOCK_PERIOD_NS:
        return None
    return Clock(clock=Time(sec=message.sim.sec, nanosec=message.sim.nsec))


_TO_ROS: dict[str, tuple[type, Callable[[Any], Any]]] = {
    "sensor_msgs/msg/Image": (Image, _image),
    "sensor_msgs/msg/CameraInfo": (CameraInfo, _camera_info),
    "geometry_msgs/msg/PoseStamped": (PoseStamped, _pose),
    "rosgraph_msgs/msg/Clock": (Clock, _clock),
}


class Bridge(Node):
    def __init__(self) -> None:
        super().__init__("bridge")
        path = Path(declare(self, "config_file", "", "ros_gz_bridge's settings"))
        paced = declare(self, "paced", False, "Step Gazebo only as fast as its readers follow")
        self._gz = GzNode()
        self._pacer = Pacer(self, self._gz) if paced else None
        try:
            for entry in yaml.safe_load(path.read_text(encoding="utf-8")):
                self._connect(entry)
        except (OSError, yaml.YAMLError, KeyError, TypeError) as error:
            raise BadInput(f"{path}: cannot bridge this: {error!r}") from error

    def _connect(self, entry: dict[str, str]) -> None:
        ros_topic, gz_topic = entry["ros_topic_name"], entry["gz_topic_name"]
        gz_class = gz_type(entry["gz_type_name"])
        match entry["direction"], entry["ros_type_name"]:
            case "GZ_TO_ROS", name:
                ros_class, convert = _TO_ROS[name]
                publisher = self.create_publisher(ros_class, ros_topic, 10)

                def to_ros(message: Any) -> None:
                    if rclpy.ok() and (converted := convert(message)) is not None:
                        publisher.publish(converted)

                self._gz.subscribe(gz_class, gz_topic, to_ros)
            case "ROS_TO_GZ", "geometry_msgs/msg/TwistStamped":
                wheels = self._gz.advertise(gz_topic, gz_class)

                def to_gz(command: TwistStamped) -> None:
                    twist = gz_class()
                    twist.linear.x, twist.angular.z = (
                        command.twist.linear.x,
                        command.twist.angular.z,
                    )
                    wheels.publish(twist)
                    if self._pacer:
                        self._pacer.steered(command.header.stamp)

                self.create_subscription(TwistStamped, ros_topic, to_gz, 10)
            case unknown:
                raise KeyError(unknown)

    def close(self) -> None:
        for topic in self._gz.subscribed_topics():
            self._gz.unsubscribe(topic)


def main() -> None:
    bridge = Bridge()
    try:
        rclpy.spin(bridge)
    finally:
        bridge.close()
