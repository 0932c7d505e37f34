"""Reports that are made in a private place or a pause, or after an erasure."""

from datetime import timedelta

import pytest

from robomem import BadInput
from robomem.records.geometry import Pose
from robomem.records.sensor_data import RobotPose
from robomem.records.tasks import Task
from robomem.records.times import now
from robomem.store import private_stays
from tests.support.guarded import found_in, ingest_lines, line, pause
from tests.support.memories import at
from tests.support.percepts import ns


@pytest.fixture
def memory(open_memory, no_learning):
    memory = open_memory()
    memory.add_place("landing", polygon=[(0, -1), (3, -1), (3, 1), (0, 1)])
    memory.add_place("nursery", polygon=[(3, -1), (6, -1), (6, 1), (3, 1)], private=True)
    return memory


def drive(memory, *stops, source="tf"):
    """Each stop is seconds and x. The nursery begins at x = 3."""
    if source == "log":
        ingest_lines(memory, *(line(s, "pose", position=[x, 0]) for s, x in stops))
        return
    with memory.live.recorder(f"from {stops[0][0]}") as recorder:
        for seconds, x in stops:
            recorder.add(RobotPose(ns(seconds), Pose("map", "default", (x, 0, 0))))


@pytest.mark.parametrize("source", ["tf", "log"])
def test_nothing_is_reported_from_inside_a_private_place(memory, source):
    drive(memory, (0, 1), (4, 2.8), (6, 4), (20, 4), (24, 2), (26, 1), source=source)
    for seconds in (7, 22):
        with pytest.raises(BadInput, match="private place"):
            memory.action("put", "rattle", True, on="cot", at=at(seconds))
        with pytest.raises(BadInput, match="private place"):
            memory.remember("The rattle is in the cot.", at=at(seconds))
    ingest_lines(memory, line(9, "task", action="put", name="rattle", outcome="success"))
    assert not found_in(memory.store.folder, [b"rattle"])
    for seconds, x in [(4, 2.8), (26, 1)]:
        assert memory.action("put", "bib", True, at=at(seconds)).position.x == x


def test_an_undated_report_waits_until_the_robot_has_left(memory):
    drive(memory, (0, 1), (4, 4))
    with pytest.raises(BadInput, match="private place"):
        memory.action("sing", None, True)
    with pytest.raises(BadInput, match="private place"):
        memory.remember("The baby is asleep.")
    with pytest.raises(BadInput, match="private place"):
        memory.report_search("rattle", Pose("map", "default", (1, 0, 0)), False)
    drive(memory, (9, 1))
    assert memory.action("sing", None, True).succeeded


def test_the_mark_of_a_recorder_that_died_inside_lapses(memory, monkeypatch):
    drive(memory, (0, 1), (4, 4))
    monkeypatch.setattr(private_stays, "now", lambda: now() + timedelta(seconds=61))
    assert memory.action("sing", None, True).succeeded
    assert memory.action("hum", None, True, at=at(65)).position is None


def test_no_position_is_taken_from_a_track_that_a_pause_cut(memory):
    drive(memory, (0, 1), (4, 2), source="log")
    pause(memory, 5, 9)
    put = memory.action("put", "bib", True, at=at(10))
    assert (put.position, put.last_place_id) == (None, None)


@pytest.mark.parametrize("why", ["named", "driven", "paused"])
def test_a_withheld_ending_keeps_its_outcome_and_ends_the_hold(memory, why):
    with memory.task("deliver", "blanket", place="landing") as task:
        memory.action("pick", "blanket", True)
        task.on = "changing table"
        if why == "named":
            task.place = "nursery"
        elif why == "driven":
            drive(memory, (0, 4))
        else:
            memory.pause()
    assert [each.outcome for each in memory.store.select(Task)] == ["succeeded"] * 2
    found = memory.where("blanket")
    assert found.answer.startswith("I put the blanket down")
    assert (found.place, found.on, found.position) == (None, None, None)
    assert not found_in(memory.store.folder, [b"changing table"])


@pytest.mark.parametrize("how", ["action", "block", "log"])
def test_a_withheld_put_ends_the_hold(memory, how):
    memory.action("pick", "blanket", True, at=at(0))
    if how == "action":
        with pytest.raises(BadInput, match="private"):
            memory.action("put", "blanket", True, place="nursery")
    elif how == "block":
        with memory.task("put", "blanket", place="nursery"):
            pass
    else:
        put = {"action": "put", "name": "blanket", "outcome": "success", "place": "nursery"}
        ingest_lines(memory, line(30, "task", **put))
    assert memory.where("blanket").answer.startswith("I put the blanket down")
    assert len(memory.store.select(Task)) == 1


def test_a_logged_ending_in_a_private_place_keeps_its_outcome(memory):
    task = {"id": "t", "action": "sweep"}
    ending = line(50, "task", **task, outcome="failure", reason="a toy", place="nursery")
    ingest_lines(memory, line(0, "task", **task, outcome="running"), ending)
    assert [(t.outcome, t.reason, t.end) for t in memory.store.select(Task)] == [
        ("failed", None, at(0))
    ]


def test_steps_in_a_pause_do_not_stop_a_block(memory, caplog):
    with memory.task("tidy") as tidy:
        memory.pause()
        assert memory.action("fold", "sheet", True).succeeded
        step = memory.start_task("iron", "sheet")
        with memory.task("sort") as sort:
            assert sort.id is None
            memory.resume()
            memory.action("stack", None, True)
        assert memory.finish_task(step.id, False).outcome == "failed"
        with pytest.raises(BadInput, match="outcome"):
            memory.action("fold", None, "perhaps")
    stored = [(task.action, task.parent_id) for task in memory.store.select(Task)]
    assert stored == [("tidy", None), ("stack", tidy.id)]
    assert "not recorded" in caplog.text


@pytest.mark.parametrize("erased", ["asker", "time"])
def test_steps_go_on_after_their_parent_was_erased(memory, erased):
    with memory.task("tidy", asked_by="Ida"):
        if erased == "asker":
            memory.forget("Ida")
        else:
            memory.forget_between(since=at(0))
        memory.action("fold", "sheet", True)
    assert [(task.action, task.parent_id) for task in memory.store.select(Task)] == [("fold", None)]
