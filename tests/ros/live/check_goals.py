"""Checks the Reason action's goal handling over DDS, with answers that stall or fail on demand."""

import threading

import pytest
from action_msgs.msg import GoalStatus
from robomem_msgs.action import Reason

from robomem.records.answers import Answer, Step
from robomem.records.errors import BadInput, StoreFailure
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.geometry import duration_message
from robomem.ros.demo.planner import Planner
from robomem.ros.services.reason_action import ReasonServer
from tests.support.ros_live import ros_context, spinning

FAULTS = {"bad": BadInput("no"), "store": StoreFailure("disk"), "bug": KeyError("oops")}
Result = Reason.Result


class Served:
    def __init__(self):
        self.release = threading.Event()
        self.jobs, self.feedback = [], []
        self.node = BaseNode("reasoner")
        self.node.active.set()
        ReasonServer(self.node, max_goals=2, default_deadline_s=600).open(self.answer)
        self.planner = Planner(lambda: None)
        self.planner.create_subscription(
            Reason.Impl.FeedbackMessage,
            "robomem/reason/_action/feedback",
            lambda message: self.feedback.append(message.feedback),
            10,
        )

    def answer(self, job):
        self.jobs.append(job)
        if fault := FAULTS.get(job.goal.question):
            raise fault
        if job.goal.question == "stall":
            job.steps.append(Step("search", {"k": 3}, "stalling"))
            self.release.wait()
        return Answer(status="answered", answer=job.goal.question)

    def ending(self, handle):
        response = self.planner.outcome(handle.get_result_async())
        return response.status, response.result.error_code


@pytest.fixture
def served():
    with ros_context():
        served = Served()
        with spinning(served.node):
            yield served
            served.release.set()
        served.planner.destroy_node()


def test_feedback_comes_during_the_work_and_a_cancel_does_not_wait_for_it(served):
    handle = served.planner.send(Reason.Goal(question="stall"))
    served.planner.wait_until(lambda: served.feedback, "feedback")
    assert [(each.index, each.step.summary) for each in served.feedback] == [(0, "stalling")]
    handle.cancel_goal_async()
    assert served.ending(handle) == (GoalStatus.STATUS_CANCELED, Result.CANCELLED)
    assert served.jobs[0].ended.is_set()


def test_goals_past_the_bound_are_told_so(served):
    stalled = [served.planner.send(Reason.Goal(question="stall")) for _ in range(2)]
    served.planner.wait_until(lambda: len(served.jobs) == 2, "both goals to run at once")
    assert served.planner.ask(Reason.Goal(question="third")).error_code == Result.BUSY
    served.release.set()
    assert [served.ending(handle) for handle in stalled] == [(GoalStatus.STATUS_SUCCEEDED, 0)] * 2


def test_errors_have_codes_and_leave_the_server_answering(served):
    for question, deadline_s, code in [
        ("bad", 0, Result.BAD_REQUEST),
        ("store", 0, Result.STORE_FAILURE),
        ("bug", 0, Result.INTERNAL_ERROR),
        ("fine", -1, Result.BAD_REQUEST),
        ("stall", 0.1, Result.DEADLINE_EXCEEDED),
    ]:
        goal = Reason.Goal(question=question, deadline=duration_message(deadline_s))
        assert served.ending(served.planner.send(goal)) == (GoalStatus.STATUS_ABORTED, code)
    assert served.planner.ask(Reason.Goal(question="fine")).answer == "fine"


def test_fifty_goals_with_cancels_that_race_their_answers(served):
    ids = set()
    for number in range(50):
        handle = served.planner.send(Reason.Goal(question=str(number)))
        if number % 3 == 0:
            handle.cancel_goal_async()
            assert served.ending(handle)[1] in (Result.NONE, Result.CANCELLED)
        else:
            result = served.planner.outcome(handle.get_result_async()).result
            assert result.answer == str(number)
            ids.add(result.answer_id)
    assert len(ids) == 33


def test_stopping_ends_the_open_goals(served):
    handle = served.planner.send(Reason.Goal(question="stall"))
    served.node.stop()
    assert served.ending(handle) == (GoalStatus.STATUS_ABORTED, Result.SHUTTING_DOWN)
