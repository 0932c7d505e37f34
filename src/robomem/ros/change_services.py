"""The services that change the memory."""

from functools import partial
from typing import Any, NamedTuple

from robomem_msgs.msg import Error
from robomem_msgs.srv import Enroll, Forget, ForgetBetween, Name, Pause, Remember

from robomem.app.memory import Memory
from robomem.memory.corrections import find_entity
from robomem.records.errors import BadInput
from robomem.ros.answer_messages import entity_message, evidence_message
from robomem.ros.basic_messages import nanoseconds
from robomem.ros.call_server import Handler
from robomem.ros.enrolment import enrol
from robomem.ros.feedback_services import FeedbackServices
from robomem.ros.planner_interfaces import SERVICES
from robomem.ros.read_services import Dating

_ERASING = ("forget", "forget_between")


class Permissions(NamedTuple):
    """What callers may do. ROS does not say who calls, so these hold for everyone."""

    changes: bool
    erasing: bool


class ChangeServices:
    def __init__(self, memory: Memory, dated: Dating, allowed: Permissions) -> None:
        self._memory = memory
        self._dated = dated
        self._allowed = allowed

    def handlers(self) -> dict[str, Handler]:
        handlers: dict[str, Handler] = {
            "remember": self._remember,
            "enroll": self._enroll,
            "name": self._name,
            "forget": self._forget,
            "forget_between": self._forget_between,
            "pause": lambda _: Pause.Response(paused=self._memory.pause().paused),
            "resume": lambda _: Pause.Response(paused=self._memory.resume().paused),
            **FeedbackServices(self._memory, self._dated).handlers(),
        }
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

    def _remember(self, request: Remember.Request) -> Remember.Response:
        record = self._memory.remember(
            request.text,
            at=self._dated(request.time),
            wait=False,
            speaker=request.speaker.strip() or None,
            place=request.place.strip() or None,
        )
        return Remember.Response(record=evidence_message(record))

    def _enroll(self, request: Enroll.Request) -> Enroll.Response:
        return Enroll.Response(entity=entity_message(enrol(self._memory, request)))

    def _name(self, request: Name.Request) -> Name.Response:
        entity = self._memory.rename(request.entity, request.name)
        return Name.Response(entity=entity_message(entity))

    def _forget(self, request: Forget.Request) -> Forget.Response:
        if not request.confirm:
            store = self._memory.store
            entity = store.roster.ref(find_entity(store, request.entity))
            reason = f"set confirm to erase {store.roster.display(entity.id)} for good"
            error = Error(code=Error.NOT_CONFIRMED, message=reason)
            return Forget.Response(error=error, entity=entity_message(entity))
        summary = self._memory.forget(request.entity)
        return Forget.Response(
            entity=entity_message(summary.entity),
            erased_types=list(summary.erased),
            erased_counts=list(summary.erased.values()),
        )

    def _forget_between(self, request: ForgetBetween.Request) -> ForgetBetween.Response:
        if not nanoseconds(request.since):  # a field left unset must not erase everything
            raise BadInput("since must be given")
        if not request.confirm:
            reason = "set confirm to erase that span of time for good"
            return ForgetBetween.Response(error=Error(code=Error.NOT_CONFIRMED, message=reason))
        span = self._memory.forget_between(self._dated(request.since), self._dated(request.until))
        return ForgetBetween.Response(
            erased_types=list(span.erased), erased_counts=list(span.erased.values())
        )


def _refuse(name: str, reason: str, _request: Any) -> Any:
    return SERVICES[name].Response(error=Error(code=Error.NOT_ALLOWED, message=reason))
