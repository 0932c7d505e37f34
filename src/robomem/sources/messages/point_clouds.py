"""Decodes an organised `sensor_msgs/PointCloud2`, which has one point for each pixel."""

import numpy as np

from robomem.records.geometry import Intrinsics
from robomem.sources.limits import MAX_PIXELS
from robomem.sources.messages.cameras import Camera
from robomem.sources.messages.fields import MalformedMessage, Message, decoding, uint8_array
from robomem.sources.messages.optical_frames import OPTICAL_IN_BODY

#: `PointField.FLOAT32` and `FLOAT64`.
_SAMPLES = {7: "f4", 8: "f8"}
_FIT_POINTS, _MIN_FIT_POINTS = 2000, 20
#: A cloud is a depth image if a pinhole camera puts its points this near to their own pixels.
_MAX_FIT_ERROR_PX = 1.5


def is_point_cloud(message: Message) -> bool:
    return hasattr(message, "point_step")


def decode_points(message: Message) -> np.ndarray:
    """Return float32 metres of shape (height, width, 3), with NaN where nothing was measured."""
    with decoding("point cloud"):
        width, height, step = int(message.width), int(message.height), int(message.point_step)
        if height <= 1:
            raise MalformedMessage("the point cloud is not organised: it has only one row")
        if not 0 < width * height <= MAX_PIXELS:
            raise MalformedMessage(f"a point cloud of {width}x{height} points is not supported")
        fields = {field.name: field for field in message.fields if field.datatype in _SAMPLES}
        if not fields.keys() >= set("xyz"):
            raise MalformedMessage("the point cloud has no floating-point fields x, y and z")
        data, order = uint8_array(message.data), ">" if message.is_bigendian else "<"
        strides = max(int(message.row_step), width * step), step
        if not step or len(data) < (height - 1) * strides[0] + width * step:
            raise MalformedMessage("the point cloud has too few bytes for its size")
        points = np.empty((height, width, 3), np.float32)
        for axis, field in enumerate(fields[name] for name in "xyz"):
            sample = order + _SAMPLES[field.datatype]
            points[..., axis] = np.ndarray((height, width), sample, data, field.offset, strides)
    points[~(np.isfinite(points).all(axis=2) & points.any(axis=2))] = np.nan
    return points


def as_depth_image(points: np.ndarray, frame: str) -> tuple[np.ndarray, Camera] | None:
    """Return the cloud as a depth image with its camera, or None if it is not seen from its origin.

    The points themselves show which axis is forward. Gazebo and ZED give clouds with x forward,
    and not always under a frame that says so.
    """
    height, width = points.shape[:2]
    known = np.flatnonzero(np.isfinite(points[..., 0]))
    known = known[:: len(known) // _FIT_POINTS + 1]
    if len(known) < _MIN_FIT_POINTS:
        return None
    rows, columns = np.divmod(known, width)
    for forward, axes in ((2, np.eye(3)), (0, OPTICAL_IN_BODY[:3, :3])):
        x, y, z = (points.reshape(-1, 3)[known] @ axes).T
        if (z > 0).all() and (across := _fit(x / z, columns)) and (down := _fit(y / z, rows)):
            intrinsics = Intrinsics(across[0], down[0], across[1], down[1])
            return points[..., forward].copy(), Camera(frame, width, height, intrinsics)
    return None


def _fit(slopes: np.ndarray, pixels: np.ndarray) -> tuple[float, float] | None:
    """Return the focal length and principal point along one axis, if a pinhole camera fits."""
    terms = np.c_[slopes, np.ones_like(slopes)]
    solution = np.linalg.lstsq(terms, pixels, rcond=None)[0]
    fits = solution[0] > 1 and np.std(terms @ solution - pixels) <= _MAX_FIT_ERROR_PX
    return (float(solution[0]), float(solution[1])) if fits else None
