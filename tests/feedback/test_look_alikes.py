"""Which of several things with one label a pick or a put moves."""

import pytest

from robomem.records.observations import ROBOT, Sighting
from robomem.records.tasks import Task
from tests.support.floor_plans import looking
from tests.support.guarded import ingest_lines, line
from tests.support.memories import at
from tests.support.percepts import record


@pytest.fixture
def memory(open_memory, no_learning):
    memory = open_memory()
    memory.add_place("pantry", polygon=[(0, 0), (5, 0), (5, 4), (0, 4)])
    memory.add_place("porch", polygon=[(5, 0), (14, 0), (14, 4), (5, 4)])
    for start, x in [(0, 1), (100, 10)]:
        record(
            memory.store, [looking(start + s, x, 1, 0, [("bowl", x + 1.5, 1)]) for s in range(6)]
        )
    return memory


def bowls(memory):
    """Return the pantry's bowl, and then the porch's, which was seen last."""
    seen = [each.entity_id for each in memory.store.select(Sighting) if each.camera]
    first, second = dict.fromkeys(seen)
    return first, second


def moved(memory):
    return [s.entity_id for s in memory.store.select(Sighting) if s.handler_id == ROBOT]


def test_a_pick_is_of_the_one_in_the_place_and_a_put_of_the_one_in_hand(memory):
    for _ in range(2):  # The second round is retries.
        memory.action("pick", "bowl", True, place="pantry", at=at(200))
        memory.action("put", "bowl", True, place="porch", at=at(300))
    assert moved(memory) == [bowls(memory)[0]] * 2


@pytest.mark.parametrize(("x", "index"), [(2, 0), (11, 1)])
def test_with_no_place_it_is_the_nearest_when_the_task_ends(memory, x, index):
    task = memory.start_task("grasp", "bowl", at=at(150))
    ingest_lines(memory, line(200, "pose", position=[x, 1]))
    task = memory.finish_task(task.id, True, at=at(201))
    assert moved(memory) == [task.entity_id] == [bowls(memory)[index]]


def test_a_delivery_is_of_the_one_that_its_step_picked(memory):
    with memory.task("deliver", "bowl", place="porch"):
        memory.action("pick", "bowl", True, place="pantry")
    assert moved(memory) == [bowls(memory)[0]] * 2


def test_in_doubt_the_task_is_stored_and_nothing_moves(memory):
    memory.action("pick", "bowl", True, at=at(900))
    assert (len(memory.store.select(Task)), moved(memory)) == (1, [])
