"""Stores the robot's poses as its track, in simplified chunks of a bounded size."""

from datetime import datetime, timedelta

from robomem.memory.localisation.map_jump import MapJump
from robomem.memory.track_correction import reanchor_track
from robomem.memory.track_simplification import simplified
from robomem.records.geometry import Pose, Position, Viewpoint
from robomem.records.ids import make_id
from robomem.records.tracks import MAX_POSE_GAP, TrackChunk, TrackPoint
from robomem.store.store import Store

#: A chunk spans this long and has at most `MAX_POINTS` points, which bounds a day's bytes.
CHUNK_SPAN, MAX_POINTS = timedelta(minutes=5), 150
#: A chunk with few poses, as of a robot at its dock, goes on for longer.
_QUIET_CHUNK_SPAN, _FEW_POSES = timedelta(minutes=55), 50
_MIN_INTERVAL = timedelta(milliseconds=200)
_WRITE_INTERVAL = timedelta(seconds=5)
_STILL_M, _STILL_RAD = 0.02, 0.02


class TrackWriter:
    """Writes one stream's track. Call it in a transaction.

    If `eager`, the open chunk is written every few seconds and whenever the robot stops, so that
    other processes know where it is. Otherwise it waits for `flush`.
    """

    def __init__(self, store: Store, stream: str, *, eager: bool = True):
        self._store = store
        self._stream = stream
        self._eager = eager
        self._points: list[TrackPoint] = []
        #: The open chunk's first position, which gives its frame and map.
        self._origin: Position | None = None
        self._written: TrackPoint | None = None
        self._last_view_at: datetime | None = None
        #: On a rig that has no base frame, the one camera that stands for the robot.
        self._camera: str | None = None

    def move(self, pose: Pose, time: datetime) -> None:
        self._camera = ""
        self.add(TrackPoint.of_robot(time, pose), pose.position)

    def see(self, camera: str, seen_from: Viewpoint, time: datetime, jump: MapJump | None) -> None:
        """Follow the pose of a view, after correcting the track for the jump that it revealed."""
        if jump and self._last_view_at and seen_from.camera_in_odom:
            self.interrupt()
            if end := reanchor_track(
                self._store, jump, self._last_view_at, seen_from.camera_in_odom
            ):
                self.continue_from(end.points()[-1], end.position)
        self._last_view_at = max(time, self._last_view_at or time)
        if seen_from.robot:
            self.move(seen_from.robot, time)
        elif seen_from.camera and self._camera in (None, camera):
            self._camera = camera
            self.add(TrackPoint.of_camera(time, seen_from.camera), seen_from.camera.position)

    def add(self, point: TrackPoint, position: Position) -> bool:
        """Extend the track by a point at `position`. Return False if it comes too soon to count."""
        if self._points and self._origin:
            last = self._points[-1]
            # Poses from two sources come a little out of order. A long way back is a clock reset.
            if -MAX_POSE_GAP < point.time - last.time < _MIN_INTERVAL:
                return False
            if position.distance_m(self._origin) is None or not last.leads_to(point):
                self.interrupt()
        if not self._points:
            self._points, self._origin = [point], position
            return True
        points = self._points
        point = point.unwrapped_after(points[-1])
        is_still = _is_same_pose(points[-1], point)
        if is_still and len(points) > 1 and _is_same_pose(points[-2], point):
            points.pop()
        points.append(point)
        span = CHUNK_SPAN if len(points) > _FEW_POSES else _QUIET_CHUNK_SPAN
        written = self._written or points[0]
        if point.time - points[0].time >= span:
            self.continue_from(point, position)
        elif self._eager and (
            point.time - written.time >= _WRITE_INTERVAL
            or (is_still and point.distance_m(written) > 10 * _STILL_M)
        ):
            self.flush()
        return True

    def continue_from(self, point: TrackPoint, position: Position) -> None:
        """End the open chunk, and let the next one start at a point that is already stored."""
        self.interrupt()
        self._points, self._origin, self._written = [point], position, point

    def flush(self) -> None:
        points, origin = self._points, self._origin
        if not points or origin is None or points[-1] is self._written:
            return
        chunk = TrackChunk(
            id=make_id("track", self._stream, points[0].time, origin.x, origin.y),
            time=points[0].time,
            end=points[-1].time,
            frame=origin.frame,
            map_id=origin.map_id,
            z=round(origin.z, 2),
        )
        self._store.put(chunk.with_points(simplified(points, MAX_POINTS)))
        self._written = points[-1]

    def interrupt(self) -> None:
        """End the open chunk, and leave a gap before the next."""
        self.flush()
        self._points, self._written = [], None


def _is_same_pose(one: TrackPoint, other: TrackPoint) -> bool:
    turned = abs((one.yaw or 0.0) - (other.yaw or 0.0))
    return one.distance_m(other) < _STILL_M and turned < _STILL_RAD
