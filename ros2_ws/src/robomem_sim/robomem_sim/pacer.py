"""Steps Gazebo one frame at a time, so that a slow computer runs longer but misses no frames."""

import time
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.node import Node
from robomem_msgs.msg import ViewPercept
from std_msgs.msg import Bool

from robomem.records.times import NS_PER_S
from robomem.ros import topics
from robomem.ros.conversions.geometry import nanoseconds
from robomem_sim.transport import gz_type
from robomem_sim.world import PHYSICS_STEP_NS, WORLD

_CONTROL = f"/world/{WORLD}/control"
_SENSORS = ("/image", "/depth", "/camera_info", "/tf", "/tf_static")
_FRAME_NS = 250_000_000
#: How far Gazebo may run ahead of vision, which processes every other frame. One more frame may be
#: rendered meanwhile.
_VISION_LEAD_NS = 3 * _FRAME_NS + PHYSICS_STEP_NS
_STEERING_LAG_NS = 100_000_000
#: After this much real time, Gazebo is stepped anyway, in case the awaited message was lost.
_STEP_TIMEOUT_S = 10.0


class Pacer:
    def __init__(self, node: Node, gz: Any):
        self._node = node
        self._gz = gz
        self._connected = False
        #: The stage holds Gazebo while it waits for the nodes.
        self._is_held = True
        self._time_ns = self._seen_ns = self._steered_ns = 0
        self._stepped_at = time.monotonic()
        node.create_subscription(ViewPercept, topics.VIEWS, self._seen, topics.PERCEPT_QOS)
        node.create_subscription(Bool, "sim/hold", self._held, topics.LATCHED_QOS)
        node.create_timer(0.2, self._step_if_due)

    def steered(self, stamp: Time) -> None:
        self._steered_ns = nanoseconds(stamp)
        self._step_if_due()

    def _seen(self, view: ViewPercept) -> None:
        self._seen_ns = nanoseconds(view.header.stamp)
        self._step_if_due()

    def _held(self, hold: Bool) -> None:
        self._is_held = hold.data
        self._step_if_due()

    def _all_connected(self) -> bool:
        read = all(map(self._node.count_subscribers, _SENSORS))
        return read and _CONTROL in self._gz.service_list()

    def _step_if_due(self) -> None:
        self._connected = self._connected or self._all_connected()
        if not self._connected:
            return
        # Poses come one physics step after frames, and a frame needs the pose that follows it.
        until_ns = max(self._time_ns, PHYSICS_STEP_NS) + _FRAME_NS
        followed = (
            not self._is_held
            and until_ns <= self._seen_ns + _VISION_LEAD_NS
            and self._steered_ns >= self._time_ns - _STEERING_LAG_NS
        )
        if not followed and time.monotonic() < self._stepped_at + _STEP_TIMEOUT_S:
            return
        request = gz_type("WorldControl")()
        request.run_to_sim_time.sec, request.run_to_sim_time.nsec = divmod(until_ns, NS_PER_S)
        # Use a zero time-out. The bindings hold the GIL while they wait, which blocks the reply.
        self._gz.request(_CONTROL, request, type(request), gz_type("Boolean"), 0)
        self._time_ns, self._stepped_at = until_ns, time.monotonic()
