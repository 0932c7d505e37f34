"""The services with which a planner reports outcomes and actions, and pins records."""

import math

from robomem_msgs.srv import Pin, RecordAction, ReportOutcome

from robomem.app.memory import Memory
from robomem.records.errors import BadInput
from robomem.ros.conversions.answers import read_position
from robomem.ros.services.reads import StampConverter
from robomem.ros.services.server import Handler


class FeedbackServices:
    def __init__(self, memory: Memory, to_calendar: StampConverter) -> None:
        self._memory = memory
        self._to_calendar = to_calendar

    def handlers(self) -> dict[str, Handler]:
        return {
            "outcome": self._outcome,
            "action": self._action,
            "pin": self._pin,
            "unpin": self._unpin,
        }

    def _outcome(self, request: ReportOutcome.Request) -> ReportOutcome.Response:
        position, found = None, request.position
        if found.valid:
            position = read_position(found.pose, found.map_id or self._memory.settings.map_id)
            if not position.frame or not all(map(math.isfinite, position.xyz)):
                raise BadInput("position needs a frame_id and finite coordinates")
        outcome = self._memory.outcome(
            request.answer_id,
            request.held,
            place=request.place.strip() or None,
            on=request.on.strip() or None,
            position=position,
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

    def _pin(self, request: Pin.Request) -> Pin.Response:
        return Pin.Response(target_id=self._memory.pin(request.target).target_id)

    def _unpin(self, request: Pin.Request) -> Pin.Response:
        return Pin.Response(target_id=self._memory.unpin(request.target).target_id)
