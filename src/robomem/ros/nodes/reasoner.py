"""The reasoner node: serves the actions, the services and the events topic."""

from datetime import datetime
from functools import partial

from builtin_interfaces.msg import Time
from robomem_msgs.action import Ask
from robomem_msgs.msg import Event, MemoryInfo
from std_msgs.msg import String

from robomem.app.event_feed import EventFeed
from robomem.app.memory import Memory
from robomem.records.answers import Answer
from robomem.records.errors import BadInput
from robomem.records.times import from_ns
from robomem.ros import topics
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.geometry import nanoseconds
from robomem.ros.conversions.profiles import event_message
from robomem.ros.parameters import declare, declare_memory_folder, declare_settings
from robomem.ros.services import interfaces
from robomem.ros.services.changes import ChangeServices, Permissions
from robomem.ros.services.reads import ReadServices
from robomem.ros.services.reason_action import ActiveGoal, ReasonServer
from robomem.ros.services.server import ServiceServer
from robomem.ros.services.wait_action import WaitServer
from robomem.ros.transport.robot_poses import PrivatePlaceMonitor
from robomem.ros.transport.stamp_conversion import is_calendar

_EVENT_PERIOD_S = 0.2


class ReasonerNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("reasoner")
        self._settings = declare_settings(
            self,
            "robot",
            "time_zone",
            "map_id",
            "robot_radius_m",
            "stand_off_m",
            "search_range_m",
            "rounds",
            "deadline_s",
            "keep_images",
            "keep_traces",
            "fleet",
            "fleet_deadline_s",
        )
        self._folder = declare_memory_folder(self)
        limit = declare(self, "max_goals", 4, "How many goals are served at once", minimum=1)
        self._server = ReasonServer(self, limit, self._settings.deadline_s)
        limit = declare(
            self, "max_calls", 8, "How many service calls are served at once", minimum=1
        )
        self._calls = ServiceServer(self, limit)
        limit = declare(self, "max_waits", 8, "How many waits are served at once", minimum=1)
        self._waits = WaitServer(self, limit, self._to_calendar)
        self._allowed = Permissions(
            changes=declare(self, "allow_changes", True, "Serve the services that change memory"),
            erasing=declare(self, "allow_erasing", False, "Serve forget and forget_between"),
            resuming=declare(self, "allow_resuming", False, "Let resume end a user's own pause"),
        )
        self._private_places = PrivatePlaceMonitor(self, self._settings.map_id)
        self._events = self.create_publisher(Event, interfaces.EVENTS, interfaces.EVENT_QOS)
        self._time_zone = self.create_publisher(String, interfaces.TIME_ZONE, topics.LATCHED_QOS)
        self._sim_to_calendar_ns = 0
        self.create_subscription(MemoryInfo, topics.MEMORY_INFO, self._on_info, topics.LATCHED_QOS)

    def work(self) -> None:
        with Memory.open(self._folder, self._settings) as memory, memory.live.answering():
            feed = memory.events()
            memory.warm_up()
            # The action is advertised only now, so a client that waits for it also waits for the
            # models.
            self.executor.create_task(self._open, memory)
            self.budget_link.report(memory.live.cpu_budget)
            self.announce_ready()
            while not self.stopping.wait(_EVENT_PERIOD_S):
                with self.skipping_errors("events"):
                    self._private_places.refresh(memory)
                    self._publish(feed)
            self._calls.close()
            self._waits.close()
            self._server.close()

    def _open(self, memory: Memory) -> None:
        reads = ReadServices(memory, self._to_calendar)
        is_private = partial(self._private_places.is_inside, memory)
        memory.reading.is_in_private_place = is_private
        changes = ChangeServices(memory, self._to_calendar, self._allowed, is_private)
        for name, handler in (reads.handlers() | changes.handlers()).items():
            self._calls.offer(name, handler)
        self._waits.open(memory)
        self._server.open(partial(self._answer, memory))
        self._time_zone.publish(String(data=memory.settings.zone.key))

    def _publish(self, feed: EventFeed) -> None:
        for event in feed.poll():
            if self.active.is_set():
                self._events.publish(event_message(event))
                self.count("events")

    def _on_info(self, info: MemoryInfo) -> None:
        self._sim_to_calendar_ns = info.sim_to_calendar_ns

    def _answer(self, memory: Memory, job: ActiveGoal) -> Answer:
        goal = job.goal
        question, asker = goal.question.strip(), goal.asker.strip() or None
        choices, since = [], None
        if isinstance(goal, Ask.Goal):
            choices = list(goal.choices)
            since = self._to_calendar(goal.since) if nanoseconds(goal.since) else None
        elif bool(question) == bool(entity := goal.entity.strip()):
            raise BadInput("give either a question or an entity")
        elif entity:
            return memory.ask_where(entity, at=self._to_calendar(goal.as_of), asker=asker)
        return memory.ask(
            question,
            at=self._to_calendar(goal.as_of),
            since=since,
            asker=asker,
            choices=choices,
            deadline_s=job.remaining_s,
            on_step=job.steps.append,
            cancelled=job.ended.is_set,
        )

    def _to_calendar(self, stamp: Time) -> datetime | None:
        """Convert a request's stamp to calendar time.

        A zero stamp means now. It gives None, or in a simulation the current simulated time.
        """
        asked_ns = nanoseconds(stamp)
        if not asked_ns and not self.get_parameter("use_sim_time").value:
            return None
        stamp_ns = asked_ns or self.now_ns()
        if is_calendar(stamp_ns):
            return from_ns(stamp_ns)
        if self._sim_to_calendar_ns or asked_ns:
            return from_ns(stamp_ns + self._sim_to_calendar_ns)
        return None  # No memory node has announced this simulation's calendar offset.
