import pytest

from robomem.app.live.navigation_goals import Goal, NavigationGoals, Progress, Status
from robomem.records.geometry import Position
from robomem.records.tasks import Task
from tests.support.guarded import pause
from tests.support.memories import at

HALL, SAUNA = (Position("map", "default", x, 0, 0) for x in (0, 10))


@pytest.fixture
def goals(memory):
    return NavigationGoals(memory.write_path)


def status(seconds, *states, **more):
    """A status in which the nth goal was accepted at 10 n seconds."""
    listed = [Goal(str(n), at(10 * n), state) for n, state in enumerate(states) if state]
    return Status(at(seconds), listed, **more)


def stored(memory):
    return [(task.outcome, task.duration_s) for task in memory.store.select(Task)]


def test_a_goal_that_was_first_heard_of_at_its_end_counts_unless_it_is_history(memory, goals):
    goals.update(status(5, "succeeded", is_first=True))
    goals.update(status(12, "succeeded", "aborted"))
    goals.update(status(13, "succeeded", "aborted"))
    assert stored(memory) == [("failed", 2)]


def test_a_retry_after_a_failure_is_no_preemption(memory, goals):
    goals.update(status(0, "active"))
    goals.update(status(4, "aborted", progress=Progress("0", HALL, 1.0, 1)))
    goals.update(status(10, "aborted", "active"))
    goals.update(status(20, "aborted", "aborted", "active"))
    assert stored(memory) == [("failed", 4), ("cancelled", 10), ("running", 0)]
    failed = memory.store.select(Task)[0]
    assert (failed.position, failed.reason) == (
        HALL,
        "Nav2 gave up with 1.0 m to go after 1 recovery",
    )


def test_a_goal_that_a_restarted_server_has_lost_was_interrupted(memory, goals):
    goals.update(status(0, "active"))
    goals.keep_alive(at(40))
    goals.update(status(50, None, "active"))
    assert stored(memory) == [("interrupted", 40), ("running", 40)]


def test_a_stamp_from_another_clock_is_not_used(memory, goals):
    goals.update(status(-500))
    goals.update(status(-400, "active"))
    assert memory.store.select(Task)[0].time == at(-400)


def test_goals_do_not_keep_a_crashed_planners_task_alive(memory, goals):
    patrol = memory.start_task("patrol", timeout_s=15, at=at(-1))
    for count in range(3):
        goals.update(status(10 * count, *["succeeded"] * count, "active"))
    parents = [task.parent_id for task in memory.store.select(Task)]
    assert parents == [None, patrol.id, patrol.id, None]


def test_a_goal_is_a_step_of_a_task_that_ended_before_it_was_stored(memory, goals):
    fetch = memory.action("fetch", None, False, started=at(-1), at=at(1))
    goals.update(status(0.1, "active"))
    assert memory.store.select(Task)[1].parent_id == fetch.id


def test_goals_into_or_out_of_a_private_place_or_in_a_pause_leave_nothing(memory, goals):
    memory.add_place("sauna", centre=(10, 0), radius_m=1, private=True)
    pause(memory, 19, 21)
    for count, (start, end) in enumerate([(HALL, SAUNA), (SAUNA, HALL), (HALL, HALL)]):
        done = ["succeeded"] * count
        goals.update(status(10 * count, *done, "active", position=start))
        goals.update(status(10 * count + 5, *done, "succeeded", position=end))
    assert (stored(memory), goals.withheld) == ([], 3)
