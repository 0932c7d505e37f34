import json
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest

from robomem import BadInput
from robomem.app import task_scope
from robomem.privacy.disclosure import Disclosure
from robomem.recall.snapshot import Snapshot
from robomem.recall.tasks import find_tasks
from robomem.records import codec
from robomem.records.facts import Fact
from robomem.records.geometry import Position
from robomem.records.ids import make_id
from robomem.records.observations import Absence
from robomem.records.tasks import Task
from robomem.records.times import now
from tests.support.guarded import found_in, ingest_lines, line, pause
from tests.support.memories import at
from tests.support.upkeep import NO_ROOM_MB

SHELF = Position("map", "default", 4.0, 1.0, 0.9)


def outcomes(memory, seconds=None, **filters):
    snapshot = Snapshot(
        memory.store, memory.settings.zone, None if seconds is None else at(seconds)
    )
    return [task.outcome for task in find_tasks(snapshot, **filters)]


def errand(memory):
    """Ana asks for the milk, which the robot finds, picks up and puts on the table."""
    ingest_lines(memory, line(0, "sighting", name="milk", place="kitchen", on="counter"))
    answer_id = memory.where("milk", at=at(10)).answer_id
    fetch = memory.start_task(
        "fetch", "milk", goal="bring the milk", asked_by="Ana", answers=[answer_id], at=at(20)
    )
    memory.action("pick_up", "milk", "success", parent=fetch.id, started=at(50), at=at(60))
    put = memory.start_task("put", "milk", parent=fetch.id, at=at(100))
    memory.finish_task(put.id, "success", place="study", on="table", position=SHELF, at=at(110))
    return memory.finish_task(fetch.id, "failure", "nobody was there", at=at(140))


def test_a_task_tells_its_asker_steps_grounds_and_duration(memory):
    fetch = errand(memory)
    listed = memory.tasks()
    assert (listed.count, listed.duration_s) == (1, 120)
    assert 'failed to fetch the milk for Ana ("bring the milk"): nobody was there' in listed.answer
    assert (memory.tasks("milk").count, memory.tasks("milk").duration_s) == (3, 120)
    assert memory.tasks(asked_by="Ana").count == memory.tasks(place="study").count == 1
    assert memory.tasks(outcome="succeeded").count == memory.actions(succeeded=True).count == 2
    assert memory.tasks(since=at(141)).status == "unknown"
    told = memory.tasks(fetch.id)
    assert "put the milk on the table in the study" in told.answer
    assert "on the counter in the kitchen" in told.answer
    assert [hit.type for hit in told.evidence] == ["action", "action", "action", "sighting"]
    assert memory.search("bring Ana", types="action")[0].id == fetch.id


def test_a_read_as_of_a_time_knows_nothing_of_the_end(memory):
    errand(memory)
    assert outcomes(memory, 105) == ["running", "succeeded", "running"]
    for hits in (memory.tasks("milk", at=at(105)).evidence, memory.search("milk", at=at(105))):
        assert not any("nobody" in hit.text or "study" in hit.text for hit in hits)
        assert SHELF not in [hit.position for hit in hits]


def test_picking_and_putting_move_the_object(memory):
    errand(memory)
    held = memory.where("milk", at=at(70))
    assert held.answer.startswith("I am holding the milk") and held.place is None
    put = memory.where("milk", at=at(200))
    assert put.answer.startswith("I put the milk on the table in the study")
    assert put.position == SHELF
    assert [candidate.on for candidate in put.candidates] == ["counter"]
    assert memory.where("milk", usually=True).on != "robot"


@pytest.mark.parametrize("seconds", [70, 120])
def test_the_camera_finding_the_old_spot_empty_does_not_lose_the_object(memory, seconds):
    milk, old_spot = errand(memory).entity_id, Position("map", "default", 1.0, 1.0, 0.9)
    study = memory.store.entity_index.named("study")[0]
    times = {"time": at(seconds), "end": at(seconds)}
    memory.store.put(Absence(id="a", entity_id=milk, position=old_spot, place_id=study, **times))
    assert memory.where("milk", at=at(seconds + 1)).on == ("robot" if seconds < 110 else "table")


@pytest.mark.parametrize(
    ("action", "outcome", "effect", "on"),
    [
        ("grasp", "failure", None, "counter"),
        ("pick", "cancelled", None, "counter"),
        ("grab", "success", "none", "counter"),
        ("take", "success", None, "counter"),
        ("release", "success", None, "counter"),
        ("wipe", "success", None, "counter"),
        ("Pick up", "success", None, "robot"),
        ("scoop", "success", "pick", "robot"),
    ],
)
def test_only_a_successful_pick_moves_it(memory, action, outcome, effect, on):
    ingest_lines(memory, line(0, "sighting", name="milk", place="kitchen", on="counter"))
    memory.action(action, "milk", outcome, effect=effect, at=at(5))
    assert memory.where("milk").on == on


def test_a_put_with_no_spot_is_where_the_robot_stood(memory):
    memory.add_place("hall", polygon=[(0, -1), (9, -1), (9, 1), (0, 1)])
    ingest_lines(memory, line(0, "pose", position=[0, 0]), line(10, "pose", position=[5, 0]))
    memory.action("drop", "parcel", "success", at=at(12))
    found = memory.where("parcel")
    assert (found.place, found.position.x) == ("hall", 5)


def test_a_task_left_open_reads_as_interrupted_at_its_last_sign_of_life(memory):
    patrol = memory.start_task("patrol", timeout_s=100, at=at(0))
    memory.action("look", None, True, parent=patrol.id, at=at(80))
    assert outcomes(memory, 170, action="patrol", since=at(160)) == ["running"]
    assert outcomes(memory, 181, action="patrol") == ["interrupted"]
    assert memory.tasks(action="patrol").duration_s == 80
    memory.action("wave", None, True, at=at(500))
    assert memory.store.get(patrol.id).outcome == "interrupted"
    assert memory.finish_task(patrol.id, "success", at=at(600)).duration_s == 600


def test_cancelled_tasks_teach_no_lesson(memory):
    for seconds in range(4):
        memory.action("lift", "box", "cancelled", "too heavy", at=at(seconds))
    assert not memory.store.select(Fact)


def test_retried_calls_change_nothing(memory):
    task = memory.start_task("dust", at=at(0))
    ended = memory.finish_task(task.id, "success", at=at(5))
    assert memory.finish_task(task.id, True, at=at(9)) == ended
    assert memory.start_task("dust", at=at(0)) == ended


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m, _: m.start_task(" "), "blank"),
        (lambda m, _: m.start_task("go", parent="nothing"), "no task has the id"),
        (lambda m, _: m.start_task("go", timeout_s=float("nan")), "timeout"),
        (lambda m, _: m.start_task("go", effect="throw"), "effect"),
        (lambda m, _: m.start_task("go", answers=["the shelf"]), "no answer's id"),
        (lambda m, _: m.action("go", None, True, started=at(9), at=at(1)), "before it starts"),
        (lambda m, i: m.finish_task(i, "success", at=at(-1)), "before its start"),
        (lambda m, i: m.finish_task(i, "running", "so far so good"), "only with its outcome"),
        (lambda m, i: m.finish_task(i, True, position=(1, 2, 3)), "three finite numbers"),
        (lambda m, _: m.action("dust", None, True, place="Sauna"), "private"),
        (lambda m, _: m.start_task("clean", "sauna"), "private"),
        (lambda m, _: m.tasks(outcome="fine"), "outcome"),
    ],
)
def test_bad_reports_are_refused(memory, call, cause):
    memory.add_place("sauna", centre=(0, 0), radius_m=1, private=True)
    task = memory.start_task("tidy", at=at(0))
    with pytest.raises(BadInput, match=cause):
        call(memory, task.id)
    assert memory.store.select(Task) == [task]


def test_a_block_is_a_task_and_its_exception_is_the_reason(memory):
    with memory.task("tidy", place="study") as tidy:
        with pytest.raises(OSError), memory.task("open", "drawer"):
            raise OSError("it is\nlocked")
        with pytest.raises(KeyboardInterrupt), memory.task("wait"):
            raise KeyboardInterrupt
        with memory.task("put", "pen") as put:
            put.on = "desk"
    memory.action("wave", None, True)
    assert [(t.outcome, t.reason, t.parent_id) for t in memory.store.select(Task)] == [
        ("succeeded", None, None),
        ("failed", "it is locked", tidy.id),
        ("cancelled", "KeyboardInterrupt", tidy.id),
        ("succeeded", None, tidy.id),
        ("succeeded", None, None),
    ]
    assert memory.where("pen").on == "desk"


@pytest.mark.parametrize(
    ("given", "reason"), [(OSError("jammed"), "jammed"), ("no\x00 grip", "no grip"), (404, "404")]
)
def test_any_reason_ends_a_block(memory, given, reason):
    with pytest.raises(KeyError), memory.task("open", "jar") as task:
        task.fail(given)
        raise KeyError
    assert memory.store.get(task.id).reason == reason


def test_reports_that_differ_are_no_retries(memory):
    def report():
        return [
            *(memory.action("mop", None, True, place=p, at=at(0)) for p in ("porch", "den", None)),
            *(memory.action("mop", None, True, asked_by=n, at=at(0)) for n in ("Ida", "Raj")),
            *(memory.action("mop", None, each, at=at(0)) for each in ("failure", "cancelled")),
            memory.start_task("mop", at=at(0)),
            memory.action("mop", None, False, started=at(0), at=at(7)),
        ]

    tasks = report()
    assert report() == tasks
    assert len(memory.store.select(Task)) == len(tasks)
    assert tasks[0].id == make_id("action", memory.store.robot, at(0), "mop", None, True, None)


@pytest.mark.parametrize("lead", [timedelta(minutes=2), timedelta(days=40)])
def test_a_task_dated_ahead_misdates_no_other(memory, lead):
    patrol = memory.start_task("patrol")
    memory.action("dock", None, True, at=now() + lead)
    first, second = (memory.action("beep", None, True) for _ in range(2))
    assert first.time < second.time < now() + timedelta(seconds=1)
    assert memory.store.get(patrol.id).outcome == "running"


def test_a_hold_grows_doubtful(memory):
    memory.action("grasp", "ladle", True, at=at(0))
    fresh, old = (memory.where("ladle", at=at(seconds)) for seconds in (30, 86_400))
    assert fresh.confidence > 0.9 and old.confidence < 0.1
    assert "no record of putting it down" in old.answer and "holding" not in old.answer


def test_a_block_gives_signs_of_life(memory, monkeypatch):
    monkeypatch.setattr(task_scope, "_BEAT_S", 0.01)
    beaten, update = threading.Event(), memory.task_log.update
    monkeypatch.setattr(memory.task_log, "update", lambda *given: (update(*given), beaten.set()))
    with memory.task("charge") as charge:
        assert beaten.wait(60)
        assert memory.store.get(charge.id).duration_s > 0


def test_a_block_runs_unrecorded_during_a_pause(memory, caplog):
    memory.pause()
    with memory.task("dust") as task:
        assert task.id is None
    assert "paused" in caplog.text and not memory.store.select(Task)


def test_an_action_of_an_earlier_release_is_a_task(memory):
    stored = {"type": "action", "id": "a", "time": at(0).isoformat(), "action": "dock"}
    memory.store.put(codec.decode(json.dumps(stored | {"succeeded": True})))
    assert (memory.tasks().value, memory.tasks().duration_s) == ("managed to dock", None)


def test_forgetting_the_asker_erases_their_task_and_keeps_its_steps(memory):
    errand(memory)
    memory.forget("Ana")
    assert [(t.action, t.parent_id) for t in memory.store.select(Task)] == [
        ("pick_up", None),
        ("put", None),
    ]
    assert not found_in(memory.store.folder, [b"bring the milk", b"nobody was there"])


def test_erasing_an_answer_keeps_the_task_that_relied_on_it(memory):
    fetch = errand(memory)
    memory.forget_between(at(5), at(15))
    assert memory.store.get(fetch.id).answer_ids == ()


def test_a_visitor_is_not_told_a_task_with_a_secret(memory):
    memory.action("unlock", None, True, goal="open the safe with 4471", at=at(0))
    memory.action("dust", None, True, at=at(1))
    store, zone = memory.store, memory.settings.zone
    judge = SimpleNamespace(is_sensitive=lambda t: "4471" in t, is_confidential=lambda _: False)
    snapshot = Snapshot(store, zone)
    snapshot.restrict(Disclosure("A visitor", "What did you do?", store, store, judge, zone))
    assert [task.action for task in find_tasks(snapshot)] == ["dust"]


def test_tasks_travel_in_an_export_but_not_into_a_pause(memory, open_memory, tmp_path):
    errand(memory)
    (tmp_path / "export.jsonl").write_bytes(b"\n".join(map(codec.encode, memory.export())))
    copy, paused = open_memory("copy"), open_memory("paused")
    pause(paused, 30, 40)
    for each in (copy, paused):
        each.import_(tmp_path / "export.jsonl")
    assert copy.tasks().answer == memory.tasks().answer
    assert [(t.action, t.parent_id) for t in paused.store.select(Task)] == [
        ("pick_up", None),
        ("put", None),
    ]


def test_the_disk_budget_drops_old_tasks_and_the_track(memory):
    ingest_lines(memory, line(0, "pose", position=[0, 0]))
    for seconds in range(3):
        memory.action("dust", None, True, at=at(seconds))
    dropped = memory.consolidate(NO_ROOM_MB).dropped
    assert (dropped["action"], dropped["track"]) == (2, 1)


def test_the_commands(robomem, no_weights):
    (task,) = robomem("start-task", "fetch", "mug", "--asked-by", "Bo", "--at", at(0)).lines
    put = ("action", "put", "mug", "--outcome", "success", "--position", 1, 2, 0.5)
    robomem(*put, "--parent", task["id"], "--at", at(20))
    robomem("finish-task", task["id"], "--outcome", "success", "--at", at(30))
    assert robomem("tasks", "--asked-by", "Bo").lines[0]["duration_s"] == 30
    assert robomem("where", "mug").lines[0]["position"]["z"] == 0.5
