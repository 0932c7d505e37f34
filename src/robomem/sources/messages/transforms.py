"""A buffer of coordinate frame transforms over time, like tf2's but without ROS."""

import threading
from collections.abc import Iterator

import numpy as np

from robomem.records.geometry import Pose, Viewpoint
from robomem.records.sensor_data import RobotPose
from robomem.records.times import NS_PER_S
from robomem.sources.messages.fields import (
    MalformedMessage,
    Message,
    decoding,
    frame_name,
    frame_of,
    stamp_ns,
)
from robomem.sources.messages.transform_history import Edge, rigid_values, to_matrix
from robomem.sources.options import FrameNames

_MAX_FRAMES = 1024
#: A root frame with one of these in its name is part of the robot, so it is not a fixed frame.
_ROBOT_PARTS = ("base", "link", "camera", "optical", "body", "chassis")


class TransformBuffer:
    """A thread-safe transform tree, with a bounded number of frames and a bounded history."""

    def __init__(self, names: FrameNames | None = None, history_s: float = 30.0) -> None:
        self._names = names or FrameNames()
        self._history_ns = int(history_s * NS_PER_S)
        self._edges: dict[str, Edge] = {}  # by child frame
        self._lock = threading.RLock()

    def add(self, message: Message, received_ns: int, static: bool = False) -> None:
        """Add a `tf2_msgs/TFMessage`.

        Its valid transforms are kept even if another is malformed.
        """
        fault = None
        with decoding("transform"):
            for item in message.transforms:
                try:
                    values = rigid_values(item.transform.translation, item.transform.rotation)
                    when_ns = None if static else stamp_ns(item, received_ns)
                    self._put(frame_of(item), frame_name(item.child_frame_id), when_ns, values)
                except MalformedMessage as error:
                    fault = error
        if fault:
            raise fault

    def add_odometry(self, message: Message, received_ns: int) -> None:
        """Add the robot's `Odometry` or stamped pose, unless tf already gives that transform."""
        with decoding("odometry"):
            pose = getattr(message.pose, "pose", message.pose)
            values = rigid_values(pose.position, pose.orientation)
            parent = frame_of(message) or self._names.odom
            child = frame_name(getattr(message, "child_frame_id", "")) or self._names.base
        with self._lock:
            # If the child has static parents, such as base_footprint, apply the pose to the topmost
            # one, since a frame can have only one parent.
            while (edge := self._edges.get(child)) and edge.static and edge.parent != parent:
                above = to_matrix(values) @ np.linalg.inv(edge.matrix(0))
                moved = Pose.from_matrix(above, "")
                child, values = edge.parent, (*moved.xyz, *moved.xyzw)
            if edge is None or (edge.from_odometry and edge.parent == parent):
                self._put(parent, child, stamp_ns(message, received_ns), values, True)

    def lookup(self, target: str, source: str, stamp_ns: int) -> np.ndarray | None:
        """Return the 4x4 transform from `source` to `target`, or None if it is unknown at that
        time.
        """
        with self._lock:
            above_target = dict(self._transforms_to_ancestors(frame_name(target), stamp_ns))
            for frame, matrix in self._transforms_to_ancestors(frame_name(source), stamp_ns):
                if frame in above_target:
                    return np.linalg.inv(above_target[frame]) @ matrix
        return None

    def viewpoint(self, camera_frame: str | None, stamp_ns: int) -> Viewpoint:
        """Return the robot's and the camera's poses at a time.

        They are in the map frame if possible, else in odom, else in any root frame that is not part
        of the robot.
        """
        with self._lock:
            base = self._base_frame(camera_frame)
            robot = dict(self._transforms_to_ancestors(base, stamp_ns)) if base else {}
            camera = (
                dict(self._transforms_to_ancestors(camera_frame, stamp_ns)) if camera_frame else {}
            )
            frames = (self._fixed_frame(robot), self._fixed_frame(camera))
        return Viewpoint(
            robot=self._pose(robot, frames[0]),
            camera=self._pose(camera, frames[1]),
            camera_in_odom=self._pose(camera, _find_frame(list(camera), self._names.odom)),
        )

    def robot_pose(self) -> RobotPose | None:
        """Return the robot's newest known pose."""
        with self._lock:
            newest_ns = self.robot_stamp_ns()
            if newest_ns is None:
                return None
            pose = self.viewpoint(None, newest_ns).robot
        return RobotPose(newest_ns, pose) if pose else None

    def robot_stamp_ns(self) -> int | None:
        """Return the time of `robot_pose`, which is much cheaper to find than the pose."""
        with self._lock:
            base = self._base_frame(None)
            return self._newest_ns(base) if base else None

    def is_behind(self, frame: str, stamp_ns: int) -> bool:
        """Return whether the newest transforms that move `frame` are older than `stamp_ns`."""
        with self._lock:
            newest_ns = self._newest_ns(frame)
        return newest_ns is not None and newest_ns < stamp_ns

    def _put(
        self,
        parent: str,
        child: str,
        when_ns: int | None,
        values: tuple[float, ...],
        from_odometry: bool = False,
    ) -> None:
        if not parent or not child:
            raise MalformedMessage("a transform has an empty frame name")
        with self._lock:
            edge = self._edges.get(child)
            kind = (parent, when_ns is None, from_odometry)
            if edge is None or (edge.parent, edge.static, edge.from_odometry) != kind:
                if child in self._lineage(parent):
                    raise MalformedMessage(f"the transform from {parent} to {child} makes a loop")
                if edge is None and len(self._edges) >= _MAX_FRAMES:
                    self._evict_stalest()
                correction = _find_frame([child], self._names.odom) is not None
                edge = self._edges[child] = Edge(*kind, correction=correction)
            edge.add(when_ns or 0, values, self._history_ns)

    def _evict_stalest(self) -> None:
        edges = self._edges
        del edges[min(edges, key=lambda child: (edges[child].static, edges[child].newest_ns))]

    def _lineage(self, frame: str) -> list[str]:
        frames = [frame]
        while edge := self._edges.get(frames[-1]):
            frames.append(edge.parent)
        return frames

    def _transforms_to_ancestors(
        self, frame: str, stamp_ns: int
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Yield `frame` and each ancestor known at that time, with the transform from `frame` to
        it.
        """
        matrix = np.eye(4)
        yield frame, matrix
        while (edge := self._edges.get(frame)) and edge.covers(stamp_ns):
            frame, matrix = edge.parent, edge.matrix(stamp_ns) @ matrix
            yield frame, matrix

    def _newest_ns(self, frame: str) -> int | None:
        edges = [self._edges[child] for child in self._lineage(frame)[:-1]]
        return min((e.newest_ns for e in edges if not (e.static or e.correction)), default=None)

    def _base_frame(self, camera_frame: str | None) -> str | None:
        """Return the robot's base frame, preferring the camera's own robot if the tree holds
        several.
        """
        frames = [*(self._lineage(camera_frame) if camera_frame else ()), *self._edges]
        driven = (
            child
            for child, edge in self._edges.items()
            if edge.from_odometry or _find_frame([edge.parent], self._names.odom)
        )
        return (
            _find_frame(frames, self._names.base)
            or _find_frame(frames, "base_footprint")
            or next(driven, None)
        )

    def _fixed_frame(self, ancestors: dict[str, np.ndarray]) -> str | None:
        frames = list(ancestors)[1:]
        named = _find_frame(frames, self._names.map) or _find_frame(frames, self._names.odom)
        if named or not frames:
            return named
        root = frames[-1]
        on_robot = root == self._names.base or any(part in root.lower() for part in _ROBOT_PARTS)
        return None if on_robot or root in self._edges else root

    def _pose(self, ancestors: dict[str, np.ndarray], frame: str | None) -> Pose | None:
        return Pose.from_matrix(ancestors[frame], frame, self._names.map_id) if frame else None


def _find_frame(frames: list[str], name: str) -> str | None:
    name = frame_name(name)
    if name in frames:
        return name
    return next((frame for frame in frames if frame.endswith(f"/{name}")), None)
