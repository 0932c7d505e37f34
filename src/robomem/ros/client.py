"""A small blocking client for planners. `docs/planners.md` has an example."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import Any

import rclpy
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from robomem_msgs import msg, srv
from robomem_msgs.action import Reason
from std_msgs.msg import String

from robomem.records.errors import BadInput, RobomemError
from robomem.ros import topics
from robomem.ros.conversions.answers import calendar_message
from robomem.ros.conversions.geometry import duration_message
from robomem.ros.services import interfaces

_SPIN_S = 0.05
_CANCEL_S = 1.0


class NoReply(RobomemError):
    """The reasoner is not there, or did not reply in time. A change may still have been made."""


class Refused(RobomemError):
    """The reasoner replied with an error. `code` is a constant of `robomem_msgs/Error`."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Client:
    """It has a ROS context of its own, so it works in any program, and inside a node's callback.

    It waits `connect_s` for the reasoner to be found, then `reply_s` for each reply. Give each
    thread its own. Keywords that are not named here are the fields of the service's request.
    """

    def __init__(self, namespace: str = "/", connect_s: float = 10, reply_s: float = 60) -> None:
        self._connect_s, self._reply_s = connect_s, reply_s
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        try:
            self.node = rclpy.create_node(
                f"robomem_client_{os.urandom(4).hex()}",
                context=self._context,
                namespace=namespace,
                start_parameter_services=False,
                enable_rosout=False,
            )
        except rclpy.exceptions.InvalidNamespaceException:
            self._context.shutdown()
            raise BadInput(f"{namespace!r} is not a ROS namespace") from None
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._action = ActionClient(self.node, Reason, topics.REASON)
        self._services: dict[str, Any] = {}
        self._events: deque[msg.Event] = deque(maxlen=interfaces.EVENT_QOS.depth)
        self._zone = ""
        subscribe = self.node.create_subscription
        subscribe(msg.Event, interfaces.EVENTS, self._on_event, interfaces.EVENT_QOS)
        subscribe(String, interfaces.TIME_ZONE, self._on_zone, topics.LATCHED_QOS)

    def close(self) -> None:
        self._executor.shutdown()
        self._action.destroy()
        self.node.destroy_node()
        self._context.shutdown()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ask(
        self,
        question: str,
        asker: str | None = None,
        as_of: datetime | None = None,
        deadline_s: float = 0,
        on_step: Callable[[msg.Step], None] | None = None,
    ) -> Reason.Result:
        """The last steps may outrun `on_step`; the result has them all."""
        goal = Reason.Goal(
            question=question,
            asker=asker or "",
            as_of=calendar_message(as_of),
            deadline=duration_message(deadline_s),
        )
        return self._pursue(goal, deadline_s, on_step)

    def find(self, entity: str, as_of: datetime | None = None) -> Reason.Result:
        """Where an id, name or label is, and where to stand. It needs no language model."""
        return self._pursue(Reason.Goal(entity=entity, as_of=calendar_message(as_of)), 0, None)

    def query(self, operator: str, entity: str = "", **fields: Any) -> msg.Answer:
        """Call any read operator that gives one answer, such as "where" or "count"."""
        if operator not in interfaces.QUERIES:
            raise BadInput(f"no operator {operator!r}; there are {', '.join(interfaces.QUERIES)}")
        return self._call(operator, entity=entity, **fields).answer

    def search(self, text: str, **fields: Any) -> list[msg.Evidence]:
        return self._call("search", text=text, **fields).hits

    def entities(self, kind: str = "", **fields: Any) -> list[msg.EntitySummary]:
        return self._call("entities", kind=kind, **fields).entities

    def profile(self, entity: str, **fields: Any) -> Any:
        """Returns a `Describe.Response`, as `history` does."""
        return self._call("profile", entity=entity, **fields)

    def history(self, entity: str, **fields: Any) -> Any:
        return self._call("history", entity=entity, **fields)

    def remember(self, text: str, **fields: Any) -> msg.Evidence:
        return self._call("remember", text=text, **fields).record

    def enroll(self, name: str, **fields: Any) -> msg.EntityRef:
        return self._call("enroll", name=name, **fields).entity

    def name(self, entity: str, name: str) -> msg.EntityRef:
        return self._call("name", entity=entity, name=name).entity

    def forget(self, entity: str, *, confirm: bool) -> dict[str, int]:
        """Returns how many records of each type were erased."""
        response = self._call("forget", entity=entity, confirm=confirm)
        return dict(zip(response.erased_types, response.erased_counts, strict=True))

    def forget_between(
        self, since: datetime, until: datetime | None = None, *, confirm: bool
    ) -> dict[str, int]:
        span = {"since": calendar_message(since), "until": calendar_message(until)}
        response = self._call("forget_between", **span, confirm=confirm)
        return dict(zip(response.erased_types, response.erased_counts, strict=True))

    def preview_forget(
        self, entity: str = "", since: datetime | None = None, until: datetime | None = None
    ) -> srv.PreviewForget.Response:
        """What forgetting an entity, or else a span of time, would erase, scrub and keep."""
        span = {"since": calendar_message(since), "until": calendar_message(until)}
        return self._call("preview_forget", entity=entity, **span)

    def pause(self) -> None:
        self._call("pause")

    def resume(self) -> None:
        self._call("resume")

    def outcome(self, answer_id: str, held: bool, **fields: Any) -> str:
        """Say whether an answer held. Returns the record's id, as `action` does."""
        return self._call("outcome", answer_id=answer_id, held=held, **fields).record_id

    def action(
        self, action: str, entity: str, succeeded: bool, reason: str = "", **fields: Any
    ) -> str:
        fields |= {"action": action, "entity": entity, "succeeded": succeeded, "reason": reason}
        return self._call("action", **fields).record_id

    def pin(self, target: str) -> str:
        """Returns the target's id, as `unpin` does."""
        return self._call("pin", target=target).target_id

    def unpin(self, target: str) -> str:
        return self._call("unpin", target=target).target_id

    def next_event(self, timeout_s: float) -> msg.Event | None:
        """The oldest unread event since this client found the reasoner; None if none comes."""
        return self._events.popleft() if self._spin_until(lambda: self._events, timeout_s) else None

    def time_zone(self) -> str:
        """The memory's, such as "Europe/Lisbon"."""
        self._connect(lambda: self._zone)
        return self._zone

    def _on_event(self, event: msg.Event) -> None:
        self._events.append(event)

    def _on_zone(self, zone: String) -> None:
        self._zone = zone.data

    def _pursue(
        self, goal: Reason.Goal, deadline_s: float, on_step: Callable[[msg.Step], None] | None
    ) -> Reason.Result:
        self._connect(self._action.server_is_ready)
        on_feedback = on_step and (lambda message: on_step(message.feedback.step))
        handle = self._reply(self._action.send_goal_async(goal, on_feedback), self._reply_s)
        try:
            result = self._reply(handle.get_result_async(), deadline_s + self._reply_s).result
        except BaseException:  # also Ctrl-C: the robot must not go on reasoning for nobody
            self._spin_until(handle.cancel_goal_async().done, _CANCEL_S)
            raise
        if result.error_code:
            raise Refused(result.error_code, result.error_msg)
        return result

    def _call(self, name: str, /, **fields: Any) -> Any:
        kind = interfaces.SERVICES[name]
        request = kind.Request(**fields)
        if name not in self._services:
            self._services[name] = self.node.create_client(kind, interfaces.service(name))
        self._connect(self._services[name].service_is_ready)
        response = self._reply(self._services[name].call_async(request), self._reply_s)
        if response.error.code:
            raise Refused(response.error.code, response.error.message)
        return response

    def _connect(self, is_found: Callable[[], Any]) -> None:
        if not self._spin_until(is_found, self._connect_s):
            raise NoReply(
                f"no reasoner is ready in the namespace {self.node.get_namespace()} after "
                f"{self._connect_s:g} s; `robomem doctor ros` says more"
            )

    def _reply(self, future: Any, timeout_s: float) -> Any:
        if not self._spin_until(future.done, timeout_s):
            future.cancel()
            raise NoReply(f"the reasoner did not reply within {timeout_s:g} s")
        return future.result()

    def _spin_until(self, condition: Callable[[], Any], timeout_s: float) -> bool:
        give_up_at = time.monotonic() + timeout_s
        while not condition():
            left_s = give_up_at - time.monotonic()
            self._executor.spin_once(timeout_sec=max(0.0, min(left_s, _SPIN_S)))
            if not left_s > 0:
                return bool(condition())
        return True
