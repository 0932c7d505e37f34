"""What the behaviours share: a node, the blackboard's answer, and work that spans ticks."""

from collections import deque
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from py_trees.behaviour import Behaviour
from py_trees.common import Access, Status
from rclpy.node import Node
from robomem_msgs import msg

from robomem.records.errors import BadInput, RobomemError
from robomem.ros.behaviours.calls import Calls, Steps
from robomem.ros.client import Refused

Value = TypeVar("Value")
#: A value, or a function that gives it each time that the behaviour starts.
Input: TypeAlias = Value | Callable[[], Value]

_MAX_ANSWER_IDS = 8


class Failed(RobomemError):
    """Ends a behaviour with FAILURE."""


class RosBehaviour(Behaviour):
    """A behaviour whose work is the generator `run`, which each tick takes one step further.

    Every behaviour takes these keywords.

    Args:
        name: Its name in the tree. The default is that of its class.
        key: The blackboard key of the `robomem_msgs/Answer` that it writes or reads.
        connect_s: It fails if its server is not there for this many seconds.
        reply_s: It fails if its server takes longer than this to reply, or to accept a goal.
    """

    def __init__(
        self,
        *,
        name: str = "",
        key: str = "answer",
        connect_s: float = 10,
        reply_s: float = 60,
        **decorator: Behaviour,
    ) -> None:
        super().__init__(name=name or type(self).__name__, **decorator)
        self.key = key
        self.blackboard = self.attach_blackboard_client()
        self.blackboard.register_key(key, Access.WRITE)
        #: The ids of its latest answers, which an enclosing `ReportTask` collects.
        self.answer_ids: deque[str] = deque(maxlen=_MAX_ANSWER_IDS)
        #: Whether it failed because a server was missing or gave an error.
        self.had_fault = False
        self._patience_s = connect_s, reply_s
        self._steps: Steps[str] | None = None

    def connect(self) -> None:
        """Add the behaviour's services and actions to `self.calls`."""
        raise NotImplementedError

    def run(self) -> Steps[str]:
        """Do the work, and return a message for SUCCESS or raise a `RobomemError` for FAILURE."""
        raise NotImplementedError

    def setup(self, **kwargs: Any) -> None:
        if "node" not in kwargs:
            raise BadInput(f"{self.name} needs an rclpy node: call tree.setup(node=node)")
        self.node: Node = kwargs["node"]
        self.calls = Calls(self.node, *self._patience_s)
        self.connect()

    def initialise(self) -> None:
        if not hasattr(self, "calls"):
            raise BadInput(f"{self.name} was ticked before tree.setup(node=node)")
        self.feedback_message, self.had_fault = "", False
        self._steps = self.run()

    def update(self) -> Status:
        assert self._steps is not None
        try:
            next(self._steps)
        except StopIteration as end:
            self.feedback_message = end.value
            return Status.SUCCESS
        except RobomemError as error:
            self.feedback_message, self.had_fault = str(error), not isinstance(error, Failed)
            return Status.FAILURE
        return Status.RUNNING

    def terminate(self, new_status: Status) -> None:
        self.shutdown()

    def shutdown(self) -> None:
        if self._steps is not None:
            self._steps.close()

    def report(self, service: str, request: Any) -> Steps[None]:
        """Tell the memory something. If it refuses, as in a private place, the robot goes on."""
        try:
            yield from self.calls.call(service, request)
        except Refused as error:
            self.node.get_logger().warning(f"{self.name} is not remembered: {error}")

    def read_answer(self) -> msg.Answer:
        if not self.blackboard.exists(self.key):
            raise Failed(f"the blackboard has no answer at {self.key!r}")
        return self.blackboard.get(self.key)

    def clear_answer(self) -> None:
        """Remove the last answer, so that nothing acts on it if no new one comes."""
        self.blackboard.unset(self.key)

    def write_answer(self, answer: msg.Answer) -> None:
        self.blackboard.set(self.key, answer)
        if answer.answer_id:
            self.answer_ids.append(answer.answer_id)


def current(value: Input[Value]) -> Value:
    return value() if callable(value) else value
