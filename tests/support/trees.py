"""For the checks in tests/ros/live: ticks a behaviour tree on a node of its own."""

import time

import rclpy
from py_trees.blackboard import Blackboard
from py_trees.common import Status
from py_trees.trees import BehaviourTree
from rclpy.executors import SingleThreadedExecutor

PATIENCE_S = 120


class Ticker:
    def __init__(self):
        Blackboard.clear()
        self.node = rclpy.create_node("tree")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)

    def set_up(self, root):
        BehaviourTree(root).setup(node=self.node)
        return root

    def spin_until(self, condition):
        give_up_at = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < give_up_at
            self._executor.spin_once(timeout_sec=0.01)

    def tick_until(self, root, condition):
        def ticked():
            root.tick_once()
            assert root.status == Status.RUNNING, root.feedback_message
            return condition()

        self.spin_until(ticked)

    def finish(self, root):
        """Tick to the end, and return the status's name and the message."""
        self.spin_until(lambda: root.tick_once() or root.status != Status.RUNNING)
        return root.status.name, root.feedback_message

    def run(self, root):
        return self.finish(self.set_up(root))

    def close(self):
        self._executor.shutdown()
        self.node.destroy_node()
