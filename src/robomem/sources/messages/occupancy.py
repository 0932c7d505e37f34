"""Reads `nav_msgs/OccupancyGrid`."""

import math

import numpy as np

from robomem.records.grid import Grid, check_size
from robomem.sources.messages.fields import Message, decoding, frame_of


def read_grid(message: Message, map_id: str, default_frame: str = "map") -> Grid:
    with decoding("occupancy grid"):
        info = message.info
        check_size(info.width, info.height)
        if len(message.data) != info.width * info.height:
            raise ValueError(f"{len(message.data)} cells are not {info.width} x {info.height}")
        percent = np.asarray(message.data, np.int8).reshape(info.height, info.width)
        corner, q = info.origin.position, info.origin.orientation
        yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
        origin, frame = (corner.x, corner.y, yaw), frame_of(message) or default_frame
        return Grid.from_occupancy(percent, info.resolution, origin, frame, map_id)
