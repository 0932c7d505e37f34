"""Decorators that tell the memory how their child did."""

import math
import time
from collections.abc import Iterator
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.decorators import Decorator
from robomem_msgs import msg, srv

from robomem.ros.behaviours.base import Failed, Input, RosBehaviour, current
from robomem.ros.behaviours.calls import Steps
from robomem.ros.client import Refused, checked
from robomem.ros.conversions.geometry import read_point
from robomem.ros.services import interfaces

_TASK, _OUTCOME = interfaces.service("task"), interfaces.service("outcome")
#: Well within the hour after which the memory takes a silent task for interrupted.
_KEEP_ALIVE_S = 600
#: A thing that is seen further than this from where the answer put it has moved.
_SAME_SPOT_M = 0.5


class _Reporter(RosBehaviour, Decorator):
    """A decorator that ticks its child only while `run` is in `run_child`."""

    _is_child_due = False

    def tick(self) -> Iterator[Behaviour]:
        if self._is_child_due:
            yield from self.decorated.tick()
        yield from Behaviour.tick(self)

    def initialise(self) -> None:
        super().initialise()
        if self.decorated.status != Status.INVALID:
            self.decorated.stop(Status.INVALID)

    def shutdown(self) -> None:
        self._is_child_due = False
        super().shutdown()

    def run_child(self) -> Steps[None]:
        self._is_child_due = True
        while self.decorated.status in (Status.INVALID, Status.RUNNING):
            yield
        self._is_child_due = False

    def child_message(self) -> str:
        last = self.decorated.tip() or self.decorated
        return last.feedback_message or last.name

    def end_as_child(self) -> str:
        if self.decorated.status == Status.FAILURE:
            raise Failed(self.child_message())
        return self.child_message()


class ReportTask(_Reporter):
    """Remembers its child's run as a task: its start, its outcome, and the answers that it used.

    The reason for a failure is the message of the behaviour that failed. A task that is interrupted
    is remembered as cancelled. It ends as its child does, and fails if the memory is not there. If
    the memory refuses the task, as while it is paused, the child still runs.

    Args:
        child: The behaviour that does the task.
        action: Your word for it, such as "fetch".
        what: The name or id of what is acted on.
        goal: The goal in free words, such as "bring Ana her mug".
        asked_by: The name or id of the person who asked for it.
    """

    def __init__(
        self,
        child: Behaviour,
        action: str,
        what: Input[str] = "",
        goal: Input[str] = "",
        asked_by: Input[str] = "",
        **common: Any,
    ):
        super().__init__(child=child, **common)
        #: The id of the task that is running, or that ran last. Empty if it was refused.
        self.task_id = ""
        self._fields = {"action": action, "entity": what, "goal": goal, "asked_by": asked_by}

    def connect(self) -> None:
        self.calls.add_service(srv.RecordTask, _TASK)

    def run(self) -> Steps[str]:
        inner = [each for each in self.decorated.iterate() if isinstance(each, RosBehaviour)]
        for each in inner:
            each.answer_ids.clear()
        self.task_id = yield from self._start()

        def ending(outcome: str, reason: str = "") -> srv.RecordTask.Request:
            answer_ids = [answer_id for each in inner for answer_id in each.answer_ids]
            return srv.RecordTask.Request(
                task_id=self.task_id, outcome=outcome, reason=reason, answer_ids=answer_ids
            )

        alive_at = time.monotonic()
        try:
            for _ in self.run_child():
                if self.task_id and time.monotonic() > alive_at + _KEEP_ALIVE_S:
                    self.calls.send_now(_TASK, srv.RecordTask.Request(task_id=self.task_id))
                    alive_at = time.monotonic()
                yield
        except GeneratorExit:
            if self.task_id:
                self.calls.send_now(_TASK, ending("cancelled"))
            raise
        if self.task_id:
            is_failure = self.decorated.status == Status.FAILURE
            request = ending("failure", self.child_message()) if is_failure else ending("success")
            yield from self.report(_TASK, request)
        return self.end_as_child()

    def _start(self) -> Steps[str]:
        fields = {name: current(value) for name, value in self._fields.items()}
        request = srv.RecordTask.Request(**fields, parent_id=self._parent_id())
        started = yield from self.calls.send(_TASK, request)
        try:
            response = yield from self.calls.reply(_TASK, started)
        except BaseException:
            started.add_done_callback(self._cancel_late)
            raise
        try:
            return checked(response).task_id
        except Refused as error:
            self.node.get_logger().warning(f"{self.name} is not remembered: {error}")
            return ""

    def _cancel_late(self, started: Any) -> None:
        if task_id := started.result().task_id:
            self.calls.send_now(_TASK, srv.RecordTask.Request(task_id=task_id, outcome="cancelled"))

    def _parent_id(self) -> str:
        above = self.parent
        while above is not None and not isinstance(above, ReportTask):
            above = above.parent
        return above.task_id if above else ""


class ReportOutcome(_Reporter):
    """Lets its child check the answer on the blackboard, and tells the memory whether it held.

    It ends as its child does. A child that fails for want of a server proves nothing, so nothing is
    reported then. If the child's own answer has the thing in another spot, that spot is reported.

    Args:
        child: The check, such as a short `WaitFor` in front of the thing.
    """

    def __init__(self, child: Behaviour, **common: Any):
        super().__init__(child=child, **common)

    def connect(self) -> None:
        self.calls.add_service(srv.ReportOutcome, _OUTCOME)

    def run(self) -> Steps[str]:
        stated = self.read_answer()
        yield from self.run_child()
        # The memory gives no id to an answer of which it kept no trace, as while it is paused.
        if stated.answer_id and not getattr(self.decorated.tip(), "had_fault", False):
            held = self.decorated.status == Status.SUCCESS
            request = srv.ReportOutcome.Request(answer_id=stated.answer_id, held=held)
            if held and self.blackboard.exists(self.key):
                seen = self.read_answer()
                # Another thing of the same kind says nothing of the one that was answered.
                if _entity_id(seen) != _entity_id(stated):
                    return self.end_as_child()
                if _distance_m(stated, seen) > _SAME_SPOT_M:
                    request.held = False
                    request.position = msg.MapPose(
                        valid=True, pose=seen.object_pose, map_id=seen.map_id
                    )
            yield from self.report(_OUTCOME, request)
        return self.end_as_child()


def _entity_id(answer: msg.Answer) -> str | None:
    return answer.entities[0].id if answer.entities else None


def _distance_m(one: msg.Answer, other: msg.Answer) -> float:
    if not (one.object_pose_valid and other.object_pose_valid):
        return 0.0
    return math.dist(*(read_point(each.object_pose.pose.position) for each in (one, other)))
