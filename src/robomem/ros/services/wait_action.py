"""Serves the `WaitFor` action."""

import time
import traceback
from concurrent import futures
from functools import partial

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future
from robomem_msgs.action import WaitFor
from robomem_msgs.msg import Error

from robomem.app.memory import Memory
from robomem.records.times import NS_PER_S
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.answers import answer_message
from robomem.ros.conversions.errors import error_code
from robomem.ros.conversions.geometry import duration_message, nanoseconds
from robomem.ros.services.interfaces import WAIT_FOR
from robomem.ros.services.reads import StampConverter
from robomem.ros.services.server import lifecycle_error

_FEEDBACK_PERIOD_S = 1.0
#: ROS does not cancel the goals of a client that has died. So when every thread is taken, the
#: oldest wait without a time-out gives way, if it has lasted this long.
_ABANDONED_AFTER_S = 30.0


class WaitServer:
    """Waits on threads of its own, so that a long wait takes no question's place."""

    def __init__(self, node: BaseNode, max_waits: int, to_calendar: StampConverter) -> None:
        self._node = node
        self._max_waits = max_waits
        self._to_calendar = to_calendar
        self._threads = futures.ThreadPoolExecutor(max_waits, thread_name_prefix="wait")
        self._open_waits = 0
        #: When each wait without a time-out began, by goal id, oldest first.
        self._endless: dict[bytes, float] = {}

    def open(self, memory: Memory) -> None:
        """Advertise the action. Call this on the executor's thread."""
        self._memory = memory
        accept = lambda _: CancelResponse.ACCEPT  # noqa: E731
        ActionServer(
            self._node, WaitFor, WAIT_FOR, self._execute, cancel_callback=accept, result_timeout=120
        )

    def close(self) -> None:
        """Wait for the goals to end once the node is stopping. Do not call this on the executor."""
        self._threads.shutdown()

    async def _execute(self, handle: ServerGoalHandle) -> WaitFor.Result:
        if error := self._refusal(handle.request):
            result = WaitFor.Result(error=error)
        else:
            result = await self._begin(handle)
        if handle.is_cancel_requested:
            handle.canceled()
            return WaitFor.Result(
                error=Error(code=Error.CANCELLED, message="the goal was cancelled")
            )
        if result.error.code:
            handle.abort()
        else:
            handle.succeed()
        return result

    def _refusal(self, goal: WaitFor.Goal) -> Error | None:
        if nanoseconds(goal.timeout) < 0:
            return Error(code=Error.BAD_REQUEST, message="the timeout is negative")
        if self._open_waits >= self._max_waits and not self._displace_oldest():
            return Error(code=Error.BUSY, message=f"already serving {self._max_waits} waits")
        return lifecycle_error(self._node)

    def _displace_oldest(self) -> bool:
        for goal_id, began_s in self._endless.items():
            if time.monotonic() - began_s >= _ABANDONED_AFTER_S:
                del self._endless[goal_id]
                return True
        return False

    def _begin(self, handle: ServerGoalHandle) -> Future:
        executor = self._node.executor
        result = Future(executor=executor)

        def deliver(work: futures.Future[WaitFor.Result]) -> None:
            self._open_waits -= 1
            self._endless.pop(_id_of(handle), None)
            result.set_result(work.result())
            executor.wake()

        if not nanoseconds(handle.request.timeout):
            self._endless[_id_of(handle)] = time.monotonic()
        try:
            work = self._threads.submit(self._wait, handle)
        except RuntimeError:  # The pool was shut down after the check for that.
            result.set_result(WaitFor.Result(error=lifecycle_error(self._node)))
            return result
        self._open_waits += 1
        work.add_done_callback(partial(executor.create_task, deliver))
        return result

    def _wait(self, handle: ServerGoalHandle) -> WaitFor.Result:
        goal, began_s, feedback_at = handle.request, self._ros_s(), 0.0

        def ending() -> Error | None:
            if not nanoseconds(goal.timeout) and _id_of(handle) not in self._endless:
                return Error(code=Error.BUSY, message="a newer wait took this one's place")
            return lifecycle_error(self._node)

        def is_ended() -> bool:
            nonlocal feedback_at
            if handle.is_cancel_requested or ending():
                return True
            if time.monotonic() >= feedback_at:
                feedback_at = time.monotonic() + _FEEDBACK_PERIOD_S
                waited = duration_message(self._ros_s() - began_s)
                handle.publish_feedback(WaitFor.Feedback(waited=waited))
            return False

        try:
            answer = self._memory.waiting.wait_for(
                goal.entity,
                nanoseconds(goal.timeout) / NS_PER_S or None,
                since=self._to_calendar(goal.since) if nanoseconds(goal.since) else None,
                asker=goal.asker.strip() or None,
                cancelled=is_ended,
                clock=self._ros_s,
            )
            return WaitFor.Result(found=answer.status == "answered", answer=answer_message(answer))
        except Exception as error:
            code = error_code(error)
            if code == Error.INTERNAL_ERROR:
                self._node.get_logger().error(f"failed on a wait: {traceback.format_exc()}")
            return WaitFor.Result(error=ending() or Error(code=code, message=str(error)))

    def _ros_s(self) -> float:
        return self._node.get_clock().now().nanoseconds / NS_PER_S


def _id_of(handle: ServerGoalHandle) -> bytes:
    return bytes(handle.goal_id.uuid)
