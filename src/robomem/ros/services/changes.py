"""The services that change the memory."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from robomem_msgs import msg
from robomem_msgs.msg import Error
from robomem_msgs.srv import (
    Enroll,
    EnrollObject,
    Forget,
    ForgetBetween,
    Name,
    Pause,
    PreviewForget,
    Relabel,
    Remember,
)

from robomem.app.live.requests import erasure_target, is_paused_by_user, pause_for_planner
from robomem.app.memory import Memory
from robomem.records.errors import BadInput
from robomem.records.reports import AffectedRecord, ErasureSummary
from robomem.ros.conversions.answers import calendar_message, entity_message, evidence_message
from robomem.ros.conversions.geometry import nanoseconds
from robomem.ros.services.enrolment import enrol, enrol_object
from robomem.ros.services.feedback import FeedbackServices
from robomem.ros.services.interfaces import SERVICES
from robomem.ros.services.reads import StampConverter
from robomem.ros.services.searching import report_search
from robomem.ros.services.server import Handler

#: The services that need permission to erase. The preview is one of them because it quotes
#: everything that a person has said.
_ERASING = ("forget", "forget_between", "preview_forget")


class Permissions(NamedTuple):
    """What callers may do. ROS does not identify callers, so these apply to everyone."""

    changes: bool
    erasing: bool
    #: Whether `resume` also ends a pause that was asked for outside ROS.
    resuming: bool


class ChangeServices:
    def __init__(
        self,
        memory: Memory,
        to_calendar: StampConverter,
        allowed: Permissions,
        is_private: Callable[[], bool],
    ) -> None:
        self._is_private = is_private
        self._memory = memory
        self._to_calendar = to_calendar
        self._allowed = allowed

    def handlers(self) -> dict[str, Handler]:
        handlers: dict[str, Handler] = {
            "remember": self._remember,
            "enroll": self._enroll,
            "enroll_object": self._enroll_object,
            "name": self._name,
            "relabel": self._relabel,
            "forget": self._forget,
            "forget_between": self._forget_between,
            "preview_forget": partial(_preview_forget, self._memory, self._to_calendar),
            "report_search": partial(report_search, self._memory, self._to_calendar),
            "pause": self._pause,
            "resume": self._resume,
            **FeedbackServices(self._memory, self._to_calendar).handlers(),
        }
        for name in ("remember", "action", "task"):
            handlers[name] = partial(self._unless_private, handlers[name])
        if not self._allowed.changes:
            reason = "the reasoner was started with allow_changes false"
            return {name: partial(_refuse, name, reason) for name in handlers}
        if not self._allowed.erasing:
            reason = (
                "erasing over ROS is off: start the reasoner with allow_erasing true,"
                " or run `robomem forget` on the robot"
            )
            handlers |= {name: partial(_refuse, name, reason) for name in _ERASING}
        return handlers

    def _unless_private(self, handler: Handler, request: Any) -> Any:
        """Refuse a request while the robot is in a private place, unless its `place` is set."""
        if not request.place.strip() and self._is_private():
            raise BadInput("the robot is in a private place, where nothing is recorded")
        return handler(request)

    def _pause(self, _request: Pause.Request) -> Pause.Response:
        pause_for_planner(self._memory)
        return Pause.Response(paused=True)

    def _resume(self, _request: Pause.Request) -> Pause.Response:
        if is_paused_by_user(self._memory) and not self._allowed.resuming:
            reason = (
                "this pause was not asked for over ROS: run `robomem resume` on the robot,"
                " or start the reasoner with allow_resuming true"
            )
            return Pause.Response(error=Error(code=Error.NOT_ALLOWED, message=reason), paused=True)
        return Pause.Response(paused=self._memory.resume().paused)

    def _remember(self, request: Remember.Request) -> Remember.Response:
        record = self._memory.remember(
            request.text,
            at=self._to_calendar(request.time),
            wait=False,
            speaker=request.speaker.strip() or None,
            place=request.place.strip() or None,
        )
        return Remember.Response(record=evidence_message(record))

    def _enroll(self, request: Enroll.Request) -> Enroll.Response:
        return Enroll.Response(entity=entity_message(enrol(self._memory, request)))

    def _enroll_object(self, request: EnrollObject.Request) -> EnrollObject.Response:
        return EnrollObject.Response(entity=entity_message(enrol_object(self._memory, request)))

    def _relabel(self, request: Relabel.Request) -> Relabel.Response:
        if request.no_object and request.label:
            raise BadInput("give a label or no_object, not both")
        entity = self._memory.relabel(request.entity, None if request.no_object else request.label)
        return Relabel.Response(entity=entity_message(entity))

    def _name(self, request: Name.Request) -> Name.Response:
        entity = self._memory.rename(request.entity, request.name)
        return Name.Response(entity=entity_message(entity))

    def _forget(self, request: Forget.Request) -> Forget.Response:
        if not request.confirm:
            entity, name = erasure_target(self._memory, request.entity)
            reason = f"set confirm to erase {name} for good"
            error = Error(code=Error.NOT_CONFIRMED, message=reason)
            return Forget.Response(error=error, entity=entity_message(entity))
        summary = self._memory.forget(request.entity)
        return Forget.Response(
            entity=entity_message(summary.entity),
            erased_types=list(summary.erased),
            erased_counts=list(summary.erased.values()),
        )

    def _forget_between(self, request: ForgetBetween.Request) -> ForgetBetween.Response:
        if not nanoseconds(request.since):  # An unset field must not erase everything.
            raise BadInput("since must be given")
        if not request.confirm:
            reason = "set confirm to erase that span of time for good"
            return ForgetBetween.Response(error=Error(code=Error.NOT_CONFIRMED, message=reason))
        span = self._memory.forget_between(
            self._to_calendar(request.since), self._to_calendar(request.until)
        )
        return ForgetBetween.Response(
            erased_types=list(span.erased), erased_counts=list(span.erased.values())
        )


def _refuse(name: str, reason: str, _request: Any) -> Any:
    return SERVICES[name].Response(error=Error(code=Error.NOT_ALLOWED, message=reason))


def _preview_forget(
    memory: Memory, to_calendar: StampConverter, request: PreviewForget.Request
) -> PreviewForget.Response:
    if not request.entity:
        if not nanoseconds(request.since):
            raise BadInput("entity or since must be given")
        span = to_calendar(request.since), to_calendar(request.until)
        return _preview_response(memory.forget_between(*span, dry_run=True))
    if nanoseconds(request.since) or nanoseconds(request.until):
        raise BadInput("give an entity or a span of time, not both")
    plan = memory.forget(request.entity, dry_run=True)
    response = _preview_response(plan)
    response.entity = entity_message(plan.entity)
    response.in_doubt = _record_messages(plan.in_doubt)
    response.maybe_them = list(map(entity_message, plan.maybe_them))
    return response


def _preview_response(plan: ErasureSummary) -> PreviewForget.Response:
    return PreviewForget.Response(
        erased_types=list(plan.erased),
        erased_counts=list(plan.erased.values()),
        erased_records=_record_messages(record for record in plan.erased_records if record.text),
        erased_entities=list(map(entity_message, plan.erased_entities)),
        facts_about_others=_record_messages(plan.facts_about_others),
        scrubbed=_record_messages(plan.scrubbed),
    )


def _record_messages(records: Iterable[AffectedRecord]) -> list[msg.AffectedRecord]:
    return [
        msg.AffectedRecord(
            id=record.id,
            type=record.type,
            time=calendar_message(record.time),
            text=record.text or "",
            speaker=record.speaker or "",
            reason=record.reason or "",
        )
        for record in records
    ]
