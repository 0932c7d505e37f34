"""Drives the robot through Nav2's `NavigateToPose` action."""

from typing import Any

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped

from robomem.records.errors import BadInput
from robomem.ros.behaviours.base import Failed, Input, RosBehaviour, current
from robomem.ros.behaviours.calls import Calls, Steps

NAVIGATE_TO_POSE = "navigate_to_pose"
_ENDINGS = {GoalStatus.STATUS_UNKNOWN: "rejected", GoalStatus.STATUS_CANCELED: "cancelled"}


class Navigator:
    def __init__(self, calls: Calls, action_name: str):
        try:
            from nav2_msgs.action import NavigateToPose
        except ImportError as error:
            raise BadInput("navigation needs the ROS package nav2_msgs") from error
        calls.add_action(NavigateToPose, action_name)
        self._calls, self._action_name, self._goal_type = calls, action_name, NavigateToPose.Goal
        #: Where the robot was last reported to be.
        self.robot_pose: PoseStamped | None = None

    def drive_to(self, pose: PoseStamped) -> Steps[None]:
        """Raises `Failed` if the robot does not get there."""
        goal = self._goal_type(pose=pose)
        status, result = yield from self._calls.run_goal(self._action_name, goal, self._on_feedback)
        if status != GoalStatus.STATUS_SUCCEEDED:
            reason = getattr(result, "error_msg", "")  # Humble's result has none.
            ending = f"navigation to {_shown(pose)} was {_ENDINGS.get(status, 'aborted')}"
            raise Failed(f"{ending}: {reason}" if reason else ending)
        self.robot_pose = pose

    def _on_feedback(self, feedback: Any) -> None:
        self.robot_pose = feedback.current_pose


class Navigate(RosBehaviour):
    """Drives to a pose with `NavigateToPose`. It succeeds if the robot gets there.

    Args:
        pose: The goal. None means the `approach_pose` of the answer on the blackboard.
        action_name: The name of the navigation action.
    """

    def __init__(
        self,
        pose: Input[PoseStamped] | None = None,
        action_name: str = NAVIGATE_TO_POSE,
        **common: Any,
    ):
        super().__init__(**common)
        self._pose, self._action_name = pose, action_name

    def connect(self) -> None:
        self._navigator = Navigator(self.calls, self._action_name)

    def run(self) -> Steps[str]:
        pose = self._approach_pose() if self._pose is None else current(self._pose)
        self.feedback_message = f"driving to {_shown(pose)}"
        yield from self._navigator.drive_to(pose)
        return f"arrived at {_shown(pose)}"

    def _approach_pose(self) -> PoseStamped:
        answer = self.read_answer()
        if not answer.approach_pose_valid:
            raise Failed(f"the answer has no approach pose: {answer.notice or answer.answer}")
        return answer.approach_pose


def _shown(pose: PoseStamped) -> str:
    return f"({pose.pose.position.x:.2f}, {pose.pose.position.y:.2f})"
