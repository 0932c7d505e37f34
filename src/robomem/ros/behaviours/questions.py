"""Behaviours that get an answer from the memory, and put it on the blackboard."""

from typing import Any

from robomem_msgs import action, msg, srv

from robomem.ros import topics
from robomem.ros.behaviours.base import Failed, Input, RosBehaviour, current
from robomem.ros.behaviours.calls import Calls, Steps
from robomem.ros.client import asker_field, checked
from robomem.ros.conversions.geometry import duration_message
from robomem.ros.services import interfaces

_APPROACH = interfaces.service("approach")


class Ask(RosBehaviour):
    """Asks a question in plain words. It succeeds if the memory knows the answer.

    The bare answer, such as "green tea", is then in its attribute `value`.

    Args:
        question: Such as "What does Ana drink?".
        asker: The person who asks. None means the robot, which is told every secret.
    """

    def __init__(self, question: Input[str], asker: Input[str | None] = None, **common: Any):
        super().__init__(**common)
        self.value = ""
        self._question, self._asker = question, asker

    def connect(self) -> None:
        self.calls.add_action(action.Ask, topics.ASK)

    def run(self) -> Steps[str]:
        goal = action.Ask.Goal(
            question=current(self._question), asker=asker_field(current(self._asker))
        )
        self.value = ""
        self.clear_answer()
        result = yield from _run_goal(self.calls, topics.ASK, goal)
        self.write_answer(result.answer)
        if result.answer.status != msg.Answer.ANSWERED:
            raise Failed(result.answer.answer)
        self.value = result.value
        return result.answer.answer


class Find(RosBehaviour):
    """Asks where to stand for a thing. It succeeds if the answer has an `approach_pose`.

    It fails if the thing is unknown, ambiguous, known to be gone, or out of reach.

    Args:
        what: A name, an id, or a label such as "red cup".
        stand_off_m: How far from the thing to stand. Zero means the memory's setting.
    """

    def __init__(self, what: Input[str], stand_off_m: float = 0, **common: Any):
        super().__init__(**common)
        self._what, self._stand_off_m = what, float(stand_off_m)

    def connect(self) -> None:
        self.calls.add_service(srv.Approach, _APPROACH)

    def run(self) -> Steps[str]:
        request = srv.Approach.Request(entity=current(self._what), stand_off_m=self._stand_off_m)
        self.clear_answer()
        answer = (yield from self.calls.call(_APPROACH, request)).answer
        self.write_answer(answer)
        if answer.gone or not answer.approach_pose_valid:
            raise Failed(answer.answer)
        return answer.answer


class WaitFor(RosBehaviour):
    """Waits until a thing or a person is seen. What is in view already counts.

    Args:
        what: A name, an id, a label such as "person", or a description such as "red cup".
        timeout_s: It fails after this long by the memory's ROS clock. Zero means never.
        asker: As for `Ask`.
    """

    def __init__(
        self, what: Input[str], timeout_s: float = 0, asker: Input[str | None] = None, **common: Any
    ):
        super().__init__(**common)
        self._what, self._timeout_s, self._asker = what, timeout_s, asker

    def connect(self) -> None:
        self.calls.add_action(action.WaitFor, interfaces.WAIT_FOR)

    def run(self) -> Steps[str]:
        # The last answer stays meanwhile, as a `Navigate` beside this may be driving to it.
        what, asker = current(self._what), asker_field(current(self._asker))
        answer = yield from wait_for(self.calls, what, self._timeout_s, asker)
        self.write_answer(answer)
        return answer.answer


def wait_for(calls: Calls, what: str, timeout_s: float = 0, asker: str = "") -> Steps[msg.Answer]:
    goal = action.WaitFor.Goal(entity=what, asker=asker, timeout=duration_message(timeout_s))
    result = yield from _run_goal(calls, interfaces.WAIT_FOR, goal)
    if not result.found:
        raise Failed(f"did not see {what} within {timeout_s:g} s")
    return result.answer


def _run_goal(calls: Calls, name: str, goal: Any) -> Steps[Any]:
    _, result = yield from calls.run_goal(name, goal)
    if result is None:
        raise Failed(f"{name} rejected the goal")
    return checked(result)
