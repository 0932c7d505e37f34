"""A blocking client for planners. `docs/planners.md` has an example.

Datetime arguments must have a time zone.
Results are `robomem_msgs` messages. Their times are calendar time, and their positions are in
metres.
"""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from robomem_msgs import msg, srv
from robomem_msgs.action import Ask, Reason, WaitFor
from std_msgs.msg import String

from robomem.recall.validation import checked_choices
from robomem.records.errors import BadInput, RobomemError
from robomem.records.secrecy import asker_or_visitor
from robomem.ros import topics
from robomem.ros.conversions.answers import calendar_message
from robomem.ros.conversions.geometry import duration_message
from robomem.ros.services import interfaces

_SPIN_S = 0.05
_CANCEL_TIMEOUT_S = 1.0


class NoReply(RobomemError):
    """The reasoner was not found, or did not reply in time. A change may still have been made."""


class Refused(RobomemError):
    """The reasoner replied with an error. `code` is a constant of `robomem_msgs/Error`."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def checked(response: Any) -> Any:
    """Return a robomem response or result. Raises `Refused` if it has an error."""
    if response.error.code:
        raise Refused(response.error.code, response.error.message)
    return response


def asker_field(asker: str | None) -> str:
    """Return a goal's `asker`, in which an empty string means the robot itself."""
    return "" if asker is None else asker_or_visitor(asker)


class Client:
    """Calls the reasoner's action and services, and waits for each reply.

    The client has its own ROS context, so it works in any program, and inside a node's callback. It
    is not thread-safe, so give each thread its own. Use it in a `with` block, or call `close`.

    Extra keyword arguments set the fields of the service's request, and take that field's ROS type.
    An unknown field is an error from rclpy. Every method that calls the reasoner raises `NoReply`
    after a time-out, and `Refused` if the reply has an error code.

    Args:
        namespace: The ROS namespace of the robomem nodes.
        connect_s: Seconds to wait for the reasoner to be discovered, at each call.
        reply_s: Seconds to wait for each reply.

    Raises:
        BadInput: `namespace` is not a valid ROS namespace.

    Example:
        with Client("/robot1") as memory:
            print(memory.ask("Where is the mug?", asker="Ana").answer)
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
        self._ask_action = ActionClient(self.node, Ask, topics.ASK)
        self._wait_action = ActionClient(self.node, WaitFor, interfaces.WAIT_FOR)
        self._services: dict[str, Any] = {}
        self._events: deque[msg.Event] = deque(maxlen=interfaces.EVENT_QOS.depth)
        self._zone = ""
        subscribe = self.node.create_subscription
        subscribe(msg.Event, interfaces.EVENTS, self._on_event, interfaces.EVENT_QOS)
        subscribe(String, interfaces.TIME_ZONE, self._on_zone, topics.LATCHED_QOS)

    def close(self) -> None:
        """Destroy the client's node and shut down its ROS context."""
        self._executor.shutdown()
        self._action.destroy()
        self._ask_action.destroy()
        self._wait_action.destroy()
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
        """Answer a question in plain words. A result whose `status` is "unknown" is not an error.

        The goal is cancelled if the client times out or is interrupted.

        Args:
            question: Such as "What does Ana drink?".
            asker: The name or id of the person who asks, or any word for a stranger. It decides
                who "I" is and which secrets are told. None means the robot, which sees them all.
            as_of: Answer from what was known at this time. None means now.
            deadline_s: Seconds that reasoning may take. Zero means the reasoner's own limit.
                The client waits for `deadline_s + reply_s`.
            on_step: Called with each reasoning step. The last steps may arrive only in the result.

        Raises:
            Refused: With `DEADLINE_EXCEEDED` after the deadline, or `BUSY` above `max_goals`.
        """
        goal = Reason.Goal(
            question=question,
            asker=asker_field(asker),
            as_of=calendar_message(as_of),
            deadline=duration_message(deadline_s),
        )
        return self._run_goal(goal, deadline_s, on_step)

    def answer(
        self,
        question: str,
        *,
        choices: Sequence[str] = (),
        asker: str | None = None,
        since: datetime | None = None,
        as_of: datetime | None = None,
        deadline_s: float = 0,
        on_step: Callable[[msg.Step], None] | None = None,
    ) -> Ask.Result:
        """Answer as `ask` does, and also give the bare `value` and the evidence's `positions`.

        Args:
            choices: From 2 to 16 different texts. The result's `value` is then one of them.
            since: Use nothing from before this time.
            question, asker, as_of, deadline_s, on_step: As for `ask`.

        Raises:
            BadInput: The choices are not as above.
            Refused: As for `ask`, or with `BAD_REQUEST` if `since` is after `as_of`.
        """
        goal = Ask.Goal(
            question=question,
            choices=list(checked_choices(choices)),
            asker=asker_field(asker),
            since=calendar_message(since),
            as_of=calendar_message(as_of),
            deadline=duration_message(deadline_s),
        )
        return self._run_goal(goal, deadline_s, on_step)

    def find(self, entity: str, as_of: datetime | None = None) -> Reason.Result:
        """Return where an entity is, without using a language model.

        The result's `object_pose` is the entity's position, and `approach_pose` is a navigation
        goal in front of it. Check their `_valid` flags.

        Args:
            entity: An id, a name, or a label such as "red cup".
            as_of: Answer from what was known at this time. None means now.
        """
        return self._run_goal(Reason.Goal(entity=entity, as_of=calendar_message(as_of)), 0, None)

    def approach(self, entity: str = "", **fields: Any) -> msg.Answer:
        """Return an answer whose `approach_pose` is a goal in front of an entity or a `position`.

        `fields` may set `stand_off_m`, `start` and `as_of`. If there is no such pose,
        `approach_pose_valid` is false and the answer's text says why.
        """
        return self._call("approach", entity=entity, **fields).answer

    def where_to_look(self, entity: str, **fields: Any) -> list[msg.SearchPose]:
        """Return the poses from which to search for a thing, in the order in which to visit them.

        `fields` may set `k` (5 poses by default), `start` and `as_of`.
        """
        return self._call("where_to_look", entity=entity, **fields).poses

    def report_search(self, entity: str, pose: PoseStamped, found: bool, **fields: Any) -> str:
        """Report that the robot looked for a thing from a pose, and return the new record's id.

        `fields` may set `time`, and for a find the thing's `position`.
        """
        stood = msg.MapPose(valid=True, pose=pose)
        return self._call(
            "report_search", entity=entity, pose=stood, found=found, **fields
        ).record_id

    def wait_for(
        self,
        entity: str,
        timeout_s: float = 0,
        asker: str | None = None,
        since: datetime | None = None,
    ) -> msg.Answer | None:
        """Wait until a thing or a person is seen. Return where, or None if the time runs out.

        Args:
            entity: A name, an id, a label such as "mug" or "person", or a description.
            timeout_s: Seconds to wait, by the reasoner's ROS clock. Zero means no limit.
            asker: As for `ask`.
            since: Count sightings from this time on. None means from now on.

        Raises:
            NoReply: The reasoner has been silent for `reply_s`.
        """
        goal = WaitFor.Goal(
            entity=entity,
            asker=asker_field(asker),
            since=calendar_message(since),
            timeout=duration_message(timeout_s),
        )
        self._connect(self._wait_action.server_is_ready)
        heard: deque[object] = deque(maxlen=1)
        handle = self._reply(self._wait_action.send_goal_async(goal, heard.append), self._reply_s)
        try:
            ended = handle.get_result_async()
            # A wait may be endless, so its feedback shows that the reasoner is still there.
            while self._spin_until(lambda: heard or ended.done(), self._reply_s) and heard:
                heard.clear()
            if not ended.done():
                raise NoReply(f"the reasoner has been silent for {self._reply_s:g} s")
        except BaseException:
            self._spin_until(handle.cancel_goal_async().done, _CANCEL_TIMEOUT_S)
            raise
        result = checked(ended.result().result)
        return result.answer if result.found else None

    def query(self, operator: str, entity: str = "", **fields: Any) -> msg.Answer:
        """Call a read operator that returns one answer.

        Args:
            operator: The name of a `Query` service, such as "where" or "count".
            entity: An id, a name or a label.
            **fields: Other fields of `Query`, such as `place` or `window`.

        Raises:
            BadInput: There is no such operator.
            Refused: With `BAD_REQUEST` if a field is set that the operator does not take.
        """
        if operator not in interfaces.QUERIES:
            raise BadInput(f"no operator {operator!r}; there are {', '.join(interfaces.QUERIES)}")
        return self._call(operator, entity=entity, **fields).answer

    def around(self, entity: str = "", relation: str = "", **fields: Any) -> msg.Answer:
        """List what is on, in, under, beside or near an entity, "robot" or a `position`.

        `fields` are those of `Around`, such as `position`, `what` or `radius_m`.

        Raises:
            Refused: With `BAD_REQUEST` if there is no such relation, or the landmark is missing.
        """
        return self._call("around", entity=entity, relation=relation, **fields).answer

    def read(self, operator: str, **fields: Any) -> srv.Read.Response:
        """Call "search" or an operator of `query`, and also get the `value` and the `positions`.

        `fields` are those of `Query` or `Search`, such as `entity`, `text` or `window`.

        Raises:
            Refused: With `BAD_REQUEST` if there is no such operator, or it does not take a field.
        """
        return self._call("read", operator_name=operator, **fields)

    def search(self, text: str, **fields: Any) -> list[msg.Evidence]:
        """Return the records that match `text` by keywords and meaning, best first.

        `fields` may set `k` (10 hits by default), `types`, `entities`, `window` and `rerank`.
        """
        return self._call("search", text=text, **fields).hits

    def entities(self, kind: str = "", **fields: Any) -> list[msg.EntitySummary]:
        """List the entities of a `kind`: "person", "object", "place", or "" for all.

        `fields` may set `as_of`.
        """
        return self._call("entities", kind=kind, **fields).entities

    def profile(self, entity: str, **fields: Any) -> Any:
        """Return a `Describe.Response` with what is known about an entity, given by name or id.

        `fields` may set a `window` that has only `as_of`. An unknown entity raises `Refused` with
        `BAD_REQUEST`.
        """
        return self._call("profile", entity=entity, **fields)

    def history(self, entity: str, **fields: Any) -> Any:
        """Return a `Describe.Response` with an entity's placements and facts, oldest first.

        `fields` may set `window`.
        """
        return self._call("history", entity=entity, **fields)

    def remember(self, text: str, **fields: Any) -> msg.Evidence:
        """Store a note, or an utterance if `speaker` is set, and return the new record.

        `fields` may set `speaker`, `place` and `time`. Raises `Refused` while recording is paused,
        and for a private place.
        """
        return self._call("remember", text=text, **fields).record

    def enroll(self, name: str, **fields: Any) -> msg.EntityRef:
        """Teach the robot a person's face or voice, or name a stranger, and return the person.

        Args:
            name: The person's name.
            **fields: `images` and `compressed_images` (up to 20 in all), `audio` (the chunks of one
                recording), `entity_id` (a person whom the robot has met) and `new_person`.

        Raises:
            Refused: With `BAD_REQUEST` if there are no samples and no id, or a sample is unusable.
        """
        return self._call("enroll", name=name, **fields).entity

    def enroll_object(self, name: str, **fields: Any) -> msg.EntityRef:
        """Teach the robot an object by its looks, and return the object.

        Args:
            name: Its name, such as "Ana's pill box", or the id of a known object.
            **fields: `images` and `compressed_images` (up to 8 in all), `owner` and `new_object`.

        Raises:
            Refused: With `BAD_REQUEST` if there is no usable picture, or the owner is unknown.
        """
        return self._call("enroll_object", name=name, **fields).entity

    def relabel(self, entity: str, label: str | None) -> msg.EntityRef:
        """Correct an object's class for good, and return it. None says that it is no object."""
        fields: dict[str, Any] = {"no_object": True} if label is None else {"label": label}
        return self._call("relabel", entity=entity, **fields).entity

    def name(self, entity: str, name: str) -> msg.EntityRef:
        """Give `name` to an entity, given by name or id, and return it. Old names still work."""
        return self._call("name", entity=entity, name=name).entity

    def forget(self, entity: str, *, confirm: bool) -> dict[str, int]:
        """Permanently erase a person or an object, and return the erased counts by record type.

        Args:
            entity: A name or an id.
            confirm: Must be True to erase. `preview_forget` shows what would be erased.

        Raises:
            Refused: With `NOT_ALLOWED` unless the reasoner has `allow_erasing`, or with
                `NOT_CONFIRMED` if `confirm` is False.
        """
        response = self._call("forget", entity=entity, confirm=confirm)
        return dict(zip(response.erased_types, response.erased_counts, strict=True))

    def forget_between(
        self, since: datetime, until: datetime | None = None, *, confirm: bool
    ) -> dict[str, int]:
        """Permanently erase a time range, and return the erased counts by record type.

        If `until` is None, the range ends now. `confirm` and the errors are as for `forget`.
        """
        span = {"since": calendar_message(since), "until": calendar_message(until)}
        response = self._call("forget_between", **span, confirm=confirm)
        return dict(zip(response.erased_types, response.erased_counts, strict=True))

    def preview_forget(
        self, entity: str = "", since: datetime | None = None, until: datetime | None = None
    ) -> srv.PreviewForget.Response:
        """Return what `forget` or `forget_between` would erase, scrub and keep. Nothing changes.

        Give either `entity`, or `since` and optionally `until`. Raises `Refused` with `NOT_ALLOWED`
        unless the reasoner has `allow_erasing`.
        """
        span = {"since": calendar_message(since), "until": calendar_message(until)}
        return self._call("preview_forget", entity=entity, **span)

    def pause(self) -> None:
        """Stop recording, in every process and across restarts, until it is resumed."""
        self._call("pause")

    def resume(self) -> None:
        """Start recording again.

        Raises:
            Refused: With `NOT_ALLOWED` if the pause was not requested over ROS, unless the
                reasoner has `allow_resuming`.
        """
        self._call("resume")

    def outcome(self, answer_id: str, held: bool, **fields: Any) -> str:
        """Report whether an answer was correct when acted on, and return the new record's id.

        Args:
            answer_id: The `answer_id` of an earlier result.
            held: Whether the answer was correct.
            **fields: `place`, `on` and `position` say where the object was found instead.
                `searched` lists other places that were tried. Also `reason` and `time`.
        """
        return self._call("outcome", answer_id=answer_id, held=held, **fields).record_id

    def action(
        self, action: str, entity: str, succeeded: bool, reason: str = "", **fields: Any
    ) -> str:
        """Record an action that the robot attempted, and return the new record's id.

        Args:
            action: The planner's own word for the action, such as "fetch".
            entity: The name or id of what was acted on. It may be empty.
            succeeded: Whether the action succeeded.
            reason: Why, such as "it is fragile".
            **fields: `place` and `time`.
        """
        fields |= {"action": action, "entity": entity, "succeeded": succeeded, "reason": reason}
        return self._call("action", **fields).record_id

    def start_task(self, action: str, entity: str = "", **fields: Any) -> str:
        """Record that a task begins, and return its id. Nav2's goals become its steps.

        Args:
            action: The planner's own word for it, such as "fetch".
            entity: The name or id of what is acted on. It may be empty.
            **fields: `goal`, `asked_by`, `parent_id`, `place`, `involves`, `answer_ids`, `effect`,
                `timeout_s` and `time`, as in `robomem_msgs/srv/RecordTask`.
        """
        return self._call("task", action=action, entity=entity, **fields).task_id

    def finish_task(self, task_id: str, outcome: str, reason: str = "", **fields: Any) -> str:
        """End a task, and return its id. A pick or a put that succeeds moves its object.

        Args:
            task_id: The id that `start_task` returned.
            outcome: "success", "failure" or "cancelled". "running" only keeps the task alive.
            reason: Why, such as "the door was shut".
            **fields: `place`, `on`, `position`, `answer_ids` and `time`.
        """
        return self._call("task", task_id=task_id, outcome=outcome, reason=reason, **fields).task_id

    def pin(self, target: str) -> str:
        """Protect an entity (by name or id) or a record (by id) from eviction. Return its id."""
        return self._call("pin", target=target).target_id

    def unpin(self, target: str) -> str:
        """Undo `pin`, and return the target's id."""
        return self._call("unpin", target=target).target_id

    def next_event(self, timeout_s: float) -> msg.Event | None:
        """Return the oldest unread event, or None if none arrives within `timeout_s` seconds.

        Events are received from the time that the client discovers the reasoner. Only the latest
        500 unread events are kept.
        """
        return self._events.popleft() if self._spin_until(lambda: self._events, timeout_s) else None

    def time_zone(self) -> str:
        """Return the name of the memory's time zone, such as "Europe/Lisbon"."""
        self._connect(lambda: self._zone)
        return self._zone

    def _on_event(self, event: msg.Event) -> None:
        self._events.append(event)

    def _on_zone(self, zone: String) -> None:
        self._zone = zone.data

    def _run_goal(
        self,
        goal: Reason.Goal | Ask.Goal,
        deadline_s: float,
        on_step: Callable[[msg.Step], None] | None,
    ) -> Any:
        is_ask = isinstance(goal, Ask.Goal)
        action = self._ask_action if is_ask else self._action
        self._connect(action.server_is_ready)
        on_feedback = on_step and (lambda message: on_step(message.feedback.step))
        handle = self._reply(action.send_goal_async(goal, on_feedback), self._reply_s)
        try:
            result = self._reply(handle.get_result_async(), deadline_s + self._reply_s).result
        # Cancel the goal on any exception, even Ctrl-C, so that it does not keep running.
        except BaseException:
            self._spin_until(handle.cancel_goal_async().done, _CANCEL_TIMEOUT_S)
            raise
        error = (
            result.error if is_ask else msg.Error(code=result.error_code, message=result.error_msg)
        )
        if error.code:
            raise Refused(error.code, error.message)
        return result

    def _call(self, name: str, /, **fields: Any) -> Any:
        kind = interfaces.SERVICES[name]
        request = kind.Request(**fields)
        if name not in self._services:
            self._services[name] = self.node.create_client(kind, interfaces.service(name))
        self._connect(self._services[name].service_is_ready)
        return checked(self._reply(self._services[name].call_async(request), self._reply_s))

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
        deadline = time.monotonic() + timeout_s
        while not condition():
            left_s = deadline - time.monotonic()
            self._executor.spin_once(timeout_sec=max(0.0, min(left_s, _SPIN_S)))
            if not left_s > 0:
                return bool(condition())
        return True
