"""Converts times, points and poses to and from ROS messages."""

from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, PoseStamped, Quaternion

from robomem.records.geometry import Pose, Xyz
from robomem.records.times import NS_PER_S

_MAX_NS = 2**31 * NS_PER_S - 1  # A ROS stamp holds its seconds in an int32.


def time_message(stamp_ns: int) -> Time:
    sec, nanosec = divmod(max(-_MAX_NS, min(stamp_ns, _MAX_NS)), NS_PER_S)
    return Time(sec=int(sec), nanosec=int(nanosec))


def duration_message(seconds: float) -> Duration:
    time = time_message(round(seconds * NS_PER_S))
    return Duration(sec=time.sec, nanosec=time.nanosec)


def nanoseconds(message: Time | Duration) -> int:
    return message.sec * NS_PER_S + message.nanosec


def point_message(xyz: Xyz) -> Point:
    x, y, z = map(float, xyz)
    return Point(x=x, y=y, z=z)


def pose_message(pose: Pose, stamp_ns: int = 0) -> PoseStamped:
    message = PoseStamped()
    message.header.frame_id = pose.frame
    message.header.stamp = time_message(stamp_ns)
    message.pose.position = point_message(pose.xyz)
    x, y, z, w = map(float, pose.xyzw)
    message.pose.orientation = Quaternion(x=x, y=y, z=z, w=w)
    return message


def read_point(message: Point) -> Xyz:
    return (message.x, message.y, message.z)


def read_pose(message: PoseStamped, map_id: str) -> Pose:
    rotation = message.pose.orientation
    xyz = read_point(message.pose.position)
    return Pose(
        message.header.frame_id, map_id, xyz, (rotation.x, rotation.y, rotation.z, rotation.w)
    )
