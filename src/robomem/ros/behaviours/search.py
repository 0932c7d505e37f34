"""Searches for a thing from the poses that the memory suggests."""

import math
from contextlib import closing
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.duration import Duration
from robomem_msgs import action, msg, srv

from robomem.ros.behaviours.base import Failed, Input, RosBehaviour, current
from robomem.ros.behaviours.calls import Steps
from robomem.ros.behaviours.navigation import NAVIGATE_TO_POSE, Navigator
from robomem.ros.behaviours.questions import wait_for
from robomem.ros.services import interfaces

_WHERE_TO_LOOK, _REPORT = interfaces.service("where_to_look"), interfaces.service("report_search")
#: Two poses are the same if they differ by less than these.
_SAME_M, _SAME_RAD = 0.1, 0.1
#: What blocks one pose is taken to block those this near to it.
_BLOCKED_M = 0.5
#: The memory lists this many poses, or up to its limit when the first ones cannot be reached.
_POSES, _MAX_POSES = 5, 20


class Search(RosBehaviour):
    """Drives from one likely spot to the next until a thing is seen, and then stops the robot.

    It tells the memory each spot at which it looked, which improves later searches. It succeeds
    with the sighting as its answer, so a `Navigate` after it drives up to the thing. A pose that
    cannot be reached is passed over.

    Args:
        what: A name, an id, or any words for the thing. It need never have been seen.
        max_poses: It fails after this many poses, or sooner if there is nowhere left to look.
        dwell_s: How long to look from each pose, by the node's ROS clock.
        action_name: The name of the navigation action.
    """

    def __init__(
        self,
        what: Input[str],
        max_poses: int = 20,
        dwell_s: float = 2.0,
        action_name: str = NAVIGATE_TO_POSE,
        **common: Any,
    ):
        super().__init__(**common)
        self._what, self._max_poses, self._action_name = what, max_poses, action_name
        self._dwell = Duration(seconds=dwell_s)

    def connect(self) -> None:
        self.calls.add_action(action.WaitFor, interfaces.WAIT_FOR)
        self.calls.add_service(srv.WhereToLook, _WHERE_TO_LOOK)
        self.calls.add_service(srv.ReportSearch, _REPORT)
        self._navigator = Navigator(self.calls, self._action_name)

    def run(self) -> Steps[str]:
        what = current(self._what)
        self.clear_answer()
        self._navigator.robot_pose = None
        answer = yield from _alongside(wait_for(self.calls, what), self._visit_poses(what))
        self.write_answer(answer)
        if (robot := self._robot()).valid:
            position = msg.MapPose(
                valid=answer.object_pose_valid, pose=answer.object_pose, map_id=answer.map_id
            )
            yield from self._report(what, robot, found=True, position=position)
        return answer.answer

    def _visit_poses(self, what: str) -> Steps[None]:
        """Look from pose after pose. This ends only by failing."""
        tried: list[PoseStamped] = []
        troubles: list[Failed] = []
        blocked: list[PoseStamped] = []
        while len(tried) < self._max_poses:
            k = _MAX_POSES if blocked else _POSES
            request = srv.WhereToLook.Request(entity=what, k=k, start=self._robot())
            advice = yield from self.calls.call(_WHERE_TO_LOOK, request)
            if advice.answer.answer_id:
                self.answer_ids.append(advice.answer.answer_id)
            new = [s for s in advice.poses if not any(_is_same(s.pose, pose) for pose in tried)]
            new = [s for s in new if all(_gap_m(s.pose, pose) >= _BLOCKED_M for pose in blocked)]
            if not new:
                if not tried:
                    raise Failed(f"there is no pose to search from: {advice.answer.answer}")
                break
            spot = new[0]
            tried.append(spot.pose)
            self.feedback_message = f"looking {spot.where}"
            try:
                yield from self._navigator.drive_to(spot.pose)
            except Failed as error:
                troubles.append(error)
                self.node.get_logger().warning(f"cannot look {spot.where}: {error}")
                blocked.append(spot.pose)
                continue
            yield from self._look()
            looked = msg.MapPose(valid=True, pose=spot.pose, map_id=spot.map_id)
            yield from self._report(what, looked, found=False)
        missed = f"; {len(troubles)} were not reached: {troubles[-1]}" if troubles else ""
        raise Failed(f"did not find {what} from {len(tried)} poses{missed}")

    def _look(self) -> Steps[None]:
        clock = self.node.get_clock()
        until = clock.now() + self._dwell
        while clock.now() < until:
            yield

    def _report(self, what: str, pose: msg.MapPose, **fields: Any) -> Steps[None]:
        return self.report(_REPORT, srv.ReportSearch.Request(entity=what, pose=pose, **fields))

    def _robot(self) -> msg.MapPose:
        pose = self._navigator.robot_pose
        return msg.MapPose() if pose is None else msg.MapPose(valid=True, pose=pose)


def _alongside(main: Steps[msg.Answer], other: Steps[None]) -> Steps[msg.Answer]:
    """Step both until `main` returns or either raises. What is left running is interrupted."""
    with closing(main), closing(other):
        while True:
            try:
                next(main)
            except StopIteration as end:
                return end.value
            next(other)
            yield


def _gap_m(one: PoseStamped, other: PoseStamped) -> float:
    a, b = one.pose.position, other.pose.position
    return math.hypot(a.x - b.x, a.y - b.y)


def _is_same(one: PoseStamped, other: PoseStamped) -> bool:
    a_turn, b_turn = one.pose.orientation, other.pose.orientation
    turn_rad = 2 * (math.atan2(a_turn.z, a_turn.w) - math.atan2(b_turn.z, b_turn.w))
    return _gap_m(one, other) < _SAME_M and abs(math.remainder(turn_rad, math.tau)) < _SAME_RAD
