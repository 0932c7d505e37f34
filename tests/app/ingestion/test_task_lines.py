import pytest

from robomem.records.tasks import Task
from tests.support.guarded import ingest_lines, line, pause, said
from tests.support.memories import at
from tests.support.upkeep import memory

__all__ = ["memory"]

DAY_S = 86_400


def task(seconds, action, outcome="success", end_s=None, **fields):
    end = None if end_s is None else at(end_s).isoformat()
    return line(seconds, "task", action=action, outcome=outcome, end=end, **fields)


def errand(start_s=0):
    return [
        task(start_s, "fetch", "running", id="t1", name="tea", asked_by="Bo", goal="bring tea"),
        task(start_s + 10, "pick", id="t2", parent="t1", name="tea"),
        task(start_s + 40, "put", id="t3", parent="t1", name="tea", place="den", on="stool"),
        task(start_s + 60, "fetch", "failure", id="t1", reason="Bo was asleep"),
    ]


def test_a_start_and_an_end_are_one_task_however_often_the_log_is_read(memory):
    ingest_lines(memory, *errand()[:2])
    ingest_lines(memory, *errand())
    assert ingest_lines(memory, *errand()).already_ingested
    fetch, *steps = memory.store.select(Task)
    assert (fetch.outcome, fetch.duration_s, fetch.goal) == ("failed", 60, "bring tea")
    assert [step.parent_id for step in steps] == [fetch.id] * 2
    assert memory.where("tea").value == "on the stool in the den"
    assert memory.tasks(asked_by="Bo").evidence[0].source_id == "t1"


@pytest.mark.parametrize("later_s", [600, 3 * DAY_S])
def test_a_log_may_use_an_id_again(memory, later_s):
    ingest_lines(memory, *errand(), *errand(later_s))
    tasks = memory.store.select(Task)
    assert [each.parent_id for each in tasks[3:]] == [None, tasks[3].id, tasks[3].id]


def test_a_parent_may_be_logged_after_its_steps(memory):
    ingest_lines(memory, task(0, "wipe", parent="p"), task(9, "clean", id="p"))
    assert memory.tasks().value == "managed to clean"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (line(1, "task", action="dust"), '"outcome"'),
        (task(1, "dust", "so-so"), "so-so"),
        (task(1, "dust", involves=[["a"]]), '"involves" must be text'),
        (line(1, "pose"), '"position" is missing'),
        (line(1, "pose", position=[0, 0], yaw="north"), "radians"),
    ],
)
def test_a_bad_line_is_reported(memory, bad, cause):
    good = line(0, "action", action="dock", succeeded=True)
    assert cause in ingest_lines(memory, good, bad).warnings[0]
    assert memory.tasks().count == 1


def test_private_places_and_pauses_keep_tasks_out(memory):
    memory.add_place("sauna", centre=(0, 0), radius_m=1, private=True)
    pause(memory, 100, 200)
    lines = (
        task(0, "mop", place="the sauna"),
        task(1, "air", name="sauna"),
        task(90, "a", end_s=110),
    )
    assert "left out 3" in ingest_lines(memory, *lines).warnings[0]
    assert not memory.store.select(Task)


def test_an_older_log_brings_back_no_task_of_a_forgotten_person(memory):
    ingest_lines(memory, said(0, "Wilhelmina", "Good morning."))
    memory.forget("Wilhelmina")
    theirs = [{"asked_by": "Wilhelmina"}, {"reason": "Wilhelmina was out"}, {"name": "Wilhelmina"}]
    ingest_lines(memory, task(9, "dock"), *(task(n, "call", **f) for n, f in enumerate(theirs)))
    assert [each.action for each in memory.store.select(Task)] == ["dock"]
