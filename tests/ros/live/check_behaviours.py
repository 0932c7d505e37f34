"""Checks the behaviours over DDS, against servers that stall, refuse or vanish on demand."""

import threading
from collections import defaultdict

import pytest
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import NavigateToPose
from py_trees.behaviours import Failure, Running, Success
from py_trees.blackboard import Blackboard
from py_trees.common import ParallelPolicy, Status
from py_trees.composites import Parallel, Sequence
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from rclpy.task import Future
from robomem_msgs import action, msg, srv

from robomem.records.errors import BadInput
from robomem.ros.behaviours import Ask, Find, Navigate, ReportOutcome, ReportTask, Search, WaitFor
from tests.support.ros_live import ros_context, spinning
from tests.support.trees import PATIENCE_S, Ticker

PATIENT = {"connect_s": PATIENCE_S, "reply_s": PATIENCE_S}
ACTIONS = {
    "robomem/ask": action.Ask,
    "robomem/wait_for": action.WaitFor,
    "navigate_to_pose": NavigateToPose,
}
SERVICES = {
    "robomem/approach": srv.Approach,
    "robomem/where_to_look": srv.WhereToLook,
    "robomem/report_search": srv.ReportSearch,
    "robomem/outcome": srv.ReportOutcome,
    "robomem/task": srv.RecordTask,
}
REFUSAL = msg.Error(code=msg.Error.NOT_ALLOWED, message="not now")


def pose(x):
    stamped = PoseStamped()
    stamped.pose.position.x = float(x)
    return stamped


def located(x, **fields):
    poses = {"object_pose": pose(x), "approach_pose": pose(x - 1)}
    valid = {f"{name}_valid": True for name in poses}
    return msg.Answer(status="answered", answer_id=f"at {x}", **poses, **valid, **fields)


class Servers(Node):
    """`replies` has, by short name, a function from a request to the fields of its response.

    A goal runs for as long as its function is missing or gives None. A goal with an `error_msg`
    is aborted.
    """

    def __init__(self):
        super().__init__("servers")
        self.replies = {"task": lambda _: {"task_id": "t1"}}
        self.requests, self.cancelled = defaultdict(list), []
        self.may_reply, self.accepts = threading.Event(), True
        self.may_reply.set()
        self.goals = []
        self.actions = {name: self.serve_action(name) for name in ACTIONS}
        for name, kind in SERVICES.items():
            self._serve(name.removeprefix("robomem/"), name, kind)
        self.create_timer(0.01, self._end_goals)

    def serve_action(self, name):
        short, kind = name.removeprefix("robomem/"), ACTIONS[name]

        def decide(goal):
            self.requests[short].append(goal)
            self.may_reply.wait()
            return GoalResponse.ACCEPT if self.accepts else GoalResponse.REJECT

        async def execute(handle):
            self.goals.append((short, handle, ended := Future()))
            fields = await ended
            if handle.is_cancel_requested:
                handle.canceled()
                self.cancelled.append(short)
            else:
                (handle.abort if "error_msg" in fields else handle.succeed)()
            return kind.Result(**fields)

        allow = lambda _: CancelResponse.ACCEPT  # noqa: E731
        return ActionServer(self, kind, name, execute, goal_callback=decide, cancel_callback=allow)

    def _serve(self, short, name, kind):
        def respond(request, _):
            self.requests[short].append(request)
            self.may_reply.wait()
            return kind.Response(**self.replies.get(short, lambda _: {})(request))

        self.create_service(kind, name, respond)

    def _end_goals(self):
        for short, handle, ended in self.goals:
            if not ended.done():
                reply = self.replies.get(short, lambda _: None)
                fields = {} if handle.is_cancel_requested else reply(handle.request)
                if fields is not None:
                    ended.set_result(fields)


@pytest.fixture(scope="module", autouse=True)
def context():
    with ros_context():
        yield


@pytest.fixture
def ticker():
    ticker = Ticker()
    yield ticker
    ticker.close()


@pytest.fixture
def servers():
    with spinning(Servers()) as servers:
        yield servers
        servers.may_reply.set()
    for server in servers.actions.values():
        server.destroy()


@pytest.mark.parametrize(
    ("make", "server"),
    [
        (lambda **common: Ask("Who?", **common), "/robomem/ask"),
        (lambda **common: Find("mug", **common), "/robomem/approach"),
        (lambda **common: WaitFor("mug", **common), "/robomem/wait_for"),
        (lambda **common: Search("mug", **common), "/robomem/w"),
        (lambda **common: Navigate(pose(1), **common), "/navigate_to_pose"),
        (lambda **common: ReportTask(Success("x"), "fetch", **common), "/robomem/task"),
    ],
)
def test_without_a_server_it_runs_and_then_fails_with_its_name(ticker, make, server):
    patient = ticker.set_up(make(**PATIENT))
    ticker.tick_until(patient, lambda: True)
    status, message = ticker.run(make(connect_s=0.05))
    assert status == "FAILURE" and message.startswith(f"no server for {server}")


def test_misuse_is_explained(ticker):
    with pytest.raises(BadInput, match=r"before tree\.setup"):
        Find("mug").tick_once()
    with pytest.raises(BadInput, match="needs an rclpy node"):
        Find("mug").setup()
    assert ticker.run(Navigate()) == ("FAILURE", "the blackboard has no answer at 'answer'")


@pytest.mark.parametrize("is_accepted", [True, False], ids=["running", "not yet accepted"])
@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: Ask("Who?", **PATIENT), "ask"),
        (lambda: WaitFor("mug", **PATIENT), "wait_for"),
        (lambda: Navigate(pose(1), **PATIENT), "navigate_to_pose"),
    ],
)
def test_an_interruption_cancels_the_goal(ticker, servers, make, name, is_accepted):
    if not is_accepted:
        servers.may_reply.clear()
    behaviour = ticker.set_up(make())
    ticker.tick_until(behaviour, lambda: servers.goals if is_accepted else servers.requests[name])
    behaviour.stop(Status.INVALID)
    servers.may_reply.set()
    ticker.spin_until(lambda: servers.cancelled == [name])


def test_a_patrol_stops_when_someone_comes(ticker, servers):
    seen = {"found": True, "answer": located(3)}
    servers.replies["wait_for"] = lambda _: seen if servers.requests["navigate_to_pose"] else None
    both = [WaitFor("person", **PATIENT), Navigate(pose(9), **PATIENT)]
    assert ticker.run(Parallel("patrol", ParallelPolicy.SuccessOnOne(), both))[0] == "SUCCESS"
    ticker.spin_until(lambda: servers.cancelled == ["navigate_to_pose"])


def test_a_server_that_is_silent_or_goes_away_is_a_failure(ticker, servers):
    waiting = ticker.set_up(WaitFor("mug", **PATIENT))
    ticker.tick_until(waiting, lambda: servers.goals)
    servers.may_reply.clear()
    assert ticker.run(Find("mug", connect_s=PATIENCE_S, reply_s=0.1)) == (
        "FAILURE",
        "/robomem/approach did not reply within 0.1 s",
    )
    servers.may_reply.set()
    waiting.calls.connect_s = 0.1
    servers.executor.create_task(servers.actions.pop("robomem/wait_for").destroy)
    assert ticker.finish(waiting) == ("FAILURE", "no server for /robomem/wait_for after 0.1 s")


def test_a_failure_says_why_and_leaves_no_old_answer_to_drive_to(ticker, servers):
    servers.replies["approach"] = lambda _: {"answer": located(3)}
    assert ticker.run(Find("mug", **PATIENT))[0] == "SUCCESS"
    servers.replies["navigate_to_pose"] = lambda _: {"error_msg": "the door is shut"}
    assert ticker.run(Navigate(**PATIENT)) == (
        "FAILURE",
        "navigation to (2.00, 0.00) was aborted: the door is shut",
    )
    servers.accepts = False
    assert ticker.run(Navigate(**PATIENT))[1].endswith("was rejected")
    servers.replies["approach"] = lambda _: {"error": REFUSAL}
    assert ticker.run(Find("mug", **PATIENT)) == ("FAILURE", "not now")
    assert not Blackboard.exists("answer")


def spots(*xs):
    return lambda _: {"poses": [msg.SearchPose(pose=pose(x)) for x in xs]}


def test_a_search_passes_a_shut_door_and_stops_the_robot_at_a_sighting(ticker, servers):
    ways = {1: {"error_msg": "shut"}, 2: {}, 3: None}
    driven, reported = servers.requests["navigate_to_pose"], servers.requests["report_search"]
    servers.replies |= {
        "where_to_look": spots(1, 2, 3),
        "navigate_to_pose": lambda goal: ways[goal.pose.pose.position.x],
        "wait_for": lambda _: {"found": True, "answer": located(9)} if len(driven) == 3 else None,
    }
    assert ticker.run(Search("mug", dwell_s=0, **PATIENT))[0] == "SUCCESS"
    ticker.spin_until(lambda: servers.cancelled == ["navigate_to_pose"])
    assert [(r.pose.pose.pose.position.x, r.found) for r in reported] == [
        (2, False),
        (2, True),
    ]
    assert reported[-1].position.pose == Blackboard.get("answer").object_pose == pose(9)
    assert [r.start.valid for r in servers.requests["where_to_look"]] == [False, False, True]


@pytest.mark.parametrize(("max_poses", "visited"), [(2, 2), (9, 3)])
def test_a_search_ends_though_its_reports_are_refused(ticker, servers, max_poses, visited):
    servers.replies |= {
        "where_to_look": spots(1, 2, 3),
        "navigate_to_pose": lambda _: {} if servers.requests["wait_for"] else None,
        "report_search": lambda _: {"error": REFUSAL},
    }
    ending = ticker.run(Search("mug", max_poses, dwell_s=0, **PATIENT))
    assert ending == ("FAILURE", f"did not find mug from {visited} poses")
    ticker.spin_until(lambda: servers.cancelled == ["wait_for"])


def test_a_task_has_its_parent_its_answers_and_the_reason_for_its_failure(ticker, servers):
    servers.replies["approach"] = lambda _: {"answer": located(3)}
    inner = ReportTask(Failure("grasp"), "pick", **PATIENT)
    steps = Sequence("steps", True, [Find("mug", **PATIENT), inner])
    task = ticker.set_up(ReportTask(steps, "fetch", lambda: "mug", asked_by="Ana", **PATIENT))
    for _ in range(2):
        servers.requests["task"].clear()
        assert ticker.finish(task) == ("FAILURE", "failure")
        started, step, _, ended = servers.requests["task"]
        assert (started.entity, started.asked_by, started.parent_id) == ("mug", "Ana", "")
        assert (step.action, step.parent_id) == ("pick", "t1")
        assert (ended.outcome, ended.reason, ended.answer_ids) == ("failure", "failure", ["at 3"])


@pytest.mark.parametrize("has_started", [True, False])
def test_an_interrupted_task_is_cancelled(ticker, servers, has_started):
    if not has_started:
        servers.may_reply.clear()
    child, sent = Running("work"), servers.requests["task"]
    task = ticker.set_up(ReportTask(child, "fetch", **PATIENT))
    ticker.tick_until(task, lambda: child.status == Status.RUNNING if has_started else sent)
    task.stop(Status.INVALID)
    servers.may_reply.set()
    ticker.spin_until(lambda: len(sent) == 2)
    assert (sent[1].task_id, sent[1].outcome, child.status) == ("t1", "cancelled", Status.INVALID)


def test_a_refused_task_is_still_done(ticker, servers):
    servers.replies["task"] = lambda _: {"error": REFUSAL}
    assert ticker.run(ReportTask(Success("work"), "fetch", **PATIENT))[0] == "SUCCESS"
    assert len(servers.requests["task"]) == 1


@pytest.mark.parametrize(
    ("result", "status", "reports"),
    [
        ({"found": True, "answer": located(3.2)}, "SUCCESS", [(True, False)]),
        ({"found": True, "answer": located(5)}, "SUCCESS", [(False, True)]),
        ({"found": True, "answer": located(5, entities=[msg.EntityRef(id="twin")])}, "SUCCESS", []),
        ({"found": False}, "FAILURE", [(False, False)]),
        ({"error": REFUSAL}, "FAILURE", []),
    ],
    ids=["there", "elsewhere", "another of its kind", "not seen", "not checked"],
)
def test_an_outcome_is_what_the_check_showed(ticker, servers, result, status, reports):
    Blackboard.set("answer", located(3))
    servers.replies["wait_for"] = lambda _: result
    assert ticker.run(ReportOutcome(WaitFor("mug", 1, **PATIENT), **PATIENT))[0] == status
    sent = servers.requests["outcome"]
    assert [(report.held, report.position.valid) for report in sent] == reports
    assert all(report.answer_id == "at 3" for report in sent)
