"""For the checks in tests/ros/live: nodes that spin in this process."""

import threading
import time
from contextlib import contextmanager

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.executors import SingleThreadedExecutor
from robomem_msgs.msg import MemoryInfo, PrivacyRules, Receipts

from robomem.ros import topics
from robomem.ros.conversions.geometry import time_message
from robomem.ros.demo.planner import Planner

_NO_TRANSITION = 255


class Observer(Planner):
    """A planner that also collects topics, reads `/diagnostics` and manages lifecycles."""

    def __init__(self, check=lambda: None, namespace="/"):
        super().__init__(check, namespace)
        self.diagnostics = {}
        self.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, 20)

    def _on_diagnostics(self, array):
        self.diagnostics.update({status.name: status for status in array.status})

    def collect(self, kind, topic):
        messages = []
        self.create_subscription(kind, topic, messages.append, 200)
        return messages

    def warns(self, *words):
        return any(
            status.level == DiagnosticStatus.WARN and all(word in status.message for word in words)
            for status in self.diagnostics.values()
        )

    def change_state(self, node, transition):
        client = self.create_client(ChangeState, f"{node}/change_state")
        self.wait_until(client.service_is_ready, f"the lifecycle of {node}")

        def ask(number):
            return client.call_async(ChangeState.Request(transition=Transition(id=number)))

        # A reply is lost until the server has discovered the client, so first ask for nothing.
        probes = []
        answered = lambda: any(probe.done() for probe in probes)  # noqa: E731
        publish_until(self, lambda: probes.append(ask(_NO_TRANSITION)), answered, "a reply")
        return self.outcome(ask(transition)).success

    def pose_as_memory(self):
        """Enough of a memory node for vision and hearing to start. It accepts nothing."""
        info = self.create_publisher(MemoryInfo, topics.MEMORY_INFO, topics.LATCHED_QOS)
        info.publish(MemoryInfo())
        receipts = self.create_publisher(Receipts, topics.RECEIPTS, 1)
        self.create_timer(0.1, lambda: receipts.publish(Receipts(memory_id="posed")))
        rules = self.create_publisher(PrivacyRules, topics.PRIVACY_RULES, 1)

        def allow_everything():
            rules.publish(PrivacyRules(stamp=time_message(time.time_ns()), map_id="default"))

        self.create_timer(0.1, allow_everything)


def transform(parent, child, stamp, xyz, xyzw=(0.0, 0.0, 0.0, 1.0)):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, stamp
    shift, turn = message.transform.translation, message.transform.rotation
    shift.x, shift.y, shift.z = xyz
    turn.x, turn.y, turn.z, turn.w = xyzw
    return message


@contextmanager
def ros_context(*ros_arguments):
    rclpy.init(args=["check", "--ros-args", *ros_arguments])
    try:
        yield
    finally:
        rclpy.shutdown()


@contextmanager
def spinning(node):
    """A fault that would end a node's process fails the check."""
    executor, done, faults = SingleThreadedExecutor(), threading.Event(), []
    executor.add_node(node)

    def spin():
        try:
            while not done.is_set():
                executor.spin_once(timeout_sec=0.05)
        except Exception as error:
            faults.append(error)

    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield node
    finally:
        done.set()
        thread.join()
        node.destroy_node()
        assert not faults


@contextmanager
def running(node):
    """Started as its process would start it, and stopped as by Ctrl-C."""
    node.start()
    with spinning(node):
        try:
            yield node
        finally:
            node.executor.create_task(node.stop)
            give_up_at = time.monotonic() + 60
            while node.ready.is_set() and node.working:
                assert time.monotonic() < give_up_at, "the node does not stop"
                time.sleep(0.02)
    assert node.failure is None


def publish_until(planner, publish, condition, what):
    """Publish again and again, as a sensor does, until it has had its effect."""

    def attempt():
        publish()
        planner.pass_time(0.1)
        return condition()

    planner.wait_until(attempt, what)
