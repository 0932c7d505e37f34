"""Subscriptions that adapt their message type and QoS to the topic's publishers."""

import importlib
import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from sensor_msgs.msg import Image

from robomem.ros.base_node import BaseNode
from robomem.ros.dds import uses_discovery_server
from robomem.ros.diagnostics import RateMeter, status_message
from robomem.ros.polling import PollingGroup, take_waiting
from robomem.ros.transport.raw_images import read_raw_image
from robomem.sources.messages import topic_names
from robomem.sources.messages.fields import MalformedMessage
from robomem.sources.messages.transforms import TransformBuffer

#: Called with a message, and the node's time when it came.
Receiver = Callable[[Any, int], None]

_DISCOVERY_PERIOD_S = 0.25
#: A topic that flows needs no hurry in finding further publishers.
_FLOWING_DISCOVERY_PERIOD_S = 1.0
#: An input that is absent or silent for this long gets a warning.
SILENCE_S = 5.0


class Input:
    """A subscription that takes its message type and QoS from the topic's publishers.

    It is reliable if all the publishers are, so that nothing is lost. Otherwise it is best-effort,
    because a reliable subscription receives nothing from a best-effort publisher. It subscribes
    only while the node is active, and reports its state on `/diagnostics`. A fast topic is read in
    batches, by the node's `Poller`.

    A Discovery Server tells a client only of the topics that it already reads or writes. There, an
    input that knows of no publisher subscribes with its preferred type, and adapts once it does.

    Args:
        types: The accepted message types, in order of preference.
        latched: Also receive what transient-local publishers sent earlier. Silence is then normal.
        needed: Warn if the topic has no publisher. A remapped topic is always needed.
        fallback_topic: The topic to read if `topic` is not remapped and has no publisher.
        wanted: The input unsubscribes while this returns False.
        raw_images: Give a `RawImage` in place of a `sensor_msgs/Image`, which is quicker.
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
        fallback_topic: str | None = None,
        wanted: Callable[[], bool] = lambda: True,
        raw_images: bool = False,
    ) -> None:
        #: The topic's full name, after remapping.
        self.topic: str = node.resolve_topic_name(topic)
        #: Whether the topic has a publisher of an accepted type.
        self.published = False
        self._node = node
        self._is_wanted = wanted
        # The topic is not remapped if it has its plain name, or `<node>/<topic>`, which is the
        # default for an additional camera.
        default = (topic, f"{node.get_name()}/{topic.lstrip('/')}")
        remapped = self.topic not in (node.resolve_topic_name(n, only_expand=True) for n in default)
        self._needed = needed or remapped
        #: The topics to try in order, as a map from each name to its remapped name.
        self._names = {topic: self.topic}
        if fallback_topic and not remapped:
            self._names[fallback_topic] = fallback_topic
        self._mismatch: str | None = None
        self._heard_at = time.monotonic()
        self._messages = 0
        self._rates = RateMeter()
        self._types = types
        self._receive = receive
        self._depth = depth
        self._raw_images = raw_images
        self._matched_at = 0.0
        self._latched = latched
        #: The subscriptions, keyed by (topic, type, reliable, latched).
        self._subscriptions: dict[tuple[str, str, bool, bool], Subscription] = {}
        self._probe_type = None
        if uses_discovery_server(os.environ):
            self._probe_type = next(filter(_message_class, types), None)
        self._group = PollingGroup(depth, self._poll)
        node.poller.groups.append(self._group)
        self._timer = node.every(_DISCOVERY_PERIOD_S, self._match_publishers)
        node.reporters.append(self._report)

    def sibling_topic(self, name: str) -> str:
        """Return the topic `name` in this topic's namespace, where drivers put `camera_info`."""
        return topic_names.sibling_topic(self.topic, name)

    def close(self) -> None:
        self._timer.cancel()
        self._unsubscribe()
        with suppress(ValueError):
            self._node.poller.groups.remove(self._group)

    def destroy(self) -> None:
        """Close the input for good, and stop reporting on it."""
        self.close()
        self._node.destroy_timer(self._timer)
        self._node.reporters.remove(self._report)

    def _match_publishers(self) -> None:
        if not (self._node.active.is_set() and self._is_wanted()):
            self._unsubscribe()
            self._heard_at = time.monotonic()
            return
        # Simulation time does not say how long a message has waited, and may run fast.
        if not self._node.get_clock().ros_time_is_active:
            self._node.poller.adapt(self._group, self._messages)
        now = time.monotonic()
        is_flowing = self._group.is_polled and now < self._heard_at + _DISCOVERY_PERIOD_S
        if is_flowing and now < self._matched_at + _FLOWING_DISCOVERY_PERIOD_S:
            return
        self._matched_at = now
        probes = []
        for name, topic in self._names.items():
            if publishers := self._node.get_publishers_info_by_topic(name):
                self.topic = topic
                break
            if self._probe_type:
                probes.append((name, self._probe_type, False, False))
        offered = {publisher.topic_type for publisher in publishers}
        type_name = next((name for name in self._types if name in offered), None)
        self.published, self._mismatch = type_name is not None, None
        if type_name is None:
            if offered:
                self._mismatch = f"carries {min(offered)}, not {' or '.join(self._types)}"
            # A subscription that is left from a publisher that has gone serves as a probe too.
            subscribed = {key[0] for key in self._subscriptions}
            for probe in probes:
                if probe[0] not in subscribed:
                    self._subscribe(*probe)
            return
        offers = [each.qos_profile for each in publishers if each.topic_type == type_name]
        latched_offers = [
            qos for qos in offers if qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
        ]
        # A transient-local subscription does not match volatile publishers, so a mix needs two.
        groups = {True: latched_offers} if self._latched and latched_offers else {}
        if not groups or len(latched_offers) < len(offers):
            groups[False] = offers
        reliable = ReliabilityPolicy.RELIABLE
        required = [
            (name, type_name, all(qos.reliability == reliable for qos in group), latched)
            for latched, group in groups.items()
        ]
        self._unsubscribe(keep=required + probes)
        for each in required + probes:
            if each not in self._subscriptions:
                self._subscribe(*each)

    def _subscribe(self, name: str, type_name: str, reliable: bool, latched: bool) -> None:
        if not (message_type := _message_class(type_name)):
            self._mismatch = f"carries {type_name}, which is not installed in this workspace"
            return
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        # Subscribe raw, because the middleware silently drops messages that it cannot deserialise.
        self._subscriptions[name, type_name, reliable, latched] = self._node.create_subscription(
            message_type,
            name,
            lambda data: self._on_messages(message_type, [(data, 0)]),
            qos,
            callback_group=self._group,
            raw=True,
        )
        self._heard_at = time.monotonic()  # Do not report a new publisher as silent.
        if self.published and self._names[name] == self.topic:
            self._node.get_logger().info(f"reading {type_name} from {self.topic}")

    def _unsubscribe(self, keep: Collection[object] = ()) -> None:
        for key in [key for key in self._subscriptions if key not in keep]:
            if self._group.is_polled:
                self._poll()
            self._node.destroy_subscription(self._subscriptions.pop(key))

    def _poll(self) -> None:
        for subscription in self._subscriptions.values():
            if waiting := take_waiting(subscription, self._depth):
                self._on_messages(subscription.msg_type, waiting)

    def _on_messages(self, message_type: type, batch: list[tuple[bytes, int]]) -> None:
        """Each message comes with the nanoseconds for which it has waited."""
        if not self._node.active.is_set():
            return
        self._messages += len(batch)
        self._heard_at, now_ns = time.monotonic(), self._node.now_ns()
        what, messages = f"a message on {self.topic}", []
        # They are handed on together, so that a worker that wants only the newest gets that one.
        for data, waited_ns in batch:
            with self._node.skipping_errors(what):
                messages.append((self._read(data, message_type), now_ns - waited_ns))
        for message, received_ns in messages:
            with self._node.skipping_errors(what):
                self._receive(message, received_ns)

    def _read(self, data: bytes, message_type: type) -> Any:
        image = read_raw_image(data) if self._raw_images and message_type is Image else None
        return image or _deserialised(data, message_type)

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
        if self._subscriptions and (self.published or self._messages):
            _, values["type"], values["reliable"], values["latched"] = max(self._subscriptions)
        problem = self._problem()
        return status_message(
            f"{self._node.get_fully_qualified_name()}: {self.topic}",
            "reading" if self.published and self._subscriptions else "not in use",
            [f"{self.topic} {problem}"] if problem else [],
            values,
        )


def _message_class(type_name: str) -> type | None:
    """Return the class of a type such as `sensor_msgs/msg/Image`, or None if it is not built."""
    package, _, class_name = type_name.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), class_name)
    except (ImportError, AttributeError):
        return None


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
    """Feed the buffer from `/tf_static` and `/tf`, and return the input for `/tf`."""

    def add_static(message: Any, received_ns: int) -> None:
        transforms.add(message, received_ns, static=True)

    types = ["tf2_msgs/msg/TFMessage"]
    Input(node, "/tf_static", types, add_static, depth=100, latched=True)
    return Input(node, "/tf", types, transforms.add, depth=100, wanted=wanted)
