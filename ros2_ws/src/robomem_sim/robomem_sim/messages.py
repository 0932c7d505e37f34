"""Converts planar poses and grids to and from ROS messages."""

import math
from array import array

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid

from robomem.records.grid import Grid
from robomem.ros.conversions.geometry import time_message
from robomem_sim.truth import FloorPose

FRAME = "map"


def floor_pose_message(pose: FloorPose, stamp_ns: int = 0) -> PoseStamped:
    message = PoseStamped()
    message.header.frame_id, message.header.stamp = FRAME, time_message(stamp_ns)
    where, turn = message.pose.position, message.pose.orientation
    where.x, where.y, yaw = map(float, pose)
    turn.z, turn.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return message


def read_floor_pose(message: PoseStamped) -> FloorPose:
    where, turn = message.pose.position, message.pose.orientation
    return where.x, where.y, 2 * math.atan2(turn.z, turn.w)


def grid_message(grid: Grid) -> OccupancyGrid:
    origin = floor_pose_message(grid.origin)
    message = OccupancyGrid(header=origin.header, data=array("b", grid.cells.tobytes()))
    message.info.height, message.info.width = grid.cells.shape
    message.info.resolution, message.info.origin = grid.resolution_m, origin.pose
    return message
