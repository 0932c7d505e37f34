"""Runs service calls on a bounded thread pool, and turns their exceptions into error codes."""

import traceback
from collections.abc import Callable
from concurrent import futures
from functools import partial
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from robomem_msgs.msg import Error

from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.errors import error_code
from robomem.ros.services import interfaces

#: Takes a request and returns its response. It runs on a pool thread, and may raise.
Handler = Callable[[Any], Any]


class ServiceServer:
    """Serves each call as a coroutine that awaits a thread, so the executor is never blocked."""

    def __init__(self, node: BaseNode, max_calls: int) -> None:
        self._node = node
        self._max_calls = max_calls
        self._open_calls = 0
        self._threads = futures.ThreadPoolExecutor(max_calls, thread_name_prefix="call")
        # Calls get their own group. In the node's default group, a waiting call would block every
        # other callback.
        self._group = ReentrantCallbackGroup()

    def offer(self, name: str, handler: Handler) -> None:
        """Advertise the service `robomem/<name>`. Call this on the executor's thread."""

        async def serve(request: Any, empty: Any) -> Any:
            response = await self._respond(handler, request, empty)
            self._node.count("calls_failed" if response.error.code else "calls_served")
            return response

        kind = interfaces.SERVICES[name]
        self._node.create_service(kind, interfaces.service(name), serve, callback_group=self._group)

    def close(self) -> None:
        """Wait for the running calls to finish. Do not call this on the executor."""
        self._threads.shutdown()

    async def _respond(self, handler: Handler, request: Any, empty: Any) -> Any:
        if error := lifecycle_error(self._node):
            return _failed(empty, error.code, error.message)
        if self._open_calls >= self._max_calls:
            return _failed(empty, Error.BUSY, f"already serving {self._max_calls} calls")
        executor = self._node.executor
        response = Future(executor=executor)

        def deliver(work: futures.Future[Any]) -> None:
            self._open_calls -= 1
            response.set_result(work.result())
            executor.wake()

        try:
            work = self._threads.submit(self._run, handler, request, empty)
        except RuntimeError:  # The pool was shut down after the check above.
            return _failed(empty, Error.SHUTTING_DOWN, "the reasoner is shutting down")
        self._open_calls += 1
        work.add_done_callback(partial(executor.create_task, deliver))
        return await response

    def _run(self, handler: Handler, request: Any, empty: Any) -> Any:
        try:
            return handler(request)
        except Exception as error:
            code = error_code(error)
            if code == Error.INTERNAL_ERROR:
                self._node.get_logger().error(f"failed on a call: {traceback.format_exc()}")
            return _failed(empty, code, str(error))


def lifecycle_error(node: BaseNode) -> Error | None:
    """Return why the node takes no requests now, or None if it does."""
    if node.stopping.is_set():
        return Error(code=Error.SHUTTING_DOWN, message="the reasoner is shutting down")
    if not node.active.is_set():
        return Error(code=Error.INACTIVE, message="the reasoner is not active")
    return None


def _failed(response: Any, code: int, reason: str) -> Any:
    response.error = Error(code=code, message=reason)
    return response
