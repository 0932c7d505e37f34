"""The ROS checks of `robomem doctor`. They only subscribe, and never publish."""

import os
import time
from collections.abc import Iterator

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from robomem.app.doctor.finding import DoctorFinding, State
from robomem.ros import topics
from robomem.ros.client import Client
from robomem.ros.topic_findings import positions, sensor_topics, unused_topics

#: The severity and the effect of each missing node. Vision and hearing only get a warning, since
#: users may replace or omit them.
_ROLES: dict[str, tuple[State, str]] = {
    "vision": ("warning", "nothing is seen"),
    "hearing": ("warning", "nothing is heard"),
    "memory": ("broken", "nothing is remembered"),
    "reasoner": ("broken", "nothing answers"),
}
_LAUNCH = "ros2 launch robomem robomem.launch.xml"
_MAX_LISTED_SENSORS = 8


def check_topics(namespace: str, listen_s: float) -> list[DoctorFinding]:
    """Listen to the nodes' statuses for up to `listen_s` seconds, and return the findings."""
    # A Discovery Server lists every topic only to a super client.
    os.environ["ROS_SUPER_CLIENT"] = "TRUE"
    with Client(namespace) as client:
        collector = _StatusCollector(client.node)
        deadline = time.monotonic() + listen_s
        while not collector.has_heard_all() and (left_s := deadline - time.monotonic()) > 0:
            client.node.executor.spin_once(timeout_sec=left_s)
        return list(collector.findings())


class _StatusCollector:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._states: dict[str, str] = {}
        self._diagnostics: dict[str, DiagnosticStatus] = {}
        self._prefix = f"robomem: {node.get_namespace().rstrip('/')}/"
        node.create_subscription(DiagnosticStatus, topics.STATUS, self._on_status, 50)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 50)

    def has_heard_all(self) -> bool:
        return all(role in self._states and role in self._diagnostics for role in _ROLES)

    def findings(self) -> Iterator[DoctorFinding]:
        if not self._states:
            yield self._no_nodes_finding()
            return
        for role, (state, loss) in _ROLES.items():
            if role not in self._states:
                remedy = f"read its log, and start it: ros2 run robomem {role}"
                yield DoctorFinding(role, state, f"the node is not running, so {loss}", remedy)
            elif self._states[role] != "ready":
                name = f"{self._node.get_namespace().rstrip('/')}/{role}"
                remedy = (
                    f"wait for its models; or ros2 lifecycle set {name} configure, then activate"
                )
                yield DoctorFinding(role, "warning", f"the node is {self._states[role]}", remedy)
            else:
                yield DoctorFinding(role, "ok", "the node is ready")
        read = {name.partition(": ")[2] for name in self._diagnostics}
        yield from unused_topics(self._sensors(), read)
        if memory := self._diagnostics.get("memory"):
            yield from positions({each.key: each.value for each in memory.values})
        for name, status in sorted(self._diagnostics.items()):
            yield from self._diagnostic_findings(name, status)

    def _diagnostic_findings(self, name: str, status: DiagnosticStatus) -> Iterator[DoctorFinding]:
        node, _, topic = name.partition(": ")
        text = f"{topic}: {status.message.removeprefix(f'{topic} ')}" if topic else status.message
        if status.level != DiagnosticStatus.OK:
            state: State = "broken" if status.level == DiagnosticStatus.ERROR else "warning"
            remedy = (
                self._remapping_advice()
                if topic
                else "see docs/troubleshooting.md, and the node's log"
            )
            yield DoctorFinding(node, state, text, remedy)
        elif topic:
            yield DoctorFinding(node, "ok", text)

    def _no_nodes_finding(self) -> DoctorFinding:
        suffix = f"/{topics.STATUS}"
        others = [
            name.removesuffix(suffix) or "/"
            for name, _ in self._node.get_topic_names_and_types()
            if name.endswith(suffix) and self._node.count_publishers(name)
        ]
        text = f"no robomem node is heard in the namespace {self._node.get_namespace()}"
        if others:
            return DoctorFinding(
                "nodes", "warning", text, f"give --namespace {' or '.join(others)}"
            )
        domain = self._node.context.get_domain_id()
        remedy = f"{_LAUNCH}; if they do run, check that their ROS_DOMAIN_ID is {domain}"
        return DoctorFinding("nodes", "warning", text, remedy)

    def _sensors(self) -> dict[str, str]:
        found = sensor_topics(dict(self._node.get_topic_names_and_types()))
        return {name: inputs for name, inputs in found.items() if self._node.count_publishers(name)}

    def _remapping_advice(self) -> str:
        sensors = [name for name, inputs in self._sensors().items() if inputs != "camera_info"]
        if not sensors:
            return "start the driver: nothing publishes images or sound"
        return f"check the driver, or remap to one of {', '.join(sensors[:_MAX_LISTED_SENSORS])}"

    def _on_status(self, status: DiagnosticStatus) -> None:
        self._states[status.name] = status.message

    def _on_diagnostics(self, array: DiagnosticArray) -> None:
        for status in array.status:
            name = status.name.removeprefix(self._prefix)
            # Skip names that still hold a slash: they are from another robot's namespace below
            # ours.
            if name != status.name and "/" not in name.partition(": ")[0]:
                self._diagnostics[name] = status
