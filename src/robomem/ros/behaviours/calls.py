"""ROS service calls and action goals as generators, which yield where a client would block."""

import time
from collections.abc import Callable, Generator
from typing import Any, TypeVar

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.node import Node

from robomem.ros.client import NoReply, checked

Result = TypeVar("Result")
#: Work that goes on at each tick, and returns a result in the end. Closing it interrupts it.
Steps = Generator[None, None, Result]


class Calls:
    """Makes calls on a node that is spun elsewhere.

    They raise `NoReply` if a server is not found in `connect_s`, or does not reply in `reply_s`.
    """

    def __init__(self, node: Node, connect_s: float, reply_s: float) -> None:
        self._node = node
        self.connect_s, self.reply_s = connect_s, reply_s
        # All behaviours on a node share its clients, so a tree that is built anew leaks none.
        self._clients: dict[str, Any] = vars(node).setdefault("_robomem_clients", {})

    def add_service(self, kind: Any, name: str) -> None:
        if name not in self._clients:
            self._clients[name] = self._node.create_client(kind, name)

    def add_action(self, kind: Any, name: str) -> None:
        if name not in self._clients:
            self._clients[name] = ActionClient(self._node, kind, name)

    def send(self, name: str, request: Any) -> Steps[Any]:
        """Send a request once its server is found, and return the future of the response."""
        client = self._clients[name]
        yield from self._connect(name, client.service_is_ready)
        return client.call_async(request)

    def send_now(self, name: str, request: Any) -> None:
        """Send a request, and ignore the response."""
        if self._node.context.ok():
            self._clients[name].call_async(request)

    def reply(self, name: str, future: Any) -> Steps[Any]:
        if not (yield from until(future.done, self.reply_s)):
            raise NoReply(f"{self._shown(name)} did not reply within {self.reply_s:g} s")
        return future.result()

    def call(self, name: str, request: Any) -> Steps[Any]:
        """Return a robomem service's response. Raises `Refused` if that has an error."""
        future = yield from self.send(name, request)
        return checked((yield from self.reply(name, future)))

    def run_goal(
        self, name: str, goal: Any, on_feedback: Callable[[Any], None] | None = None
    ) -> Steps[tuple[int, Any]]:
        """Return a goal's final `GoalStatus` and its result, which is None if it was rejected.

        The goal may take any time while its server lives. It is cancelled if this is interrupted.
        """
        client = self._clients[name]
        yield from self._connect(name, client.server_is_ready)
        sent = client.send_goal_async(goal, on_feedback and (lambda m: on_feedback(m.feedback)))
        try:
            handle = yield from self.reply(name, sent)
            if not handle.accepted:
                return GoalStatus.STATUS_UNKNOWN, None
            response = yield from self._result(name, handle)
        except BaseException:
            if sent.done():
                self._cancel(sent)
            else:
                sent.add_done_callback(self._cancel)
            raise
        if response.status == GoalStatus.STATUS_UNKNOWN:
            raise NoReply(f"{self._shown(name)} was restarted, and has lost the goal")
        return response.status, response.result

    def _result(self, name: str, handle: Any) -> Steps[Any]:
        client, ask_again_at = self._clients[name], 0.0
        requests: list[Any] = []

        def answered() -> list[Any]:
            return [request for request in requests if request.done()]

        while not answered():
            # A server that was restarted has lost the request, and says so only if asked again.
            if time.monotonic() >= ask_again_at:
                requests.append(handle.get_result_async())
                ask_again_at = time.monotonic() + self.reply_s
            yield
            yield from self._connect(name, lambda: answered() or client.server_is_ready())
        return answered()[0].result()

    def _cancel(self, sent: Any) -> None:
        # Nothing can be sent for a tree that is dropped after ROS has shut down.
        if self._node.context.ok() and (handle := sent.result()) and handle.accepted:
            handle.cancel_goal_async()

    def _connect(self, name: str, is_found: Callable[[], Any]) -> Steps[None]:
        if not (yield from until(is_found, self.connect_s)):
            raise NoReply(f"no server for {self._shown(name)} after {self.connect_s:g} s")

    def _shown(self, name: str) -> str:
        return name if name.startswith("/") else f"{self._node.get_namespace().rstrip('/')}/{name}"


def until(condition: Callable[[], Any], timeout_s: float) -> Steps[bool]:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        yield
    return True
