"""Runs the scenario, in the roles of the robot's drivers, the people, and the user."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from robomem_msgs import msg
from std_msgs.msg import String

from robomem.records.errors import RobomemError
from robomem.records.percepts import ViewPercept
from robomem.records.times import NS_PER_S
from robomem.ros import topics
from robomem.ros.conversions.percepts import read_view
from robomem.ros.demo.planner import Planner as StatusClient
from robomem_sim import gazebo
from robomem_sim.drivers import Drivers
from robomem_sim.microphone import Microphone
from robomem_sim.scenario import declare_scenario
from robomem_sim.truth import Truth, save_run

#: The time allowed for one order, in simulation time. A patrol takes under a minute.
_ORDER_TIMEOUT_NS = 120 * NS_PER_S
#: The longest wait in real time. It allows for a very slow computer.
_WAIT_TIMEOUT_S = 1800


class Stage(StatusClient):
    def __init__(self) -> None:
        super().__init__(self._speak)
        self._layout, self._folder = declare_scenario(self)
        self._microphone = Microphone(self, self._layout.things)
        self._drivers = Drivers(self, self._layout.seed)
        self._views: list[ViewPercept] = []
        self._reports: list[str] = []
        self._orders = self.create_publisher(String, "order", topics.LATCHED_QOS)
        self.create_subscription(String, "report", self._on_report, topics.LATCHED_QOS)
        self.create_subscription(msg.ViewPercept, topics.VIEWS, self._on_view, topics.PERCEPT_QOS)

    def play(self) -> None:
        layout, say = self._layout, self.get_logger().info
        self.wait_until_ready("vision", "hearing", "memory", "reasoner")
        self.wait_until(lambda: self._drivers.path and self._views, "Gazebo's camera")
        before = self._run_while_spinning(gazebo.as_placed, layout.things)
        self._order("patrol")

        say(f"moving {layout.moved.name}, and removing {layout.removed}")
        self._run_while_spinning(gazebo.move, layout.moved)
        self._run_while_spinning(gazebo.remove, layout.removed)
        changed_ns = self._drivers.now_ns
        self._order("patrol")

        views = self.figure("vision", "percepts_sent")
        self.wait_until(lambda: self._is_remembered(views), "the memory", _WAIT_TIMEOUT_S)
        order, ordered_ns = (
            f"{layout.moved.colour} {layout.moved.label}".strip(),
            self._drivers.now_ns,
        )
        report = self._order(order)
        truth = Truth(
            before=before,
            after=self._run_while_spinning(gazebo.as_placed, layout.things),
            changed_ns=changed_ns,
            moved=layout.moved.name,
            removed=layout.removed,
            path=self._drivers.path,
            order=order,
            ordered_ns=ordered_ns,
            report=report,
        )
        save_run(self._folder, truth, self._views)
        say("the scenario is over")

    def _order(self, order: str) -> str:
        self.get_logger().info(f"order at {self._drivers.now_ns / NS_PER_S:.0f} s: {order}")
        self._orders.publish(String(data=order))
        due_ns = self._drivers.now_ns + _ORDER_TIMEOUT_NS
        self.wait_until(
            lambda: self._reports or self._drivers.now_ns > due_ns, "the planner", _WAIT_TIMEOUT_S
        )
        if not self._reports:
            raise RobomemError(f"the robot is stuck on the order {order!r}")
        self.get_logger().info(f"report: {self._reports[0]}")
        return self._reports.pop()

    def _run_while_spinning(self, slow: Callable[..., Any], *arguments: object) -> Any:
        """Run a blocking call on a thread while this node spins, so the drivers keep publishing."""
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(slow, *arguments)
            self.wait_until(result.done, "Gazebo")
            return result.result()

    def _is_remembered(self, views: int) -> bool:
        sent = views + self.figure("hearing", "percepts_sent")
        return self.figure("memory", "percepts") >= sent and not self.figure("memory", "scans")

    def _speak(self) -> None:
        if self._drivers.path:
            self._microphone.follow(self._drivers.path[-1])

    def _on_report(self, report: String) -> None:
        self._reports.append(report.data)

    def _on_view(self, message: msg.ViewPercept) -> None:
        self._views.append(read_view(message, 0))


def main() -> None:
    stage = Stage()
    stage.play()
    while True:  # Keep the drivers running, as the user may give more orders.
        stage.pass_time(1.0)
