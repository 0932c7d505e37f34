"""The memory node, which stores percepts and the robot's pose, and syncs them to Neo4j."""

import math
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from msgspec import structs
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from robomem_msgs import msg

from robomem.app.background.graph_lag import GraphLag
from robomem.app.background.workers import Worker
from robomem.app.ingestion.recorder import Recorder
from robomem.app.live.deliveries import Deliveries
from robomem.app.live.privacy_rules import rules_announcement
from robomem.app.live.queues import OverflowQueue
from robomem.app.live.recording_state import recording_state, simulation_resume_ns
from robomem.app.live.sighting_counts import SightingCounts
from robomem.app.memory import Memory
from robomem.records.errors import BadInput, StoreFailure
from robomem.records.percepts import Percept
from robomem.records.sensor_data import RobotPose
from robomem.records.times import NS_PER_S, from_ns
from robomem.ros import topics
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.geometry import nanoseconds
from robomem.ros.conversions.percepts import read_parcel
from robomem.ros.conversions.privacy_rules import rules_message
from robomem.ros.hri.publisher import PeoplePublisher
from robomem.ros.nodes.map_follower import MapFollower
from robomem.ros.nodes.markers import MarkerPublisher
from robomem.ros.nodes.nav2_goals import follow_nav2
from robomem.ros.parameters import declare, declare_frames, declare_memory_folder, declare_settings
from robomem.ros.transport.robot_poses import follow_localiser
from robomem.ros.transport.stamp_conversion import SensorClock, SimulationCalendar
from robomem.ros.transport.subscriptions import follow_transforms
from robomem.sources.messages.transforms import TransformBuffer

_TICK_S = 0.5
#: A pose that is stamped further ahead than this comes from a base with a clock of its own.
_POSE_CLOCK_TOLERANCE_NS = NS_PER_S
_RULES_PERIOD_S = 0.2
#: After Ctrl-C, the node stays up for the last percepts of vision and hearing. It exits once
#: neither has reported "stopping" for this long.
_LINGER_S = 2.0
_LONG_GRAPH_LAG_S = 30
#: The share of a core that drawing markers may take.
_MARKER_SHARE = 0.1


#: A robot pose, a time for `Recorder.tick`, or a marker for a gap in the poses. These share the
#: percepts' queue so that they stay in order.
_PoseUpdate = RobotPose | int | Literal["inactive"]


class _Delivery(NamedTuple):
    sender: str
    number: int
    #: None if the parcel is malformed. Its sender still needs a receipt.
    percept: Percept | None
    made_ns: int


class MemoryNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("memory")
        self._settings = declare_settings(
            self,
            *("robot", "robot_name", "time_zone", "map_id", "captions"),
            *("open_vocabulary", "object_words"),
            *("language", "vocabulary", "second_hearing"),
            *("upkeep", "disk_budget_mb", "keep_images", "enrolled_only", "stranger_days", "fleet"),
        )
        # Use one inference thread by default. The CPU budget would charge a thread pool's time to
        # the storing of percepts, even when the pool runs background work.
        self._settings = structs.replace(self._settings, threads=self._settings.threads or 1)
        self._folder = declare_memory_folder(self)
        self._transforms = TransformBuffer(declare_frames(self, self._settings.map_id))
        self._calendar = SimulationCalendar()
        self._pose_clock = SensorClock(_POSE_CLOCK_TOLERANCE_NS)
        self._pose_stamp_ns: int | None = None
        self._inbox: OverflowQueue[_Delivery | _PoseUpdate] = OverflowQueue(in_memory=500)
        #: How far the latest percept's stamp is behind the node's clock, as with a replayed bag.
        self._lag_ns = 0
        self._models: dict[str, str] = {}
        self._announced: msg.MemoryInfo | None = None
        self._jobs_due = self._scans_due = self._new_views_due = self._hearings_due = 0
        self._dropped_keyframes = 0
        self._privacy_metrics = {"withheld": 0, "paused": 0}
        self._graph_metrics: dict[str, int] = {}
        self._sighting_metrics: dict[str, int] = {}
        self._close_at = math.inf
        self._closed = threading.Event()
        #: Set by `work`, before the node is ready.
        self._deliveries: Deliveries
        self._sightings: SightingCounts

        self._info = self.create_publisher(msg.MemoryInfo, topics.MEMORY_INFO, topics.LATCHED_QOS)
        self._receipts = self.create_publisher(msg.Receipts, topics.RECEIPTS, 1)
        self._rules = self.create_publisher(msg.PrivacyRules, topics.PRIVACY_RULES, 1)
        self._markers = MarkerPublisher(self)
        self._map = MapFollower(self, self._transforms.names)
        publishes = declare(self, "hri_publish", False, "Publish the known people for ROS4HRI")
        self._people = PeoplePublisher(self) if publishes else None
        self.create_subscription(
            msg.Parcel,
            topics.PARCELS,
            lambda plain: self._on_parcel(msg.DetailedParcel(parcel=plain)),
            topics.PERCEPT_QOS,
        )
        self.create_subscription(
            msg.DetailedParcel, topics.DETAILED_PARCELS, self._on_parcel, topics.PERCEPT_QOS
        )
        self.create_subscription(DiagnosticStatus, topics.STATUS, self._on_status, 10)
        self.budget_link.listen()
        follow_transforms(self, self._transforms)
        follow_localiser(self, self._transforms)
        self._nav2 = follow_nav2(
            self, self._transforms, self._settings.map_id, self._to_calendar_ns, self._is_accepting
        )
        self.every(_TICK_S, self._tick)

    def gauges(self) -> dict[str, int]:
        return {
            "backlog": len(self._inbox),
            "dropped": self._inbox.dropped,
            "jobs": self._jobs_due,
            "scans": self._scans_due,
            "new_view_scans": self._new_views_due,
            "second_hearings": self._hearings_due,
            "dropped_keyframes": self._dropped_keyframes,
            **self._privacy_metrics,
            **self._sighting_metrics,
            **self._graph_metrics,
        }

    def problems(self) -> list[str]:
        lagging = self._graph_metrics.get("neo4j_lag_s", 0) >= _LONG_GRAPH_LAG_S
        return [f"Neo4j is over {_LONG_GRAPH_LAG_S} s behind"] if lagging else []

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._inbox.put("inactive")
        return super().on_deactivate(state)

    def stop(self) -> None:
        self._close_at = time.monotonic() + _LINGER_S
        super().stop()

    def work(self) -> None:
        with ExitStack() as stack:
            memory = stack.enter_context(Memory.open(self._folder, self._settings))
            recorder = stack.enter_context(memory.live.recorder("the memory node"))
            recorder.is_idle = lambda: not self._inbox
            self._deliveries = Deliveries(memory.store)
            self._sightings = SightingCounts(memory.store)
            self._models = memory.models.pinned()
            self._calendar.resume_at_ns = simulation_resume_ns(memory)
            stack.callback(Worker("privacy rules", partial(self._publish_rules, memory)).stop)
            stack.callback(self._map.store, memory, is_last=True)
            stack.callback(Worker("map", partial(self._map.store, memory)).stop)
            draw = partial(self._draw, memory)
            stack.callback(Worker("markers", draw, busy_share=_MARKER_SHARE).stop)
            if people := self._people:
                stack.callback(Worker("people", partial(people.read, memory)).stop)
            for goals in self._nav2:
                stack.callback(Worker("Nav2's goals", partial(goals.store, memory)).stop)
            if memory.settings.neo4j_uri:
                measure = partial(self._measure, GraphLag(memory.store))
                stack.callback(Worker("Neo4j lag", measure).stop)
            self.budget_link.report(memory.live.cpu_budget)
            self.announce_ready()
            while not self._closed.is_set() or self._inbox:
                item = self._inbox.take(timeout_s=0.2)
                if isinstance(item, _Delivery):
                    self._store_with_retry(memory, recorder, item)
                elif item is not None:
                    with self.skipping_errors("the robot's pose"):
                        self._apply_pose_update(recorder, item)
                        self._update_metrics(memory, recorder)

    def _update_metrics(self, memory: Memory, recorder: Recorder) -> None:
        state = recording_state(memory)
        self._jobs_due, self._scans_due = state.pending_jobs, state.pending_scans
        self._new_views_due, self._hearings_due = state.pending_new_views, state.pending_hearings
        if (dropped := state.dropped_keyframes) > self._dropped_keyframes:
            self._dropped_keyframes = dropped
            self.warn("disk", f"the disk is nearly full: dropped {dropped} keyframes so far")
        self._privacy_metrics = {"withheld": recorder.withheld, "paused": int(state.paused)}
        self._sighting_metrics = self._sightings.read()

    def _apply_pose_update(self, recorder: Recorder, item: _PoseUpdate) -> None:
        if isinstance(item, int):
            recorder.tick(item)
        elif item == "inactive":
            recorder.privacy_filter.lose_pose()
        else:
            recorder.add(item)
            self.count("poses")

    def _store_with_retry(self, memory: Memory, recorder: Recorder, delivery: _Delivery) -> None:
        """Store a percept, retrying while the disk is full or locked, and then acknowledge it."""
        while True:
            try:
                self._store(recorder, delivery)
                break
            except StoreFailure as error:
                self.warn("store", f"percepts wait: {error}")
                if self.stopping.wait(1.0):
                    raise
        with self.skipping_errors("the waiting jobs"):
            self._update_metrics(memory, recorder)
        self.count("percepts")
        self._publish_receipts()

    def _store(self, recorder: Recorder, delivery: _Delivery) -> None:
        sender, number, percept, made_ns = delivery
        if percept is not None:
            with self.skipping_errors("a percept", unless=StoreFailure):
                recorder.require_room()
                with self._deliveries.storing(sender, number):
                    recorder.add(percept, made_ns)
                return
        with self._deliveries.storing(sender, number):
            pass

    def _draw(self, memory: Memory) -> bool:
        began = time.monotonic()
        with self.skipping_errors("the markers"):
            self._markers.update(memory)
        # After a slow round, return True so that the worker rests in proportion to the time taken.
        return time.monotonic() - began > _TICK_S * _MARKER_SHARE

    def _publish_rules(self, memory: Memory) -> bool:
        with self.skipping_errors("the privacy rules"):
            self._rules.publish(rules_message(rules_announcement(memory)))
        # Sleep here and return True, to skip the `Worker`'s longer idle pause. Percepts in other
        # nodes are waiting for these rules.
        time.sleep(_RULES_PERIOD_S)
        return True

    def _measure(self, lag: GraphLag) -> None:
        waiting, lag_s = lag.measure(time.monotonic())
        self._graph_metrics = {"neo4j_backlog": waiting, "neo4j_lag_s": round(lag_s)}

    def _is_accepting(self) -> bool:
        return self.ready.is_set() and self.active.is_set() and not self._closed.is_set()

    def _on_parcel(self, packed: msg.DetailedParcel) -> None:
        parcel = packed.parcel
        if not self._is_accepting():
            return
        if parcel.sender and not self._deliveries.admit(
            parcel.sender, parcel.number, parcel.oldest
        ):
            return
        percept = None
        with self.skipping_errors("a percept"):
            percept = self._unpack(packed)
        made_ns = nanoseconds(parcel.made) or time.time_ns()
        self._inbox.put(_Delivery(parcel.sender, parcel.number, percept, made_ns))

    def _unpack(self, packed: msg.DetailedParcel) -> Percept:
        parcel = packed.parcel
        if len(parcel.view) + len(parcel.speech) != 1:
            raise BadInput("a parcel must hold one percept")
        message = (parcel.view or parcel.speech)[0]
        now_ns, stamp_ns = self._calendar_now_ns(), nanoseconds(message.header.stamp)
        made_ns = nanoseconds(parcel.made) or time.time_ns()
        shift_ns = self._calendar.shift_ns(stamp_ns, made_ns) if stamp_ns else now_ns
        percept = read_parcel(packed, shift_ns)
        self._lag_ns = max(0, now_ns - getattr(percept, "end_ns", percept.stamp_ns))
        return percept

    def _on_status(self, status: DiagnosticStatus) -> None:
        sensing = status.name in ("vision", "hearing")
        if sensing and status.message == "stopping" and self.stopping.is_set():
            self._close_at = time.monotonic() + _LINGER_S

    def _tick(self) -> None:
        now_ns = self._calendar_now_ns()
        if self._closed.is_set() or not self.ready.is_set():
            return
        if time.monotonic() >= self._close_at:
            self._closed.set()
        self._announce()
        self._publish_receipts()
        for goals in self._nav2:
            goals.tick(now_ns)
        if self._is_accepting():
            with self.skipping_errors("the robot's pose"):
                self._queue_pose()
            if self._people:
                self._people.publish(from_ns(now_ns - self._lag_ns), self._settings.map_id)
        if not self._inbox and not self._closed.is_set():
            self._inbox.put(now_ns - self._lag_ns)

    def _announce(self) -> None:
        models = [msg.ModelChoice(role=role, name=name) for role, name in self._models.items()]
        info = msg.MemoryInfo(models=models, sim_to_calendar_ns=self._calendar.offset_ns)
        if info != self._announced:
            self._announced = info
            self._info.publish(info)

    def _publish_receipts(self) -> None:
        receipts = msg.Receipts(memory_id=self._deliveries.memory_id)
        receipts.accepting = self._is_accepting()
        receipts.receipts = [
            msg.Receipt(sender=sender, received=received, stored=stored)
            for sender, received, stored in self._deliveries.progress()
        ]
        self._receipts.publish(receipts)

    def _queue_pose(self) -> None:
        pose = self._transforms.robot_pose()
        if pose is not None and pose.stamp_ns != self._pose_stamp_ns:
            self._pose_stamp_ns = pose.stamp_ns
            stamp_ns = self._to_calendar_ns(self._pose_clock.to_ros(pose.stamp_ns, self.now_ns()))
            self._inbox.put(replace(pose, stamp_ns=stamp_ns))

    def _calendar_now_ns(self) -> int:
        now_ns = self.now_ns()
        self._calendar.follow(now_ns, time.time_ns())
        return self._to_calendar_ns(now_ns)

    def _to_calendar_ns(self, stamp_ns: int) -> int:
        return stamp_ns + self._calendar.shift_ns(stamp_ns, time.time_ns())
