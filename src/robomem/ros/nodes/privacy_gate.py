"""Holds back a perception node's percepts until the privacy rules allow them."""

import time
from collections.abc import Callable
from typing import NamedTuple

from robomem_msgs import msg

from robomem.app.live.queues import OverflowQueue
from robomem.privacy.pose_history import STALE_NS, Span
from robomem.privacy.sensor_filter import Refusal, Sensed, SensorFilter
from robomem.records.percepts import Percept
from robomem.records.privacy_rules import missing_outlines_message
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.percepts import read_speech
from robomem.ros.transport.privacy_rules import RuleSource
from robomem.ros.transport.robot_poses import follow_poses
from robomem.ros.transport.stamp_conversion import is_calendar
from robomem.sources.messages.transforms import TransformBuffer

_POLL_S = 0.05

#: Called with a percept that may leave the node, and the wall time at which it was made.
Release = Callable[[Percept, int], None]


class _PendingPercept(NamedTuple):
    percept: Percept
    #: When the sensor data arrived, and when the percept was queued, by `time.monotonic_ns`.
    arrivals: Span
    held_ns: int


class PrivacyGate:
    """Releases or drops percepts in arrival order. The node's worker thread calls the methods."""

    def __init__(self, node: BaseNode, transforms: TransformBuffer, release: Release) -> None:
        self._node = node
        self._release = release
        self._source = RuleSource(node)
        self._filter = SensorFilter()
        self._first: _PendingPercept | None = None
        self._others: OverflowQueue[_PendingPercept] = OverflowQueue(in_memory=500)
        follow_poses(node, transforms, self._filter.poses)

    def needs_poses(self) -> bool:
        """Return False while no place is known to be private, as reading tf takes CPU time."""
        rules = self._source.last
        return self._source.map_id is None or bool(rules.names or rules.regions)

    def put(self, percept: Percept, arrivals: Span) -> None:
        """Queue a percept.

        `arrivals` is when its sensor data began and ended arriving, by `time.monotonic_ns`.
        """
        self._others.put(_PendingPercept(percept, arrivals, time.monotonic_ns()))
        self.release_ready()

    def release_ready(self) -> None:
        """Release or drop every percept that can be decided now. Call this often."""
        while held := self._first or self._others.take():
            self._first = held
            rules, map_id = self._source.rules_after(held.held_ns), self._source.map_id
            if rules is None or map_id is None:
                return
            sensed = _sensed(held.percept, held.arrivals)
            waited_ns = time.monotonic_ns() - held.held_ns
            self._first = None
            with self._node.skipping_errors("a percept"):
                verdict = self._filter.judge(held.percept, sensed, rules, map_id, waited_ns)
                if verdict is Refusal.NOT_YET:
                    self._first = held
                    return
                if not isinstance(verdict, Refusal):
                    self._release(verdict, _made_ns(held.percept, sensed))
                    continue
                self._node.count("withheld")
                if verdict is Refusal.NO_POSE:
                    self._warn_of_no_pose(rules.frames_on(map_id))
                elif verdict is Refusal.NO_OUTLINES:
                    reason = missing_outlines_message(map_id)
                    self._node.warn("privacy", f"leaving percepts out: {reason}")

    def overhear(self, message: msg.SpeechPercept) -> None:
        """Check another node's speech for the name of a private place. This is thread-safe."""
        if (map_id := self._source.map_id) is not None:
            speech, now_ns = read_speech(message), time.monotonic_ns()
            self._filter.overhear(
                speech, _sensed(speech, (now_ns, now_ns)), self._source.last, map_id
            )

    def finish(self) -> None:
        """Wait briefly for the queued percepts to be decided, and drop those that are not."""
        deadline_ns = time.monotonic_ns() + 2 * STALE_NS
        while self._count() and time.monotonic_ns() < deadline_ns:
            self.release_ready()
            time.sleep(_POLL_S)
        if lost := self._count():
            self._node.warn("privacy", f"dropped {lost} percepts: no memory node gave the rules")
        self._source.close()

    def gauges(self) -> dict[str, int]:
        return {"percepts_unscreened": self._count(), "unscreened_dropped": self._others.dropped}

    def problems(self) -> list[str]:
        first = self._first
        if first and time.monotonic_ns() - first.held_ns > 2 * STALE_NS:
            return ["percepts wait in this node, until a memory node says what is private"]
        return []

    def _count(self) -> int:
        return len(self._others) + (self._first is not None)

    def _warn_of_no_pose(self, frames: list[str]) -> None:
        self._node.warn(
            "privacy",
            f"leaving percepts out: a private place is drawn in the frame {' and '.join(frames)},"
            " and tf does not place the robot there; check /tf, map_frame and base_frame",
        )


def _sensed(percept: Percept, arrivals: Span) -> Sensed:
    to_wall_ns = time.time_ns() - time.monotonic_ns()
    wall = (arrivals[0] + to_wall_ns, arrivals[1] + to_wall_ns)
    stamps = (percept.stamp_ns, getattr(percept, "end_ns", percept.stamp_ns))
    return Sensed(arrivals, wall, stamps if is_calendar(stamps[0]) else wall)


def _made_ns(percept: Percept, sensed: Sensed) -> int:
    """Return the wall time at which the percept ended.

    The memory node finds an utterance's start by subtracting its duration from this time. If the
    audio arrived faster than real time, the end is therefore set later, but never in the future.
    """
    length_ns = getattr(percept, "end_ns", percept.stamp_ns) - percept.stamp_ns
    return min(max(sensed.wall[1], sensed.wall[0] + length_ns), time.time_ns())
