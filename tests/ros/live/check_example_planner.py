"""The simulator's planner and navigator, and the manual's tree, with the real reasoner over DDS.

An ideal base stands in for Gazebo, and a log of sightings for the camera.
"""

import math
import re
import subprocess
import sys
from datetime import datetime, timezone
from pathlib import Path

import pytest
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid
from py_trees.common import ParallelPolicy
from py_trees.composites import Parallel
from rclpy.node import Node

from robomem.app.memory import Memory
from robomem.app.models import Models
from robomem.app.parts.reading import Reading
from robomem.records.outcomes import Outcome
from robomem.records.tasks import Task
from robomem.ros.behaviours import Ask, Navigate, WaitFor
from robomem.ros.behaviours.base import RosBehaviour
from robomem.ros.topics import LATCHED_QOS
from tests.ros.live.check_planners import WhereIs, reasoner, stand_in
from tests.support.memories import NothingIsSecret, at
from tests.support.recalling import DAY, World, point
from tests.support.ros_live import spinning
from tests.support.trees import PATIENCE_S, Ticker

ROOT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(ROOT / "ros2_ws/src/robomem_sim"))
from robomem_sim.layout import make_layout  # noqa: E402
from robomem_sim.maps import keepout_mask, laser_map  # noqa: E402
from robomem_sim.messages import floor_pose_message, grid_message  # noqa: E402
from robomem_sim.navigator import Navigator  # noqa: E402
from robomem_sim.planner import fetch  # noqa: E402
from robomem_sim.scoring import is_in_view  # noqa: E402
from robomem_sim.sweep import rolled  # noqa: E402

LAYOUT = make_layout(1)
GRID = laser_map(LAYOUT.things, 1)
MUG = LAYOUT.moved
OLD_XYZ = next(thing.xyz for thing in LAYOUT.things if thing.name == MUG.name)
STEP_NS = 250_000_000


def now_s():
    return (datetime.now(timezone.utc) - at(0)).total_seconds()


class Base(Node):
    """Rolls for a quarter of a second at each command, and logs the mug while that is in view."""

    def __init__(self, world):
        super().__init__("base")
        self.pose = (*LAYOUT.rooms[-1].centre, 0.0)
        self._world, self._stamp_ns = world, STEP_NS
        self._poses = [
            self.create_publisher(PoseStamped, topic, LATCHED_QOS)
            for topic in ("pose", "sim/true_pose")
        ]
        for topic, grid in (("map", GRID), ("keepout_filter_mask", keepout_mask(LAYOUT.things))):
            self.create_publisher(OccupancyGrid, topic, LATCHED_QOS).publish(grid_message(grid))
        self.create_subscription(TwistStamped, "cmd_vel", self._roll, 10)
        self.create_timer(0.02, self._publish)
        self.create_timer(0.3, self._look)

    def _roll(self, command):
        if command.header.stamp == floor_pose_message(self.pose, self._stamp_ns).header.stamp:
            twist = command.twist
            self.pose = rolled(self.pose, twist.linear.x, twist.angular.z, STEP_NS / 1e9)
            self._stamp_ns += STEP_NS

    def _publish(self):
        for publisher in self._poses:
            publisher.publish(floor_pose_message(self.pose, self._stamp_ns))

    def _look(self):
        if is_in_view(MUG, LAYOUT.things, self.pose):
            self._world.see(now_s(), "mug", position=point(*MUG.xyz))

    def faces_the_mug(self):
        x, y, yaw = self.pose
        dx, dy = MUG.xyz[0] - x, MUG.xyz[1] - y
        is_ahead = abs(math.remainder(math.atan2(dy, dx) - yaw, math.tau)) < 0.3
        return is_ahead and math.hypot(dx, dy) < 1


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setattr(Models, "get", stand_in)
    monkeypatch.setattr("robomem.models.sensitivity.SensitivityClassifier", NothingIsSecret)
    monkeypatch.setattr(Reading, "_onboard", WhereIs())
    with Memory.open(tmp_path / "memory") as memory:
        memory.load_map(GRID)
        world = World(memory.store)
        world.see(now_s() - 2 * DAY, "mug", position=point(*MUG.xyz))
        yield world


@pytest.fixture
def base(world):
    with (
        reasoner(world.store.folder, "/"),
        spinning(Navigator()),
        spinning(Base(world)) as base,
    ):
        yield base


@pytest.fixture
def ticker(base, monkeypatch):
    patient = {"connect_s": PATIENCE_S, "reply_s": PATIENCE_S}
    defaults = RosBehaviour.__init__.__kwdefaults__
    monkeypatch.setattr(RosBehaviour.__init__, "__kwdefaults__", defaults | patient)
    ticker = Ticker()
    yield ticker
    ticker.close()


def test_the_planner_searches_for_what_was_moved_and_reports_it(world, base, ticker):
    world.see(now_s() - 60, "mug", position=point(*OLD_XYZ))
    status, message = ticker.run(fetch(lambda: "mug"))
    assert status == "SUCCESS", message
    assert base.faces_the_mug()
    (task,) = world.store.scan(Task)
    assert (task.action, task.entity_id, task.outcome) == ("fetch", world.id_of("mug"), "succeeded")
    (refuted,) = (outcome for outcome in world.store.scan(Outcome) if outcome.answer_id)
    assert not refuted.held and refuted.answer_id in task.answer_ids


def test_asking_waiting_and_goals_that_cannot_be_reached(base, ticker):
    assert ticker.run(Ask("Where is the piano?"))[0] == "FAILURE"
    assert ticker.run(WaitFor("piano", 0.2)) == ("FAILURE", "did not see piano within 0.2 s")
    assert "there is no path" in ticker.run(Navigate(floor_pose_message((50, 0, 0))))[1]
    assert "in the frame ''" in ticker.run(Navigate(PoseStamped()))[1]

    assert ticker.run(Ask("Where is the mug?"))[0] == "SUCCESS"
    both = [WaitFor("mug"), Navigate()]
    assert ticker.run(Parallel("both", ParallelPolicy.SuccessOnAll(), both))[0] == "SUCCESS"
    assert base.faces_the_mug()


def test_the_manuals_example(world, base):
    page = (ROOT / "docs/behaviour-trees.md").read_text(encoding="utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
        check=False,
    )
    assert done.stdout.startswith("SUCCESS arrived"), done.stdout + done.stderr
    assert base.faces_the_mug()
    (task,) = world.store.scan(Task)
    assert (task.outcome, task.asker_id) == ("succeeded", world.id_of("Ana"))
