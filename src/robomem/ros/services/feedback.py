"""The services with which a planner reports outcomes and tasks, and pins records."""

from robomem_msgs.msg import MapPose
from robomem_msgs.srv import Pin, RecordAction, RecordTask, ReportOutcome

from robomem.app.memory import Memory
from robomem.app.parts.tasks import Plan, Report
from robomem.records.errors import BadInput
from robomem.records.geometry import Position
from robomem.records.tasks import DEFAULT_TIMEOUT_S
from robomem.ros.conversions.geometry import nanoseconds
from robomem.ros.services.reads import StampConverter, checked_position
from robomem.ros.services.server import Handler

_PLAN_FIELDS = (
    *("action", "entity", "goal", "asked_by", "parent_id", "involves", "effect", "timeout_s"),
    "started",
)


class FeedbackServices:
    def __init__(self, memory: Memory, to_calendar: StampConverter) -> None:
        self._memory = memory
        self._to_calendar = to_calendar

    def handlers(self) -> dict[str, Handler]:
        return {
            "outcome": self._outcome,
            "action": self._action,
            "task": self._task,
            "pin": self._pin,
            "unpin": self._unpin,
        }

    def _outcome(self, request: ReportOutcome.Request) -> ReportOutcome.Response:
        outcome = self._memory.outcome(
            request.answer_id,
            request.held,
            place=request.place.strip() or None,
            on=request.on.strip() or None,
            position=self._position(request.position),
            searched=list(request.searched),
            reason=request.reason.strip() or None,
            at=self._to_calendar(request.time),
        )
        return ReportOutcome.Response(record_id=outcome.id)

    def _action(self, request: RecordAction.Request) -> RecordAction.Response:
        action = self._memory.action(
            request.action,
            request.entity.strip() or None,
            request.succeeded,
            request.reason.strip() or None,
            place=request.place.strip() or None,
            at=self._to_calendar(request.time),
        )
        return RecordAction.Response(record_id=action.id)

    def _task(self, request: RecordTask.Request) -> RecordTask.Response:
        outcome, place = request.outcome.strip() or "running", request.place.strip() or None
        report = Report(
            outcome,
            request.reason.strip() or None,
            on=request.on.strip() or None,
            position=self._position(request.position),
            answers=list(request.answer_ids),
            at=self._to_calendar(request.time),
        )
        if request.task_id:
            blank = RecordTask.Request()
            if given := [f for f in _PLAN_FIELDS if getattr(request, f) != getattr(blank, f)]:
                raise BadInput(f"{given[0]} is for a new task, which has no task_id")
            task = self._memory.task_log.update(request.task_id, report._replace(place=place))
            return RecordTask.Response(task_id=task.id)
        plan = Plan(
            request.action,
            request.entity.strip() or None,
            goal=request.goal.strip() or None,
            asked_by=request.asked_by.strip() or None,
            parent=request.parent_id or None,
            place=place,
            involves=list(request.involves),
            effect=request.effect.strip() or None,
            timeout_s=request.timeout_s or DEFAULT_TIMEOUT_S,
            started=self._to_calendar(request.started) if nanoseconds(request.started) else None,
        )
        return RecordTask.Response(task_id=self._memory.task_log.add(plan, report).id)

    def _position(self, given: MapPose) -> Position | None:
        if not given.valid:
            return None
        return checked_position("position", given, self._memory.settings.map_id)

    def _pin(self, request: Pin.Request) -> Pin.Response:
        return Pin.Response(target_id=self._memory.pin(request.target).target_id)

    def _unpin(self, request: Pin.Request) -> Pin.Response:
        return Pin.Response(target_id=self._memory.unpin(request.target).target_id)
