"""Runs the scenario, in the roles of the robot's drivers, the people, and the user."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from action_msgs.msg import GoalStatus
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from robomem_msgs import msg
from std_msgs.msg import Bool, String

from robomem.records.errors import RobomemError
from robomem.records.percepts import ViewPercept
from robomem.records.times import NS_PER_S
from robomem.ros import topics
from robomem.ros.conversions.percepts import read_view
from robomem.ros.demo.planner import Planner as StatusClient
from robomem_sim import gazebo
from robomem_sim.drivers import Drivers
from robomem_sim.layout import viewpoints
from robomem_sim.messages import floor_pose_message
from robomem_sim.microphone import Microphone
from robomem_sim.planner import LATCHED
from robomem_sim.scenario import declare_scenario
from robomem_sim.sweep import LOOK_ROUND_RAD
from robomem_sim.truth import Truth, save_run

#: The time allowed for the order, in simulation time. The run is then saved as it stands.
_ORDER_TIMEOUT_NS = 150 * NS_PER_S
#: The longest wait in real time. It allows for a very slow computer.
_WAIT_TIMEOUT_S = 1800


class Stage(StatusClient):
    def __init__(self) -> None:
        super().__init__(self._follow)
        self._layout, self._folder = declare_scenario(self)
        self._microphone = Microphone(self, self._layout.things)
        self._drivers = Drivers(self, self._layout)
        self._views: list[ViewPercept] = []
        self._reports: list[str] = []
        self._search_began_ns: int | None = None
        self._search_ended_ns: int | None = None
        #: Says whether a paced Gazebo is to wait.
        self._must_hold: Callable[[], bool] = lambda: True
        self._is_held = True
        self._hold = self.create_publisher(Bool, "sim/hold", topics.LATCHED_QOS)
        self._orders = self.create_publisher(String, "order", topics.LATCHED_QOS)
        self._navigation = ActionClient(self, NavigateToPose, "navigate_to_pose")
        self.create_subscription(String, "progress", self._on_progress, LATCHED)
        self.create_subscription(String, "report", self._on_report, LATCHED)
        self.create_subscription(msg.ViewPercept, topics.VIEWS, self._on_view, topics.PERCEPT_QOS)

    def play(self) -> None:
        layout, say = self._layout, self.get_logger().info
        self.wait_until_ready("vision", "hearing", "memory", "reasoner")
        self.wait_until(self._navigation.server_is_ready, "the navigator")
        self._must_hold = lambda: False
        self.wait_until(lambda: self._drivers.path and self._views, "Gazebo's camera")
        self._must_hold = lambda: True
        before = self._run_while_spinning(gazebo.as_placed, layout.things)
        say(f"touring {len(viewpoints(layout.rooms))} rooms; the flat's shape is: {layout.shape}")
        self._must_hold = lambda: False
        self._tour()

        self._must_hold = lambda: True
        say(f"moving {layout.moved.name}, and removing {layout.removed}")
        self._run_while_spinning(gazebo.move, layout.moved)
        self._run_while_spinning(gazebo.remove, layout.removed)
        changed_ns = self._drivers.now_ns
        self._wait_for_memory()

        order = f"{layout.moved.colour} {layout.moved.label}".strip()
        ordered_ns = self._drivers.now_ns
        # A search depends on the scans for things outside COCO, which must keep up with the robot.
        self._must_hold = lambda: self.figure("memory", "scans") > 0
        report = self._order(order)
        self._must_hold = lambda: True
        self._wait_for_memory()
        began_ns, ended_ns = self._search_began_ns, self._search_ended_ns or self._drivers.now_ns
        truth = Truth(
            seed=layout.seed,
            shape=layout.shape,
            rooms=layout.rooms,
            before=before,
            after=self._run_while_spinning(gazebo.as_placed, layout.things),
            changed_ns=changed_ns,
            moved=layout.moved.name,
            removed=layout.removed,
            path=self._drivers.path,
            order=order,
            ordered_ns=ordered_ns,
            report=report,
            search_ns=None if began_ns is None else (began_ns, ended_ns),
        )
        save_run(self._folder, truth, self._views)
        say("the scenario is over")

    def keep_running(self) -> None:
        """Keep the drivers running, as the user may give more orders."""
        self._must_hold = lambda: False
        self.wait_until(lambda: False, "the end", math.inf)

    def _tour(self) -> None:
        """Show the robot the flat: send it to the middle of each room, and turn it round there."""
        came_from = (-1.0, 0.0)
        for x, y in viewpoints(self._layout.rooms):
            heading = math.atan2(y - came_from[1], x - came_from[0])
            for turn in (0, *LOOK_ROUND_RAD):
                goal = NavigateToPose.Goal(pose=floor_pose_message((x, y, heading + turn)))
                ended = self.outcome(self._navigation.send_goal_async(goal)).get_result_async()
                self.wait_until(ended.done, "the navigator", _WAIT_TIMEOUT_S)
                if ended.result().status != GoalStatus.STATUS_SUCCEEDED:
                    raise RobomemError(f"the robot is stuck on its way to ({x:.1f}, {y:.1f})")
            came_from = x, y

    def _order(self, order: str) -> str:
        self._say(f"order: {order}")
        self._orders.publish(String(data=order))
        due_ns = self._drivers.now_ns + _ORDER_TIMEOUT_NS
        self.wait_until(
            lambda: self._reports or self._drivers.now_ns > due_ns, "the planner", _WAIT_TIMEOUT_S
        )
        report = self._reports[0] if self._reports else "The time ran out."
        self._say(f"report: {report}")
        return report

    def _run_while_spinning(self, slow: Callable[..., Any], *arguments: object) -> Any:
        """Run a blocking call on a thread while this node spins, so the drivers keep publishing."""
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(slow, *arguments)
            self.wait_until(result.done, "Gazebo")
            return result.result()

    def _wait_for_memory(self) -> None:
        views = self.figure("vision", "percepts_sent")

        def is_remembered() -> bool:
            sent = views + self.figure("hearing", "percepts_sent")
            return self.figure("memory", "percepts") >= sent and not self.figure("memory", "scans")

        self.wait_until(is_remembered, "the memory", _WAIT_TIMEOUT_S)

    def _say(self, text: str) -> None:
        self.get_logger().info(f"{self._drivers.now_ns / NS_PER_S:3.0f} s  {text}")

    def _follow(self) -> None:
        if self._must_hold() != self._is_held:
            self._is_held = not self._is_held
            self._hold.publish(Bool(data=self._is_held))
        if self._drivers.path:
            self._microphone.follow(self._drivers.path[-1])

    def _on_progress(self, progress: String) -> None:
        self._say(progress.data)
        if progress.data.startswith("Search"):
            self._search_began_ns = self._search_began_ns or self._drivers.now_ns
        elif self._search_began_ns:
            self._search_ended_ns = self._search_ended_ns or self._drivers.now_ns

    def _on_report(self, report: String) -> None:
        self._reports.append(report.data)

    def _on_view(self, message: msg.ViewPercept) -> None:
        self._views.append(read_view(message, 0))


def main() -> None:
    stage = Stage()
    stage.play()
    stage.keep_running()
