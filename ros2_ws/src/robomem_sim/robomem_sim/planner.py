"""An example planner, to be copied: a behaviour tree that fetches a thing through Nav2.

Orders such as "red cup" come on the topic `order`. It tells what it is doing on `progress`, and how
it ended on `report`. It knows nothing of the flat, and ends in front of the thing.
"""

from collections import deque
from collections.abc import Callable

import rclpy
from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Selector, Sequence
from py_trees.trees import BehaviourTree
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from robomem.ros.behaviours import Find, Navigate, ReportOutcome, ReportTask, Search, WaitFor

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def fetch(what: Callable[[], str]) -> Behaviour:
    check = ReportOutcome(WaitFor(what, timeout_s=3))
    remembered = Sequence("Go where it was", memory=True, children=[Find(what), Navigate(), check])
    locate = Selector("Locate", memory=True, children=[remembered, Search(what)])
    # Add your own grasp after this last step.
    steps = Sequence("Fetch", memory=True, children=[locate, Navigate(name="Approach")])
    return ReportTask(steps, "fetch", what)


def main() -> None:
    node = Node("planner")
    orders: deque[str] = deque()
    node.create_subscription(String, "order", lambda order: orders.append(order.data), LATCHED)
    progress = node.create_publisher(String, "progress", LATCHED)
    reports = node.create_publisher(String, "report", LATCHED)
    tree = BehaviourTree(fetch(lambda: orders[0]))
    tree.setup(node=node)

    told = ""
    while True:
        rclpy.spin_once(node, timeout_sec=0.1)
        if not orders:
            continue
        tree.tick()
        step = tree.tip()
        if (doing := f"{step.name}: {step.feedback_message}".rstrip(": ")) != told:
            progress.publish(String(data=(told := doing)))
        if tree.root.status != Status.RUNNING:
            reports.publish(String(data=tree.root.feedback_message))
            orders.popleft()
