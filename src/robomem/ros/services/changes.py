"""The services that change the memory."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from robomem_msgs.msg import Error
from robomem_msgs.srv import Enroll, Forget, ForgetBetween, Name, Pause, Remember

from robomem.app.memory import Memory
from robomem.memory.corrections import find_entity
from robomem.records.errors import BadInput
from robomem.ros.conversions.answers import entity_message, evidence_message
from robomem.ros.conversions.geometry import nanoseconds
from robomem.ros.services.enrolment import enrol
from robomem.ros.services.feedback import FeedbackServices
from robomem.ros.services.forget_preview import preview_forget
from robomem.ros.services.interfaces import SERVICES
from robomem.ros.services.reads import Dating
from robomem.ros.services.server import Handler
from robomem.store.privacy_rules import PAUSED_OVER_ROS

#: The preview is among these because it quotes all that a person has said.
_ERASING = ("forget", "forget_between", "preview_forget")


class Permissions(NamedTuple):
    """What callers may do. ROS does not say who calls, so these hold for everyone."""

    changes: bool
    erasing: bool
    #: Whether `resume` also ends a pause that was asked for outside ROS.
    resuming: bool


class ChangeServices:
    def __init__(
        self, memory: Memory, dated: Dating, allowed: Permissions, is_private: Callable[[], bool]
    ) -> None:
        """`is_private` says whether the robot is in a private place now."""
        self._is_private = is_private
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
            "preview_forget": partial(preview_forget, self._memory, self._dated),
            "pause": self._pause,
            "resume": self._resume,
            **FeedbackServices(self._memory, self._dated).handlers(),
        }
        for name in ("remember", "action"):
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
        """A report that names no place is about where the robot is."""
        if not request.place.strip() and self._is_private():
            raise BadInput("the robot is in a private place, where nothing is recorded")
        return handler(request)

    def _pause(self, _request: Pause.Request) -> Pause.Response:
        if not self._memory.privacy().paused:
            self._memory.pause()
            self._memory.store.set_meta(PAUSED_OVER_ROS, "yes")
        return Pause.Response(paused=True)

    def _resume(self, _request: Pause.Request) -> Pause.Response:
        memory = self._memory
        is_users = memory.privacy().paused and not memory.store.meta(PAUSED_OVER_ROS)
        if is_users and not self._allowed.resuming:
            reason = (
                "this pause was not asked for over ROS: run `robomem resume` on the robot,"
                " or start the reasoner with allow_resuming true"
            )
            return Pause.Response(error=Error(code=Error.NOT_ALLOWED, message=reason), paused=True)
        return Pause.Response(paused=memory.resume().paused)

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
            entity = store.entity_index.ref(find_entity(store, request.entity))
            reason = f"set confirm to erase {store.entity_index.display(entity.id)} for good"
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
