"""The demo's client node, which watches the nodes' statuses and calls the `Reason` action."""

import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from robomem_msgs.action import Reason

from robomem.records.errors import RobomemError
from robomem.ros import topics


class Planner(Node):
    """The demo's stand-in for a robot's planner: it watches the nodes and asks the questions.

    It spins only while it waits. `wait_until` keeps calling `check`, which may raise to end it.
    """

    def __init__(self, check: Callable[[], None], namespace: str = "/") -> None:
        super().__init__("planner", namespace=namespace)
        self.action = ActionClient(self, Reason, topics.REASON)
        self._check = check
        self._statuses: dict[str, DiagnosticStatus] = {}
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)
        self.create_subscription(DiagnosticStatus, topics.STATUS, self._on_status, 50)

    def figures(self, node: str) -> dict[str, int]:
        """Return the counters and gauges that a node last reported."""
        values = self._statuses[node].values if node in self._statuses else []
        return {value.key: int(value.value) for value in values}

    def figure(self, node: str, name: str) -> int:
        return self.figures(node).get(name, 0)

    def wait_until(self, condition: Callable[[], Any], what: str, timeout_s: float = 300) -> None:
        deadline = time.monotonic() + timeout_s
        while not condition():
            self._check()
            if time.monotonic() > deadline:
                raise RobomemError(f"gave up waiting for {what} after {timeout_s:.0f} s")
            self._spinner.spin_once(timeout_sec=0.05)

    def pass_time(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        self._spinner.spin_once(timeout_sec=0.0)
        while (left_s := until - time.monotonic()) > 0:
            self._spinner.spin_once(timeout_sec=left_s)

    def wait_until_ready(self, *nodes: str) -> None:
        def is_ready(node: str) -> bool:
            return node in self._statuses and self._statuses[node].message == "ready"

        self.wait_until(lambda: all(map(is_ready, nodes)), f"{', '.join(nodes)} to start", 900)

    def wait_until_remembered(self) -> None:
        """Wait until every percept is stored, and the memory's background jobs have finished."""

        def caught_up() -> bool:
            waiting = self.figure("hearing", "backlog") + self.figure("hearing", "streaming")
            waiting += self.figure("memory", "jobs")
            for held in ("percepts_unscreened", "percepts_held"):
                waiting += sum(self.figure(node, held) for node in ("vision", "hearing"))
            sent = sum(self.figure(node, "percepts_sent") for node in ("vision", "hearing"))
            return not waiting and self.figure("memory", "percepts") >= sent

        self.wait_until(caught_up, "the nodes to catch up", 900)

    def send(self, goal: Reason.Goal) -> ClientGoalHandle:
        self.wait_until(self.action.server_is_ready, "the action")
        return self.outcome(self.action.send_goal_async(goal))

    def ask(self, goal: Reason.Goal) -> Reason.Result:
        return self.outcome(self.send(goal).get_result_async()).result

    def outcome(self, future: Any) -> Any:
        self.wait_until(future.done, "the reasoner's reply")
        return future.result()

    def _on_status(self, status: DiagnosticStatus) -> None:
        self._statuses[status.name] = status
