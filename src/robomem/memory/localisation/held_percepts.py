"""Holds percepts while localisation is poor, and gives them poses once it recovers."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from robomem.memory.localisation.jump_detector import is_possible_motion
from robomem.memory.localisation.rigid_transform import RigidTransform, space_of
from robomem.records.geometry import Pose, Viewpoint
from robomem.records.percepts import Percept, SpeechPercept, ViewPercept
from robomem.records.sensor_data import RobotPose
from robomem.records.times import NS_PER_S

#: Odometry is trusted to carry a recovered pose back over this much travel.
_MAX_TRAVEL_M = 10.0
_STEP_M = 0.05
_MAX_LIVE_HOLD_NS, _MAX_FILE_HOLD_NS = 30 * NS_PER_S, 300 * NS_PER_S
_MAX_HELD = 1000


class Arrival(NamedTuple):
    item: Percept | RobotPose
    #: The wall time at which a live percept was made.
    made_ns: int | None = None


class Recovery(NamedTuple):
    """How to place what was stored without a position, from `since_ns` on."""

    odom_to_map: RigidTransform
    since_ns: int


@dataclass
class _Spell:
    """A stretch of poor localisation."""

    start_ns: int
    end_ns: int = 0
    held: list[Arrival] = field(default_factory=list)
    is_holding: bool = True
    travelled_m: float = 0.0
    #: The stamp and the distance travelled at each step of the way that odometry can bridge.
    steps: deque[tuple[int, float]] = field(default_factory=deque)
    last: ViewPercept | None = None


class HeldPercepts:
    """Delays a stream, in order, from its first poorly localised view until a good one.

    The held views then get the poses that odometry gives them, so that their objects are identified
    as well as any. A long spell ends the hold, and on a live robot so does a person, who must not
    be kept waiting. The percepts then go on as they are.
    """

    def __init__(self, *, is_live: bool) -> None:
        self._is_live = is_live
        self._spell: _Spell | None = None

    def add(self, arrival: Arrival) -> tuple[Recovery | None, list[Arrival]]:
        """Return the recovery to apply first, if any, and what may be stored now."""
        item, spell = arrival.item, self._spell
        if isinstance(item, ViewPercept) and item.viewpoint.localisation == "poor":
            spell = self._spell = spell or _Spell(item.stamp_ns)
            spell.end_ns = item.stamp_ns
            _follow_odometry(spell, item)
        elif spell and isinstance(item, ViewPercept) and _shows_recovery(spell, item):
            self._spell = None
            return _recover(spell, arrival, item)
        if spell is None or not spell.is_holding:
            return None, [arrival]
        spell.held.append(arrival)
        has_person = isinstance(item, SpeechPercept) or bool(getattr(item, "faces", ()))
        is_due = len(spell.held) >= _MAX_HELD or (self._is_live and has_person)
        return None, self.release(None if is_due else item.stamp_ns)

    def release(self, now_ns: int | None = None) -> list[Arrival]:
        """End the hold if it has lasted too long by `now_ns`, or in any case with None."""
        spell, limit_ns = self._spell, _MAX_LIVE_HOLD_NS if self._is_live else _MAX_FILE_HOLD_NS
        if spell is None or (now_ns is not None and abs(now_ns - spell.start_ns) < limit_ns):
            return []
        held, spell.held, spell.is_holding = spell.held, [], False
        return held


def without_doubted_poses(view: ViewPercept) -> ViewPercept:
    """Return the view as it may be stored: with no pose in the map, if localisation is poor."""
    if view.viewpoint.localisation != "poor":
        return view
    return replace(view, viewpoint=replace(view.viewpoint, robot=None, camera=None))


def _shows_recovery(spell: _Spell, view: ViewPercept) -> bool:
    # Another camera's earlier view may arrive late, and says nothing of a recovery.
    is_late = 0 < spell.end_ns - view.stamp_ns < _MAX_LIVE_HOLD_NS
    return view.viewpoint.camera is not None and not is_late


def _follow_odometry(spell: _Spell, view: ViewPercept) -> None:
    now, last = view.viewpoint.camera_in_odom, spell.last
    if now is None or (last and last.camera != view.camera):
        return
    if last and (before := last.viewpoint.camera_in_odom):
        motion = np.linalg.inv(before.matrix) @ now.matrix
        # The turn is left out, since a picture that is stood upright turns the camera at once.
        distance_m = math.hypot(*motion[:3, 3])
        spell.travelled_m += distance_m
        if not is_possible_motion(distance_m, 0.0, abs(view.stamp_ns - last.stamp_ns) / NS_PER_S):
            spell.steps.clear()
    spell.last = view
    if not spell.steps or spell.travelled_m - spell.steps[-1][1] >= _STEP_M:
        spell.steps.append((view.stamp_ns, spell.travelled_m))
    while spell.travelled_m - spell.steps[0][1] > _MAX_TRAVEL_M:
        spell.steps.popleft()


def _recover(
    spell: _Spell, arrival: Arrival, view: ViewPercept
) -> tuple[Recovery | None, list[Arrival]]:
    camera, in_odom = view.viewpoint.camera, view.viewpoint.camera_in_odom
    if camera is None or in_odom is None:
        return None, [*spell.held, arrival]
    _follow_odometry(spell, view)
    matrix = camera.matrix @ np.linalg.inv(in_odom.matrix)
    odom_to_map = RigidTransform(matrix, space_of(in_odom), space_of(camera))
    recovery = Recovery(odom_to_map, spell.steps[0][0])
    if not spell.is_holding:
        return recovery, [arrival]
    released = []
    for item, made_ns in spell.held:
        if item.stamp_ns >= recovery.since_ns:
            if isinstance(item, RobotPose) and item.is_poor:
                continue  # The views give the robot's path instead.
            if isinstance(item, ViewPercept):
                item = replace(item, viewpoint=recovered(item.viewpoint, odom_to_map))
        released.append(Arrival(item, made_ns))
    return None, [*released, arrival]


def recovered(viewpoint: Viewpoint, odom_to_map: RigidTransform) -> Viewpoint:
    """Return a poor viewpoint with the map poses that odometry gives it, if it gives any."""
    in_odom, doubted, robot = viewpoint.camera_in_odom, viewpoint.camera, viewpoint.robot
    if viewpoint.localisation != "poor" or not in_odom or space_of(in_odom) != odom_to_map.source:
        return viewpoint
    camera = odom_to_map.matrix @ in_odom.matrix
    if robot and doubted:
        matrix = camera @ np.linalg.inv(doubted.matrix) @ robot.matrix
        robot = Pose.from_matrix(matrix, *odom_to_map.target)
    return Viewpoint(robot, Pose.from_matrix(camera, *odom_to_map.target), in_odom, "recovered")
