"""Serves the `Reason` and `Ask` actions: the limit on goals, feedback, deadlines and cancelling."""

import threading
import time
import traceback
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass, field

from msgspec.structs import replace
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future
from robomem_msgs.action import Ask, Reason
from robomem_msgs.msg import Error

from robomem.records.answers import Answer, Step
from robomem.records.errors import DeadlineExceeded
from robomem.records.times import NS_PER_S
from robomem.ros import topics
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.answers import (
    answer_result,
    detailed_fields,
    error_result,
    step_message,
)
from robomem.ros.conversions.errors import error_code
from robomem.ros.conversions.geometry import nanoseconds
from robomem.ros.services.server import lifecycle_error

_POLL_PERIOD_S = 0.02


@dataclass(eq=False)
class ActiveGoal:
    """The state of a goal that its answering thread shares with the executor."""

    goal: Reason.Goal | Ask.Goal
    deadline_s: float
    #: The deadline, by `time.monotonic`.
    due_at: float
    #: The answering thread appends to this.
    steps: list[Step] = field(default_factory=list)
    #: Set once the client has its result, so that the answering thread can stop.
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def remaining_s(self) -> float:
        return max(self.due_at - time.monotonic(), 1e-3)


@dataclass(eq=False)
class _GoalExecution:
    job: ActiveGoal
    handle: ServerGoalHandle
    answer: futures.Future[Answer]
    result: Future
    steps_sent: int = 0


class ReasonServer:
    """Computes answers on threads, and changes the state of goals only on the executor.

    A cancel or a deadline therefore takes effect at once, even while a model is running.
    """

    def __init__(self, node: BaseNode, max_goals: int, default_deadline_s: float) -> None:
        self._node = node
        self._max_goals = max_goals
        self._default_deadline_s = default_deadline_s
        self._threads = futures.ThreadPoolExecutor(max_goals, thread_name_prefix="answer")
        self._served: list[_GoalExecution] = []
        self._poll_timer = node.every(_POLL_PERIOD_S, self._poll_goals)
        self._poll_timer.cancel()

    def open(self, answer: Callable[[ActiveGoal], Answer]) -> None:
        """Advertise both actions. Call this on the executor's thread."""
        self._answer = answer
        for action, name in ((Reason, topics.REASON), (Ask, topics.ASK)):
            ActionServer(
                self._node,
                action,
                name,
                self._execute,
                cancel_callback=lambda _: CancelResponse.ACCEPT,
                result_timeout=120,
            )

    def close(self) -> None:
        """Wait for the goals to end once the node is stopping. Do not call this on the executor."""
        time.sleep(0.3)  # Give the executor time to send the results.
        self._threads.shutdown(cancel_futures=True)

    async def _execute(self, handle: ServerGoalHandle) -> Reason.Result | Ask.Result:
        # A rejection cannot carry a reason, so every goal is accepted, and then aborted with a
        # code.
        result = self._refusal(handle.request) or await self._begin(handle)
        if handle.is_cancel_requested:
            result = Error(code=Error.CANCELLED, message="the goal was cancelled")
            handle.canceled()
        elif isinstance(result, Error):
            handle.abort()
        else:
            handle.succeed()
        is_failed = isinstance(result, Error)
        self._node.count("goals_unanswered" if is_failed else "goals_answered")
        return _failure(handle.request, result) if is_failed else result

    def _refusal(self, goal: Reason.Goal | Ask.Goal) -> Error | None:
        if error := lifecycle_error(self._node):
            return error
        if nanoseconds(goal.deadline) < 0:
            return Error(code=Error.BAD_REQUEST, message="the deadline is negative")
        if len(self._served) >= self._max_goals:
            return Error(code=Error.BUSY, message=f"already serving {self._max_goals} goals")
        return None

    def _begin(self, handle: ServerGoalHandle) -> Future:
        deadline_s = nanoseconds(handle.request.deadline) / NS_PER_S or self._default_deadline_s
        job = ActiveGoal(handle.request, deadline_s, time.monotonic() + deadline_s)
        result = Future(executor=self._node.executor)
        self._served.append(
            _GoalExecution(job, handle, self._threads.submit(self._answer, job), result)
        )
        if self._poll_timer.is_canceled():
            self._poll_timer.reset()
        return result

    def _poll_goals(self) -> None:
        for served in list(self._served):
            result = self._outcome(served)
            for step in served.job.steps[served.steps_sent :]:
                action = Ask if isinstance(served.job.goal, Ask.Goal) else Reason
                feedback = action.Feedback(index=served.steps_sent, step=step_message(step))
                served.handle.publish_feedback(feedback)
                served.steps_sent += 1
            if result is not None:
                served.job.ended.set()
                served.answer.cancel()
                self._served.remove(served)
                served.result.set_result(result)
                self._node.executor.wake()
        if not self._served:
            self._poll_timer.cancel()

    def _outcome(self, served: _GoalExecution) -> Reason.Result | Ask.Result | Error | None:
        if served.handle.is_cancel_requested:
            return Error(code=Error.CANCELLED, message="the goal was cancelled")
        if self._node.stopping.is_set():
            return Error(code=Error.SHUTTING_DOWN, message="the reasoner is shutting down")
        is_done = served.answer.done()
        # Replace the thread's `DeadlineExceeded` with our own message below. The thread's message
        # gives the time that was left when it started, not the goal's deadline.
        if is_done and not isinstance(served.answer.exception(), DeadlineExceeded):
            return self._result_of(served)
        if is_done or time.monotonic() >= served.job.due_at:
            reason = f"no answer within the deadline of {served.job.deadline_s:g} s"
            return Error(code=Error.DEADLINE_EXCEEDED, message=reason)
        return None

    def _result_of(self, served: _GoalExecution) -> Reason.Result | Ask.Result | Error:
        try:
            answer, goal_id = served.answer.result(), bytes(served.handle.goal_id.uuid).hex()
            answer = replace(answer, answer_id=answer.answer_id or goal_id)
            if isinstance(served.job.goal, Ask.Goal):
                return Ask.Result(**detailed_fields(answer))
            return answer_result(answer)
        except Exception as error:
            code = error_code(error)
            if code == Error.INTERNAL_ERROR:
                self._node.get_logger().error(f"failed on a goal: {traceback.format_exc()}")
            return Error(code=code, message=str(error))


def _failure(goal: Reason.Goal | Ask.Goal, error: Error) -> Reason.Result | Ask.Result:
    if isinstance(goal, Ask.Goal):
        return Ask.Result(error=error, **detailed_fields(Answer(status="unknown", answer="")))
    return error_result(error.code, error.message)
