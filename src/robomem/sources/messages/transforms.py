"""A buffer of coordinate frame transforms over time, like tf2's but without ROS."""

import threading
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from robomem.records.geometry import Pose, Viewpoint
from robomem.records.sensor_data import RobotPose
from robomem.records.times import NS_PER_S
from robomem.sources.messages import frame_roles
from robomem.sources.messages.fields import (
    MalformedMessage,
    Message,
    decoding,
    frame_name,
    frame_of,
    stamp_ns,
)
from robomem.sources.messages.frame_roles import FrameRoles, PathEdge
from robomem.sources.messages.localiser import Localiser, sigma_m
from robomem.sources.messages.optical_frames import OpticalFrame, Up, find_optical_frame
from robomem.sources.messages.transform_history import Edge, Rigid, rigid_values, to_matrix
from robomem.sources.options import FrameNames

_MAX_FRAMES = 1024
_MAX_LOCALISERS = 16
#: The cosine of 45 degrees. A base that leans further from the fixed frame's z axis is not level.
_LEVEL = 0.7

#: What to add to a stamp to put it on the clock of each edge, by the edge's child frame.
Shifts = Mapping[str, int]
_NO_SHIFTS: Shifts = MappingProxyType({})


class MovingEdge(NamedTuple):
    parent: str
    child: str
    is_correction: bool
    #: The time of arrival and the stamp of each recent transform.
    arrivals: tuple[tuple[int, int], ...]


class TransformBuffer:
    """A thread-safe transform tree, with a bounded number of frames and a bounded history.

    It also holds what the localisers say of their own certainty.
    """

    def __init__(self, names: FrameNames | None = None, history_s: float = 30.0) -> None:
        self.names = names or FrameNames()
        self._history_ns = int(history_s * NS_PER_S)
        self._edges: dict[str, Edge] = {}  # by child frame
        self._roles: dict[str | None, FrameRoles] = {}  # by camera frame, until the tree changes
        self._localisers: dict[tuple[str, str], Localiser] = {}  # by frame and topic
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
                    times = None if static else (received_ns, stamp_ns(item, received_ns))
                    self._put(frame_of(item), frame_name(item.child_frame_id), times, values)
                except MalformedMessage as error:
                    fault = error
        if fault:
            raise fault

    def add_odometry(self, message: Message, received_ns: int) -> None:
        """Add the robot's `Odometry` or stamped pose, unless tf already gives that transform."""
        with decoding("odometry"):
            pose = getattr(message.pose, "pose", message.pose)
            values = rigid_values(pose.position, pose.orientation)
            parent = frame_of(message) or self.names.odom
            child = frame_name(getattr(message, "child_frame_id", "")) or self.names.base
        with self._lock:
            # If the child has static parents, such as base_footprint, apply the pose to the topmost
            # one, since a frame can have only one parent.
            while (edge := self._edges.get(child)) and edge.static and edge.parent != parent:
                above = to_matrix(values) @ np.linalg.inv(edge.matrix(0))
                moved = Pose.from_matrix(above, "")
                child, values = edge.parent, (*moved.xyz, *moved.xyzw)
            is_new = edge is None and frame_roles.path(self._edges, child, parent) is None
            if is_new or (edge and edge.from_odometry and edge.parent == parent):
                times = received_ns, stamp_ns(message, received_ns)
                self._put(parent, child, times, values, from_odometry=True)

    def add_covariance(self, message: Message, received_ns: int, topic: str = "") -> None:
        """Add a localiser's `PoseWithCovarianceStamped` or `Odometry`, for its covariance alone."""
        key, reported_m = (frame_of(message) or self.names.map, topic), sigma_m(message)
        with self._lock:
            if key not in self._localisers and len(self._localisers) >= _MAX_LOCALISERS:
                del self._localisers[next(iter(self._localisers))]
            self._localisers.setdefault(key, Localiser()).add(reported_m, received_ns)

    def roles(self, camera_frame: str | None = None) -> FrameRoles:
        """Return the fixed, odometry and base frames of a camera, or else of the robot."""
        with self._lock:
            if camera_frame not in self._roles:
                if len(self._roles) >= _MAX_FRAMES:
                    self._roles.clear()
                roles = frame_roles.assign_roles(self._edges, self.names, camera_frame)
                self._roles[camera_frame] = roles
            return self._roles[camera_frame]

    def missing_names(self) -> list[str]:
        """Return the frames that a user has named, and that the tree does not hold."""
        names, usual = self.names, FrameNames()
        given = {names.map, names.odom, names.base} - {usual.map, usual.odom, usual.base}
        with self._lock:
            frames = frame_roles.all_frames(self._edges) if given else []
        return sorted(name for name in given if not frame_roles.find_frame(frames, name))

    def lookup(
        self, target: str, source: str, stamp_ns: int, shifts: Shifts = _NO_SHIFTS
    ) -> np.ndarray | None:
        """Return the 4x4 transform from `source` to `target`, or None if it is unknown at that
        time.
        """
        target, source = frame_name(target), frame_name(source)
        with self._lock:
            steps = frame_roles.path(self._edges, source, target)
            if steps is None:
                return None
            held = self.roles(source).corrections | self.roles().corrections
            matrix = np.eye(4)
            for step in steps:
                edge, when_ns = self._edges[step.child], stamp_ns + shifts.get(step.child, 0)
                if step.child not in held and not edge.covers(when_ns):
                    return None
                own = edge.matrix(when_ns, hold=step.child in held)
                matrix = (own if step.start == step.child else np.linalg.inv(own)) @ matrix
        return matrix

    def viewpoint(
        self, camera_frame: str | None, stamp_ns: int, shifts: Shifts = _NO_SHIFTS
    ) -> Viewpoint:
        """Return the robot's and the camera's poses at a time."""

        def pose(frame: str | None, within: str | None) -> Pose | None:
            if not (frame and within):
                return None
            matrix = self.lookup(within, frame, stamp_ns, shifts)
            return None if matrix is None else Pose.from_matrix(matrix, within, self.names.map_id)

        with self._lock:
            camera = self.roles(camera_frame)
            robot = camera if camera.base and camera.fixed else self.roles()
            return Viewpoint(
                robot=pose(robot.base, robot.fixed),
                camera=pose(camera_frame, camera.fixed),
                camera_in_odom=pose(camera_frame, camera.odom),
            )

    def up(self, frame: str, stamp_ns: int, shifts: Shifts = _NO_SHIFTS) -> Up | None:
        """Return the direction against gravity in `frame`, or None if the tree does not say."""

        def z_axis(of: str | None, within: str) -> np.ndarray | None:
            matrix = self.lookup(of, within, stamp_ns, shifts) if of else None
            return None if matrix is None else matrix[2, :3]

        with self._lock:
            roles = self.roles(frame)
            base = roles.base if roles.base_is_named or roles.base != frame else None
            of_world, of_base = z_axis(roles.fixed, frame), z_axis(base, frame)
        if of_world is not None and of_base is not None and of_world @ of_base > _LEVEL:
            # By REP 103, a frame whose z axis points down has this suffix.
            is_down = (roles.fixed or "").endswith("_ned")
            return Up(-of_world if is_down else of_world, is_certain=True)
        # A robot that seems to lie on its side is more likely in a world whose z axis is not up.
        if of_base is not None and roles.base_is_named:
            return Up(of_base, is_certain=True)
        return None if of_world is None else Up(of_world, is_certain=False)

    def optical_frame(self, frame: str, up: Up | None, is_depth: bool = False) -> OpticalFrame:
        """Return the optical frame of a camera whose messages name `frame`."""
        with self._lock:
            return find_optical_frame(self._edges, frame, up, is_depth)

    def robot_pose(self) -> RobotPose | None:
        """Return the robot's newest known pose."""
        with self._lock:
            newest_ns, roles = self.robot_stamp_ns(), self.roles()
            if newest_ns is None:
                return None
            # Each edge gives its newest transform, as they may be on different clocks.
            steps = self._moving_steps(roles.base, roles)
            shifts = {step.child: self._edges[step.child].newest_ns - newest_ns for step in steps}
            pose = self.viewpoint(None, newest_ns, shifts).robot
            is_poor = any(each.is_poor for each in self._localisers_of(roles))
        return RobotPose(newest_ns, pose, is_poor) if pose else None

    def robot_stamp_ns(self) -> int | None:
        """Return the time of `robot_pose`, which is much cheaper to find than the pose."""
        with self._lock:
            roles = self.roles()
            moving = {step.child for step in self._moving_steps(roles.base, roles)}
            return min((self._edges[c].newest_ns for c in moving - roles.corrections), default=None)

    def is_behind(self, frame: str, stamp_ns: int, shifts: Shifts = _NO_SHIFTS) -> bool:
        """Return whether the newest transforms that move `frame` are older than `stamp_ns`."""
        with self._lock:
            roles = self.roles(frame)
            return any(
                self._edges[step.child].newest_ns < stamp_ns + shifts.get(step.child, 0)
                for step in self._moving_steps(frame, roles)
                if step.child not in roles.corrections
            )

    def moving_edges(self, frame: str) -> list[MovingEdge]:
        """Return the edges that are not static, between `frame` and its fixed frame."""
        with self._lock:
            roles = self.roles(frame)
            edges = {s.child: self._edges[s.child] for s in self._moving_steps(frame, roles)}
            return [
                MovingEdge(edge.parent, child, child in roles.corrections, tuple(edge.arrivals))
                for child, edge in edges.items()
            ]

    def was_poorly_localised(self, camera_frame: str, since_ns: int, until_ns: int) -> bool:
        """Return whether a localiser's covariance was poor between these times of arrival."""
        with self._lock:
            roles = self.roles(camera_frame)
            localisers = self._localisers_of(roles if roles.fixed else self.roles())
            return any(each.was_poor(since_ns, until_ns) for each in localisers)

    def _localisers_of(self, roles: FrameRoles) -> list[Localiser]:
        # The covariance of odometry only grows, and says nothing of the last few metres.
        frame = roles.fixed if roles.fixed != roles.odom else None
        return [
            localiser
            for (name, _), localiser in self._localisers.items()
            if frame and frame_roles.find_frame([frame], name)
        ]

    def _moving_steps(self, frame: str | None, roles: FrameRoles) -> list[PathEdge]:
        steps = frame and roles.fixed and frame_roles.path(self._edges, frame, roles.fixed)
        return [step for step in steps if not self._edges[step.child].static] if steps else []

    def _put(
        self,
        parent: str,
        child: str,
        times: tuple[int, int] | None,
        values: Rigid,
        from_odometry: bool = False,
    ) -> None:
        """Add a transform. `times` are its arrival and its stamp, or None if it is static."""
        if not parent or not child:
            raise MalformedMessage("a transform has an empty frame name")
        with self._lock:
            edge = self._edges.get(child)
            kind = (parent, times is None, from_odometry)
            if edge is None or (edge.parent, edge.static, edge.from_odometry) != kind:
                self._make_room(parent, child, from_odometry)
                edge = self._edges[child] = Edge(*kind)
                self._roles.clear()
            had_travelled = edge.has_travelled
            edge.add(times[1] if times else 0, values, self._history_ns)
            if times:
                edge.arrivals.append(times)
            if edge.has_travelled != had_travelled:
                self._roles.clear()

    def _make_room(self, parent: str, child: str, from_odometry: bool) -> None:
        edges, above = self._edges, frame_roles.lineage(self._edges, parent)
        if child in above:
            # An odometry topic gives way to tf, which may hold the same edge upside down.
            looped = [frame for frame in above[: above.index(child)] if edges[frame].from_odometry]
            if from_odometry or not looped:
                raise MalformedMessage(f"the transform from {parent} to {child} makes a loop")
            del edges[looped[0]]
        if child not in edges and len(edges) >= _MAX_FRAMES:
            del edges[min(edges, key=lambda each: (edges[each].static, edges[each].newest_ns))]
