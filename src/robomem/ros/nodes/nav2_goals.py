"""Follows Nav2's goals for the memory node, on the topics that every action server has."""

import importlib
import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.qos import QoSProfile, ReliabilityPolicy

from robomem.app.live.navigation_goals import Goal, GoalState, NavigationGoals, Progress, Status
from robomem.app.memory import Memory
from robomem.records.errors import StoreFailure
from robomem.records.times import from_ns
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.answers import read_position
from robomem.ros.conversions.geometry import nanoseconds
from robomem.ros.parameters import declare
from robomem.ros.transport.subscriptions import Input
from robomem.sources.messages.transforms import TransformBuffer

_ACTIONS = {"navigate_to_pose": "NavigateToPose", "navigate_through_poses": "NavigateThroughPoses"}
_STATES: dict[int, GoalState] = {
    GoalStatus.STATUS_ACCEPTED: "active",
    GoalStatus.STATUS_EXECUTING: "active",
    GoalStatus.STATUS_CANCELING: "active",
    GoalStatus.STATUS_SUCCEEDED: "succeeded",
    GoalStatus.STATUS_CANCELED: "cancelled",
    GoalStatus.STATUS_ABORTED: "aborted",
}
_MAX_WAITING = 200
_KEEP_ALIVE_PERIOD_S = 5.0


class _Unserved(MutuallyExclusiveCallbackGroup):
    """Keeps a subscription from the executor. Its latest message waits until it is taken."""

    def can_execute(self, entity: Any) -> bool:
        return False


class Nav2Goals:
    """Listens to one action on the executor, and stores its goals in `store`, on another thread.

    Args:
        to_calendar_ns: Converts a stamp of the node's clock.
        is_accepting: Whether the node is recording. It does not listen otherwise.
    """

    def __init__(
        self,
        node: BaseNode,
        action: str,
        type_name: str,
        transforms: TransformBuffer,
        map_id: str,
        to_calendar_ns: Callable[[int], int],
        is_accepting: Callable[[], bool],
    ):
        self._node = node
        self._transforms = transforms
        self._map_id = map_id
        self._to_calendar_ns = to_calendar_ns
        self._is_accepting = is_accepting
        self._is_first = True
        self._waiting: deque[Status] = deque()
        self._goals: NavigationGoals | None = None
        self._alive_ns: int | None = None
        self._alive_due = 0.0
        types = ["action_msgs/msg/GoalStatusArray"]
        self._status = Input(
            node,
            f"{action}/_action/status",
            types,
            self._on_status,
            depth=_MAX_WAITING,
            latched=True,
            wanted=is_accepting,
        )
        self._feedback = None
        # Nav2 sends feedback up to 100 times a second, and only the last before a status is read.
        if feedback_type := _feedback_type(type_name):
            qos = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
            self._feedback = node.create_subscription(
                feedback_type,
                f"{action}/_action/feedback",
                lambda _: None,
                qos,
                callback_group=_Unserved(),
            )

    def tick(self, calendar_ns: int) -> None:
        """Call this regularly on the executor, whether or not the node is recording."""
        self._is_first |= not self._is_accepting()
        if time.monotonic() >= self._alive_due and self._is_accepting() and self._status.published:
            self._alive_ns, self._alive_due = calendar_ns, time.monotonic() + _KEEP_ALIVE_PERIOD_S

    def store(self, memory: Memory) -> None:
        """Store what has arrived. If the store fails, the status waits for the next call."""
        goals = self._goals = self._goals or NavigationGoals(memory.write_path)
        while self._waiting:
            withheld = goals.withheld
            memory.write_path.disk_guard.require_room()
            with self._node.skipping_errors("a status of Nav2's goals", unless=StoreFailure):
                goals.update(self._waiting[0])
            self._waiting.popleft()
            self._node.count("goal_statuses")
            if goals.withheld > withheld:
                self._node.count("goals_withheld")
        alive_ns, self._alive_ns = self._alive_ns, None
        if alive_ns is not None:
            goals.keep_alive(from_ns(alive_ns))

    def _on_status(self, message: GoalStatusArray, received_ns: int) -> None:
        if not self._is_accepting():
            return
        if len(self._waiting) >= _MAX_WAITING:
            self._node.warn("goals", "the memory is behind, so a status of Nav2's goals is dropped")
            return
        goals = [
            Goal(
                bytes(each.goal_info.goal_id.uuid).hex(),
                from_ns(self._to_calendar_ns(nanoseconds(each.goal_info.stamp))),
                _STATES[each.status],
            )
            for each in message.status_list
            if each.status in _STATES
        ]
        pose, now = self._transforms.robot_pose(), from_ns(self._to_calendar_ns(received_ns))
        position, is_poor = (pose.pose.position, pose.is_poor) if pose else (None, False)
        self._waiting.append(
            Status(now, goals, position, is_poor, self._progress(), self._is_first)
        )
        self._is_first = False

    def _progress(self) -> Progress | None:
        if self._feedback is None:
            return None
        with self._feedback.handle:
            taken = self._feedback.handle.take_message(self._feedback.msg_type, False)
        if taken is None:
            return None
        # These three fields are the same in both actions, in Humble and in Jazzy.
        uuid, feedback = bytes(taken[0].goal_id.uuid).hex(), taken[0].feedback
        position = read_position(feedback.current_pose, self._map_id)
        is_valid = position.frame and all(map(math.isfinite, position.xyz))
        remaining_m, recoveries = feedback.distance_remaining, feedback.number_of_recoveries
        return Progress(uuid, position if is_valid else None, remaining_m, recoveries)


def follow_nav2(
    node: BaseNode,
    transforms: TransformBuffer,
    map_id: str,
    to_calendar_ns: Callable[[int], int],
    is_accepting: Callable[[], bool],
) -> list[Nav2Goals]:
    """Declare a parameter for each of Nav2's two actions, and follow those that are not empty."""
    about = "The Nav2 action whose goals are remembered as tasks. Empty turns that off"
    return [
        Nav2Goals(node, action, type_name, transforms, map_id, to_calendar_ns, is_accepting)
        for default, type_name in _ACTIONS.items()
        if (action := declare(node, f"{default}_action", default, about))
    ]


def _feedback_type(type_name: str) -> type | None:
    """Return the action's feedback message, or None if `nav2_msgs` is not installed."""
    try:
        return getattr(importlib.import_module("nav2_msgs.action"), type_name).Impl.FeedbackMessage
    except (ImportError, AttributeError):
        return None
