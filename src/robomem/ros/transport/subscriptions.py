"""Subscriptions that fit themselves to whatever publishes on their topic."""

import importlib
import re
import time
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription

from robomem.ros.base_node import BaseNode
from robomem.ros.diagnostics import Rates, status_message
from robomem.sources.messages.fields import MalformedMessage
from robomem.sources.messages.transforms import TransformBuffer

#: Called with a message, and the node's time when it came.
Receiver = Callable[[Any, int], None]

_LOOK_PERIOD_S = 0.25
#: An input that is absent or silent for this long gets a warning.
SILENCE_S = 5.0
_TRANSPORT = re.compile(r"/(compressed|compressedDepth)$")


class Input:
    """Takes its message type and quality of service from the topic's publishers.

    It is reliable when they all are, so that nothing is lost, and best-effort otherwise, as a
    reliable subscription would hear nothing from a best-effort publisher. `latched` does the same
    for messages that were published before it joined, and says that they may be rare.

    It listens only while the node is active and it is `wanted`, and reports on itself in
    `/diagnostics`. Having no publisher is a problem if it is `needed`, or if the user has remapped
    it. If it is not remapped and has none, it reads the topic `otherwise`.
    """

    def __init__(
        self,
        node: BaseNode,
        topic: str,
        types: Collection[str],
        receive: Receiver,
        depth: int,
        latched: bool = False,
        needed: bool = False,
        otherwise: str | None = None,
        wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        #: After remapping.
        self.topic: str = node.resolve_topic_name(topic)
        #: Whether anything publishes a type that it can read.
        self.published = False
        self._node = node
        self._is_wanted = wanted
        usual = (
            topic,
            f"{node.get_name()}/{topic.lstrip('/')}",
        )  # the second is a further camera's
        remapped = self.topic not in (node.resolve_topic_name(n, only_expand=True) for n in usual)
        self._needed = needed or remapped
        #: The names that it tries in turn, each before and after remapping.
        self._names = {topic: self.topic}
        if otherwise and not remapped:
            self._names[otherwise] = otherwise
        self._mismatch: str | None = None
        self._heard_at = time.monotonic()
        self._messages = 0
        self._rates = Rates()
        self._types = types
        self._receive = receive
        self._depth = depth
        self._latched = latched
        #: By name, type, whether it is reliable and whether it is latched.
        self._subscriptions: dict[tuple[str, str, bool, bool], Subscription] = {}
        self._timer = node.every(_LOOK_PERIOD_S, self._fit)
        node.reporters.append(self._report)

    def beside(self, name: str) -> str:
        """The topic of that name in this one's folder, where drivers put calibration or format."""
        return f"{_TRANSPORT.sub('', self.topic).rpartition('/')[0]}/{name}"

    def close(self) -> None:
        self._timer.cancel()
        self._unsubscribe()

    def _fit(self) -> None:
        if not (self._node.active.is_set() and self._is_wanted()):
            self._unsubscribe()
            self._heard_at = time.monotonic()
            return
        for name, topic in self._names.items():
            if publishers := self._node.get_publishers_info_by_topic(name):
                self.topic = topic
                break
        offered = {publisher.topic_type for publisher in publishers}
        type_name = next((name for name in self._types if name in offered), None)
        self.published, self._mismatch = type_name is not None, None
        if type_name is None:
            if offered:
                self._mismatch = f"carries {min(offered)}, not {' or '.join(self._types)}"
            return
        offers = [each.qos_profile for each in publishers if each.topic_type == type_name]
        kept = [qos for qos in offers if qos.durability == DurabilityPolicy.TRANSIENT_LOCAL]
        # No one subscription gets both the past of latched publishers and anything of others.
        groups = {True: kept} if self._latched and kept else {}
        if not groups or len(kept) < len(offers):
            groups[False] = offers
        fitting = [
            (name, type_name, all(q.reliability == ReliabilityPolicy.RELIABLE for q in group), past)
            for past, group in groups.items()
        ]
        self._unsubscribe(but=fitting)
        for each in fitting:
            if each not in self._subscriptions:
                self._subscribe(*each)

    def _subscribe(self, name: str, type_name: str, reliable: bool, latched: bool) -> None:
        package, _, class_name = type_name.split("/")
        try:
            message_type = getattr(importlib.import_module(f"{package}.msg"), class_name)
        except (ImportError, AttributeError):
            self._mismatch = f"carries {type_name}, which is not installed in this workspace"
            return
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        # Raw, as the middleware drops what it cannot deserialise without a word to the node.
        self._subscriptions[name, type_name, reliable, latched] = self._node.create_subscription(
            message_type, name, partial(self._on_message, message_type), qos, raw=True
        )
        self._heard_at = time.monotonic()  # a publisher that has only just come is not silent
        self._node.get_logger().info(f"reading {type_name} from {self.topic}")

    def _unsubscribe(self, but: Collection[object] = ()) -> None:
        for key in [key for key in self._subscriptions if key not in but]:
            self._node.destroy_subscription(self._subscriptions.pop(key))

    def _on_message(self, message_type: type, data: bytes) -> None:
        if not self._node.active.is_set():
            return
        self._messages += 1
        self._heard_at = time.monotonic()
        with self._node.skipping_faults(f"a message on {self.topic}"):
            self._receive(_deserialised(data, message_type), self._node.now_ns())

    def _problem(self) -> str | None:
        if not self._node.active.is_set() or self._node.stopping.is_set():
            return None
        if self._mismatch or time.monotonic() < self._heard_at + SILENCE_S:
            return self._mismatch
        if self.published:
            return None if self._latched else "has a publisher, but is silent"
        lost = self._messages and not self._latched
        return "has no publisher" if self._needed or lost else None

    def _report(self) -> DiagnosticStatus:
        counts = {"messages": self._messages}
        values: dict[str, object] = {**counts, **self._rates.read(counts)}
        if self._subscriptions:
            _, values["type"], values["reliable"], values["latched"] = max(self._subscriptions)
        problem = self._problem()
        return status_message(
            f"{self._node.get_fully_qualified_name()}: {self.topic}",
            "reading" if self.published and self._subscriptions else "not in use",
            [f"{self.topic} {problem}"] if problem else [],
            values,
        )


def _deserialised(data: bytes, message_type: type) -> Any:
    try:
        return deserialize_message(data, message_type)
    except (RuntimeError, ValueError, MemoryError) as error:
        raise MalformedMessage(
            f"its bytes are no {message_type.__name__} as this workspace defines it"
        ) from error


def follow_transforms(
    node: BaseNode, transforms: TransformBuffer, wanted: Callable[[], bool] = lambda: True
) -> Input:
    """Keep the buffer filled from `/tf_static` and `/tf`, whose input is returned."""

    def add_static(message: Any, received_ns: int) -> None:
        transforms.add(message, received_ns, static=True)

    types = ["tf2_msgs/msg/TFMessage"]
    Input(node, "/tf_static", types, add_static, depth=100, latched=True)
    return Input(node, "/tf", types, transforms.add, depth=100, wanted=wanted)
