"""Shares one CPU budget between the nodes on a computer."""

import socket

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from robomem.app.background.cpu_budget import CpuBudget
from robomem.ros import topics

_SPENT = "cpu_ms"


class CpuBudgetLink:
    """Reports this node's CPU time in its status, and reads that of the other local nodes."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._computer = socket.gethostname()
        #: Identifies this node, as the `hardware_id` of its status. The status name cannot, because
        #: all vision nodes share one.
        self.process = f"{self._computer}:{node.get_fully_qualified_name()}"
        self._budget: CpuBudget | None = None

    def report(self, budget: CpuBudget) -> None:
        """Start reporting CPU time. Call this after the models load, so as not to count that."""
        self._budget = budget

    def listen(self) -> None:
        """Charge the other nodes' CPU time to the budget. Nodes that can slow down call this."""
        self._node.create_subscription(DiagnosticStatus, topics.STATUS, self._on_status, 10)

    def gauges(self) -> dict[str, int]:
        if not (budget := self._budget):
            return {}
        background_ms = round(1000 * budget.background_s())
        return {_SPENT: round(1000 * budget.spent_s()), "background_cpu_ms": background_ms}

    def _on_status(self, status: DiagnosticStatus) -> None:
        process = status.hardware_id
        is_local_peer = process != self.process and process.partition(":")[0] == self._computer
        spent = next((each.value for each in status.values if each.key == _SPENT), "")
        if self._budget and is_local_peer and spent.isdecimal():
            self._budget.note(process, float(spent) / 1000)
