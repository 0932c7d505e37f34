"""The base class of the four nodes: lifecycle, worker thread, counters, diagnostics and logging."""

import logging
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.node import Node
from rclpy.timer import Timer

from robomem.app.models import return_freed_memory
from robomem.records.errors import BadInput, ModelUnavailable, RobomemError
from robomem.ros import topics
from robomem.ros.cpu_budget_link import CpuBudgetLink
from robomem.ros.diagnostics import RateMeter, status_message
from robomem.ros.parameters import declare
from robomem.ros.polling import Poller

_STATUS_PERIOD_S = 0.5
_DIAGNOSTICS_PERIOD_S = 1.0
_WARNING_PERIOD_S = 10.0
_TRIM_PERIOD_S = 10.0


class BaseNode(LifecycleNode):
    """A lifecycle node whose callbacks only queue data for `work`, which runs on its own thread.

    The worker thread starts when the node is first configured, and runs until shutdown.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        #: Set by `work` once its models are loaded.
        self.ready = threading.Event()
        #: Tells `work` to finish its queued data and return.
        self.stopping = threading.Event()
        #: Set in the lifecycle's active state.
        self.active = threading.Event()
        self.failure: Exception | None = None
        #: Each callback returns an extra status to publish on `/diagnostics`.
        self.reporters: list[Callable[[], DiagnosticStatus]] = []
        self.budget_link = CpuBudgetLink(self)
        self.poller = Poller(self.every)
        self._autostart = declare(self, "autostart", True, "Configure and activate at the start")
        self._role = name
        self._counts: Counter[str] = Counter()
        self._counts_lock = threading.Lock()
        self._warned_at: dict[str, float] = {}
        self._warnings: dict[str, tuple[float, str]] = {}
        self._problems_logged: list[str] = []
        self._rates = RateMeter()
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._worker = threading.Thread(target=self._work_or_fail, name=name, daemon=True)
        self._status = self.create_publisher(DiagnosticStatus, topics.STATUS, 10)
        self._status_timer = self.every(_STATUS_PERIOD_S, self._publish_status)
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)
        self.every(_DIAGNOSTICS_PERIOD_S, self._publish_diagnostics)
        self.every(_TRIM_PERIOD_S, return_freed_memory)
        self._refuse_impossible_transitions()
        log = logging.getLogger("robomem")
        log.handlers, log.propagate = [_RosLogHandler(self)], False
        log.setLevel(logging.INFO)

    def work(self) -> None:
        raise NotImplementedError

    def gauges(self) -> dict[str, int]:
        """Return current values to report with the counters, such as the length of a queue."""
        return {}

    def problems(self) -> list[str]:
        """Return the node's ongoing problems. Each is logged once, when it first appears."""
        return []

    def start(self) -> None:
        if self._autostart:
            self.trigger_configure()
            self.trigger_activate()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._worker.ident is None:
            self._worker.start()
        return super().on_configure(state)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.active.set()
        return super().on_activate(state)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.active.clear()
        return super().on_deactivate(state)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stop()
        return super().on_shutdown(state)

    def stop(self) -> None:
        self.stopping.set()

    @property
    def working(self) -> bool:
        """Whether the worker thread is running or has yet to start."""
        unconfigured = self._worker.ident is None and not self.stopping.is_set()
        return unconfigured or self._worker.is_alive()

    def announce_ready(self) -> None:
        self.ready.set()
        self.get_logger().info("ready")

    def every(self, period_s: float, callback: Callable[[], None]) -> Timer:
        """Create a steady-clock timer, which keeps firing while simulation time is paused."""
        return self.create_timer(period_s, callback, clock=self._steady_clock)

    def now_ns(self) -> int:
        """Return ROS time, or wall time until a simulation's first `/clock` message arrives."""
        return self.get_clock().now().nanoseconds or time.time_ns()

    def count(self, what: str) -> None:
        with self._counts_lock:
            self._counts[what] += 1

    def warn(self, key: str, text: str) -> None:
        """Show a warning in `/diagnostics`, and log it at most once per period for each `key`."""
        self._warnings[key] = (time.monotonic() + _WARNING_PERIOD_S, text)
        if time.monotonic() >= self._warned_at.get(key, -_WARNING_PERIOD_S) + _WARNING_PERIOD_S:
            self._warned_at[key] = time.monotonic()
            self.get_logger().warning(text)

    @contextmanager
    def skipping_errors(
        self, what: str, unless: type[Exception] = ModelUnavailable
    ) -> Iterator[None]:
        """Count and log an exception from handling one message, instead of raising it.

        `what` describes the message in the log. `ModelUnavailable` and the exception type given as
        `unless` are still raised.
        """
        try:
            yield
        except (ModelUnavailable, unless):
            raise  # Every later message would fail in the same way.
        except BadInput as error:
            self.count("malformed")
            self.warn(what, f"skipped {what}: {error}")
        except Exception as error:
            self.count("failed")
            self.warn(what, f"failed on {what}: {error!r}\n{traceback.format_exc()}")

    def spin_once(self, timeout_s: float) -> None:
        """Spin once, and survive a callback that raises.

        rclpy's own clock callback raises on a negative `/clock` time.
        """
        with self.skipping_errors("a callback"):
            self.executor.spin_once(timeout_sec=timeout_s)
        # If taking a message fails, rclpy leaves the callback group locked and runs no callback
        # again.
        if not self.default_callback_group.can_execute(self._status_timer):
            raise RobomemError("rclpy has stopped serving this node")

    def log_counts(self) -> None:
        metrics = [f"{name} {value}" for name, value in self._metrics().items() if value]
        self.get_logger().info("; ".join(["stopped", *metrics]))

    def _metrics(self) -> dict[str, int]:
        with self._counts_lock:
            return {**self._counts, **self.gauges(), **self.budget_link.gauges()}

    def _state(self) -> str:
        if self.stopping.is_set():
            return "stopping"
        if self._worker.ident is not None and not self.ready.is_set():
            return "starting"
        return "ready" if self.active.is_set() else "inactive"

    def _publish_status(self) -> None:
        status = DiagnosticStatus(
            name=self._role,
            message=self._state(),
            hardware_id=self.budget_link.process,
            values=[KeyValue(key=key, value=str(value)) for key, value in self._metrics().items()],
        )
        self._status.publish(status)

    def _publish_diagnostics(self) -> None:
        ongoing = self.problems() if self.active.is_set() else []
        others = [report() for report in self.reporters]
        problems = ongoing + [each.message for each in others if each.level != DiagnosticStatus.OK]
        for problem in problems:
            if problem not in self._problems_logged:
                self.get_logger().warning(problem)
        self._problems_logged = problems
        warnings = list(self._warnings.values())
        recent = [text.splitlines()[0] for until, text in warnings if time.monotonic() < until]
        with self._counts_lock:
            rates = self._rates.read(self._counts)
        name, metrics = self.get_fully_qualified_name(), {**self._metrics(), **rates}
        own = status_message(name, self._state(), ongoing + recent, metrics)
        array = DiagnosticArray(status=[own, *others])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)

    def _refuse_impossible_transitions(self) -> None:
        """Make `change_state` reject an invalid transition id, on which rclpy would raise."""
        service = next(each for each in self.services if each.srv_type is ChangeState)
        change_state = service.callback

        def respond(
            request: ChangeState.Request, response: ChangeState.Response
        ) -> ChangeState.Response:
            try:
                return change_state(request, response)
            except RuntimeError:
                return ChangeState.Response(success=False)

        service.callback = respond

    def _work_or_fail(self) -> None:
        try:
            self.work()
        except Exception as error:
            self.failure = error


class _RosLogHandler(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._log = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # Each severity needs its own line: rclpy refuses two severities from one call site.
        if record.levelno >= logging.ERROR:
            self._log.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._log.warning(self.format(record))
        else:
            self._log.info(self.format(record))
