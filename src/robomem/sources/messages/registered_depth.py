"""Buffers a camera's depth images or point clouds, and registers them to its colour images."""

import threading
from collections import deque
from typing import NamedTuple

import numpy as np

from robomem.records.times import NS_PER_S
from robomem.sources.messages.camera_poses import CameraPoses
from robomem.sources.messages.cameras import Camera, project, register, resize_depth
from robomem.sources.messages.clock_offsets import ClockOffset, describe_offset
from robomem.sources.messages.depth import decode_depth
from robomem.sources.messages.fields import MalformedMessage, Message, frame_of, stamp_ns
from robomem.sources.messages.lenses import undistort
from robomem.sources.messages.optical_frames import OpticalFrame
from robomem.sources.messages.point_clouds import as_depth_image, decode_points, is_point_cloud

_HISTORY_NS = 3 * NS_PER_S // 2
_MAX_MESSAGES = 96
#: A depth image further in time than this from the colour image is not used.
_MAX_GAP_NS = NS_PER_S // 4
#: A depth image this close in time to the colour image is its pair, so there is no need to wait.
_SYNC_TOLERANCE_NS = NS_PER_S // 200


class _Buffered(NamedTuple):
    received_ns: int
    stamp_ns: int
    message: Message


class RegisteredDepth:
    """One thread may add messages while another reads."""

    def __init__(self, poses: CameraPoses) -> None:
        #: The depth sensor's own calibration, if it is known.
        self.camera: Camera | None = None
        self._poses = poses
        self._clock = ClockOffset()
        self._buffer: deque[_Buffered] = deque(maxlen=_MAX_MESSAGES)
        self._lock = threading.Lock()
        self._is_cloud = False

    def add(self, message: Message, received_ns: int) -> None:
        when_ns = stamp_ns(message, received_ns)
        with self._lock:
            self._buffer.append(_Buffered(received_ns, when_ns, message))
            while abs(self._buffer[0].stamp_ns - when_ns) > _HISTORY_NS:
                self._buffer.popleft()

    @property
    def _shift_ns(self) -> int:
        """Depth and colour mostly share a device, so a small difference of lag is a delay."""
        shift_ns = self._clock.shift_ns
        return shift_ns if abs(shift_ns) > _HISTORY_NS else 0

    def is_behind(self, when_ns: int) -> bool:
        """Return whether the stream is active, and has not reached this colour image's stamp."""
        with self._lock:
            if not self._buffer:
                return False
            behind_ns = when_ns + self._shift_ns - self._buffer[-1].stamp_ns
        return _SYNC_TOLERANCE_NS < behind_ns < _HISTORY_NS

    def corrections(self) -> list[str]:
        lines = ["took depth from a point cloud"] if self._is_cloud else []
        return lines + self.offsets()

    def offsets(self) -> list[str]:
        return [describe_offset("the depth", self._shift_ns)] if self._shift_ns else []

    def for_image(
        self, when_ns: int, received_ns: int, size: tuple[int, int], colour: Camera | None
    ) -> np.ndarray | None:
        """Return the depth for each pixel of the undistorted colour image, or None if none came.

        Raises `MalformedMessage` with the cause if there is depth that cannot be used.
        """
        with self._lock:
            if not self._buffer:
                return None
            self._clock.measure(received_ns, when_ns, [each[:2] for each in self._buffer])
            when_ns += self._shift_ns
            nearest = min(self._buffer, key=lambda each: abs(each.stamp_ns - when_ns))
        if abs(nearest.stamp_ns - when_ns) > _MAX_GAP_NS:
            raise MalformedMessage("no depth image is near in time to the colour image")
        message, image_frame = nearest.message, self._poses.image_frame
        frame = frame_of(message) or image_frame
        self._is_cloud = is_point_cloud(message)
        if self._is_cloud:
            return self._from_cloud(decode_points(message), frame, colour)
        # Depth that the driver has aligned carries the colour frame id. The depth sensor's own
        # camera info does not apply to it.
        own = self.camera
        source = own if own and (frame != image_frame or own.frame in (frame, "")) else None
        depth_m = decode_depth(message)
        if source and colour:
            return self._registered(depth_m, source, frame, colour)
        width, height = size
        if abs(depth_m.shape[1] / depth_m.shape[0] * height / width - 1) > 0.02:
            raise MalformedMessage("depth and colour differ in shape: both need a camera info")
        extrinsics = self._extrinsics(frame)
        if extrinsics is not None and np.linalg.norm(extrinsics[:3, 3]) > 1e-3:
            raise MalformedMessage("depth and colour are two cameras: both need a camera info")
        depth_m = resize_depth(depth_m, width, height)
        return undistort(depth_m, colour) if colour else depth_m

    def _from_cloud(self, points: np.ndarray, frame: str, colour: Camera | None) -> np.ndarray:
        if colour is None:
            raise MalformedMessage("a point cloud needs the colour camera's camera info")
        if as_image := as_depth_image(points, frame):
            return self._registered(*as_image, frame, colour)
        extrinsics = self._poses.to_optical(OpticalFrame(frame))
        if extrinsics is None:
            raise self._no_transform(frame)
        known = points[np.isfinite(points[..., 0])].T
        return project(known, extrinsics, colour, min(1.0, points.shape[1] / colour.width))

    def _registered(
        self, depth_m: np.ndarray, source: Camera, frame: str, colour: Camera
    ) -> np.ndarray:
        source = source.at_size(depth_m.shape[1], depth_m.shape[0])
        depth_m, extrinsics = undistort(depth_m, source), self._extrinsics(frame)
        if _same_intrinsics(source, colour) and (
            extrinsics is None or np.allclose(extrinsics, np.eye(4))
        ):
            return resize_depth(depth_m, colour.width, colour.height)
        if extrinsics is None:
            raise self._no_transform(frame)
        return register(depth_m, source, colour, extrinsics)

    def _extrinsics(self, frame: str) -> np.ndarray | None:
        """Return the transform from the depth sensor's optical axes to the colour camera's."""
        poses = self._poses
        if frame in (poses.image_frame, poses.optical.name):
            return np.eye(4)
        return poses.to_optical(poses.optical_frame_of(frame, is_depth=True))

    def _no_transform(self, frame: str) -> MalformedMessage:
        colour_frame = self._poses.optical.name
        return MalformedMessage(f"no transform from {frame} to {colour_frame} aligns depth")


def _same_intrinsics(first: Camera, second: Camera) -> bool:
    a, b = first.at_size(second.width, second.height).intrinsics, second.intrinsics
    return np.allclose((a.fx, a.fy, a.cx, a.cy), (b.fx, b.fy, b.cx, b.cy), atol=1.0)
