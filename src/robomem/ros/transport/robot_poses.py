"""Follows the robot on tf, for the nodes that must know whether it is in a private place."""

import time

from robomem.app.live.privacy_rules import has_private_regions, is_in_private_place
from robomem.app.memory import Memory
from robomem.privacy.pose_history import PoseHistory
from robomem.records.geometry import Position
from robomem.records.sensor_data import RobotPose
from robomem.ros.base_node import BaseNode
from robomem.ros.parameters import declare, declare_frames
from robomem.ros.transport.stamp_conversion import SensorClock
from robomem.ros.transport.subscriptions import Input, follow_transforms
from robomem.sources.messages.transforms import TransformBuffer

_PERIOD_S = 0.1
_LOCALISER_TYPES = ("geometry_msgs/msg/PoseWithCovarianceStamped", "nav_msgs/msg/Odometry")
_AMCL_TOPIC = "amcl_pose"


def follow_localiser(node: BaseNode, transforms: TransformBuffer) -> None:
    """Feed the buffer with the localiser's covariance, if it publishes one."""
    topic = declare(
        node, "localiser_topic", _AMCL_TOPIC, "The localiser's pose, with its covariance"
    )
    if topic:
        Input(
            node,
            topic,
            _LOCALISER_TYPES,
            transforms.add_covariance,
            depth=10,
            latched=True,
            needed=topic != _AMCL_TOPIC,
        )


def follow_poses(node: BaseNode, transforms: TransformBuffer, poses: PoseHistory) -> None:
    """Start a timer that adds the robot's position from tf to `poses`."""
    follow_localiser(node, transforms)
    clock = SensorClock()
    last_ns: int | None = None

    def sample() -> None:
        nonlocal last_ns
        now_ns, stamp_ns = node.now_ns(), transforms.robot_stamp_ns()
        if stamp_ns is None:  # A robot that is bolted down has only static transforms.
            fixed = transforms.viewpoint(None, now_ns).robot
            newest = RobotPose(now_ns, fixed) if fixed else None
        else:
            newest = transforms.robot_pose() if stamp_ns != last_ns else None
        if newest is not None:
            last_ns = newest.stamp_ns
            stamp_ns = clock.to_ros(last_ns, now_ns)
            poses.add(newest.pose.position, stamp_ns, time.monotonic_ns(), newest.is_poor)

    node.every(_PERIOD_S, sample)


class PrivatePlaceMonitor:
    """Tells the reasoner whether the robot is in a private place now."""

    def __init__(self, node: BaseNode, map_id: str) -> None:
        self._node = node
        self._poses = PoseHistory()
        self._has_regions = True
        transforms = self._transforms = TransformBuffer(declare_frames(node, map_id))
        follow_transforms(node, transforms, wanted=lambda: self._has_regions)
        follow_poses(node, transforms, self._poses)

    def refresh(self, memory: Memory) -> None:
        """Follow tf only if a private place has an outline. Call this often, off the executor."""
        self._has_regions = has_private_regions(memory)

    def is_inside(self, memory: Memory) -> bool:
        """Return whether it is, or may be since the localiser doubts its pose."""
        pose = self._transforms.robot_pose() if self._has_regions else None
        return bool(pose and pose.is_poor) or is_in_private_place(memory, self._now())

    def _now(self) -> list[Position]:
        stamp_ns, arrival_ns = self._node.now_ns(), time.monotonic_ns()
        return self._poses.during((stamp_ns, stamp_ns), (arrival_ns, arrival_ns))
