"""Checks the task service, and that Nav2's goals become tasks with or without `nav2_msgs`."""

import importlib.util
import signal
import time

import pytest
from rclpy.action import ActionClient, ActionServer, CancelResponse
from rclpy.node import Node
from rclpy.task import Future
from robomem_msgs.action import Reason
from robomem_msgs.msg import Error
from tf2_msgs.msg import TFMessage

from robomem.app.memory import Memory
from robomem.records.tasks import NAVIGATE, Task
from robomem.records.tracks import TrackChunk
from robomem.ros.client import Client, Refused
from robomem.ros.conversions.geometry import time_message
from robomem.ros.nodes.reasoner import ReasonerNode
from tests.support import ros_stand_ins
from tests.support.ros_live import spinning, transform
from tests.support.ros_processes import nodes, planner

__all__ = ["nodes", "planner"]

HAS_NAV2 = importlib.util.find_spec("nav2_msgs") is not None
# Every action's status topic has the same type, so any action can stand for an unknown one.
ACTION = importlib.import_module("nav2_msgs.action").NavigateToPose if HAS_NAV2 else Reason


class Navigator(Node):
    """Keeps a goal until `ending` is set. As in Nav2, a new goal aborts the one before it."""

    def __init__(self):
        super().__init__("bt_navigator")
        self.ending = self._goal = None
        self._tf = self.create_publisher(TFMessage, "/tf", 10)
        self._server = ActionServer(
            self,
            ACTION,
            "navigate_to_pose",
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self.create_timer(0.05, self._step)

    async def _execute(self, handle):
        self._end("abort")
        self._goal = handle, (ended := Future(executor=self.executor))
        await ended
        return ACTION.Result()

    def _end(self, how):
        if self._goal:
            (handle, ended), self._goal, self.ending = self._goal, None, None
            getattr(handle, how)()
            ended.set_result(None)

    def _step(self):
        pose = transform("map", "base_link", time_message(time.time_ns()), (4.0, 1.0, 0.0))
        self._tf.publish(TFMessage(transforms=[pose]))
        if self._goal and self._goal[0].is_cancel_requested:
            self._end("canceled")
        elif self.ending:
            self._end(self.ending)
        elif self._goal and HAS_NAV2:
            feedback = ACTION.Feedback(distance_remaining=2.5, number_of_recoveries=3)
            self._goal[0].publish_feedback(feedback)


class Robot:
    def __init__(self, nodes, planner, navigator):
        self.nodes, self.planner, self.navigator = nodes, planner, navigator
        self._client = ActionClient(planner, ACTION, "navigate_to_pose")

    def send(self):
        self.planner.wait_until(self._client.server_is_ready, "the navigator")
        return self.planner.outcome(self._client.send_goal_async(ACTION.Goal()))

    def end(self, goal, how):
        self.navigator.ending = how
        self.planner.outcome(goal.get_result_async())

    def goals(self):
        return [task for task in self.nodes.stored(Task) if task.action == NAVIGATE]

    def expect(self, *outcomes):
        def is_stored():
            self.planner.pass_time(0.1)
            return tuple(task.outcome for task in self.goals()) == outcomes

        self.planner.wait_until(is_stored, f"the goals to be {outcomes}", 120)


@pytest.fixture
def memory(nodes, monkeypatch):
    ros_stand_ins.stand_in(monkeypatch.setattr)
    with Memory.open(nodes.folder / "memory") as memory:
        memory.add_place("kitchen", polygon=[(3, 0), (6, 0), (6, 3), (3, 3)])
        yield memory


def test_goals_become_tasks(nodes, planner, memory):
    with spinning(Navigator()) as navigator:
        robot = Robot(nodes, planner, navigator)
        robot.end(robot.send(), "succeed")  # It is on the latched topic, but from before the start.
        fetch = memory.start_task("fetch", "mug")
        goal = robot.send()
        nodes.start("memory")
        robot.expect("running")
        planner.wait_until(lambda: nodes.stored(TrackChunk), "the track")
        robot.end(goal, "succeed")
        robot.expect("succeeded")
        (arrived,) = robot.goals()
        assert (arrived.parent_id, arrived.position.x) == (fetch.id, 4.0)
        assert "managed to navigate to the kitchen" in memory.tasks(fetch.id).answer
        assert memory.track().place == "kitchen"
        memory.finish_task(fetch.id, "success")

        robot.send()
        robot.expect("succeeded", "running")
        goal = robot.send()
        robot.expect("succeeded", "cancelled", "running")
        assert (robot.goals()[1].reason, robot.goals()[1].parent_id) == (
            "a new goal replaced it",
            None,
        )

        nodes.end("memory", signal.SIGKILL)
        goal.cancel_goal_async()
        planner.outcome(goal.get_result_async())
        goal = robot.send()
        nodes.start("memory")
        ended = ["succeeded", "cancelled", "cancelled"]
        robot.expect(*ended, "running")
        robot.end(goal, "abort")
        robot.expect(*ended, "failed")
        # Feedback is best-effort, and the new node may not have had any yet.
        reason = "Nav2 gave up" + HAS_NAV2 * " with 2.5 m to go after 3 recoveries"
        while robot.goals()[-1].reason != reason:
            ended.append("failed")
            assert len(ended) < 20
            goal = robot.send()
            robot.expect(*ended, "running")
            robot.end(goal, "abort")
            robot.expect(*ended, "failed")


@pytest.fixture
def reasoner(memory, planner, monkeypatch):
    monkeypatch.setattr(Memory, "warm_up", lambda _: None)
    monkeypatch.setenv("ROBOMEM_MEMORY", str(memory.store.folder))
    with spinning(ReasonerNode()) as node:
        node.start()
        yield
        node.stop()
        node._worker.join()


def test_the_service_records_tasks_and_moves_things(memory, reasoner):
    with Client("/", 120, 120) as client:
        errand = client.start_task("fetch", "milk", asked_by="Ana", goal="bring Ana the milk")
        client.finish_task(client.start_task("pick", "milk", parent_id=errand), "success")
        assert memory.where("milk").answer.startswith("I am holding the milk")
        put = client.start_task("put", "milk", parent_id=errand)
        client.finish_task(put, "success", place="kitchen", on="table")
        client.finish_task(errand, "failure", "Ana had left")
        client.action("wave", "", True)
        with pytest.raises(Refused, match="already ended") as refused:
            client.finish_task(errand, "success")
        assert refused.value.code == Error.BAD_REQUEST
        listed = client.query("tasks")
        failed = client.read("tasks", outcome="failed", asked_by="Ana").answer.answer
        assert "fetch" in failed and "wave" not in failed
    assert "failed to fetch the milk for Ana" in listed.answer and "wave" in listed.answer
    assert memory.where("milk").value == "on the table in the kitchen"
