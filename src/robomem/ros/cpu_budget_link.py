"""How the nodes on one computer share one CPU budget."""

import socket

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from robomem.app.background.cpu_budget import CpuBudget
from robomem.ros import topics

_SPENT = "cpu_ms"


class BudgetLink:
    """Each node puts what it has spent in its status. Those that can hold back listen."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._computer = socket.gethostname()
        #: For the status's `hardware_id`. Its name would not tell two vision nodes apart.
        self.process = f"{self._computer}:{node.get_fully_qualified_name()}"
        self._budget: CpuBudget | None = None

    def report(self, budget: CpuBudget) -> None:
        """Call this once the models are loaded, so that loading is not held against anyone."""
        self._budget = budget

    def listen(self) -> None:
        self._node.create_subscription(DiagnosticStatus, topics.STATUS, self._on_status, 10)

    def gauges(self) -> dict[str, int]:
        return {_SPENT: round(1000 * self._budget.spent_s())} if self._budget else {}

    def _on_status(self, status: DiagnosticStatus) -> None:
        process = status.hardware_id
        is_beside = process != self.process and process.partition(":")[0] == self._computer
        spent = next((each.value for each in status.values if each.key == _SPENT), "")
        if self._budget and is_beside and spent.isdecimal():
            self._budget.note(process, float(spent) / 1000)
