import json
import math

import pytest

from robomem import BadInput
from robomem.app.parts import searching
from robomem.cli.main import main
from robomem.records.geometry import Pose
from robomem.records.json_values import plain
from robomem.records.search_reports import SearchReport
from tests.support.guarded import found_in
from tests.support.memories import at
from tests.support.recalling import World, point
from tests.support.searching import furnish, pose


@pytest.fixture
def memory(open_memory, no_learning):
    memory = open_memory()
    furnish(World(memory.store))
    return memory


def test_a_find_keeps_its_kind_of_spot_and_survives_an_export(memory, open_memory, tmp_path):
    study = memory.add_place("study", polygon=[(4, 0), (8, 0), (8, 4), (4, 4)])
    report = memory.report_search("the mug", pose(6, 2), True, position=point(5.2, 0.5, 0.8))
    assert (report.label, report.on, report.place_id) == ("cup", "desk", study.id)
    (export := tmp_path / "export.jsonl").write_text(
        "\n".join(json.dumps(plain(e)) for e in memory.export())
    )
    (other := open_memory("other")).import_(export)
    assert other.store.select(SearchReport) == [report]


def test_nothing_is_kept_from_a_private_place_or_a_pause(memory):
    memory.add_place("bedroom", centre=(10, 2), radius_m=1, private=True)
    for stood, position in ((pose(10, 2), None), (pose(8.5, 2), point(10, 2))):
        with pytest.raises(BadInput, match="private place"):
            memory.report_search("cup", stood, True, position=position)
    memory.pause()
    with pytest.raises(BadInput, match="paused"):
        memory.report_search("cup", pose(1, 1), False)
    assert memory.store.select(SearchReport) == []


def test_forgetting_erases_the_reports(memory):
    World(memory.store).say(5, "Zofia", "Hello.")
    for seconds, what in ((700, "Zofia's inhaler"), (710, "cup"), (800, "ball")):
        memory.report_search(what, pose(1, 1), False, at=at(seconds))
    memory.forget("Zofia")
    memory.forget(memory.where("cup").entities[0].id)
    assert [each.sought for each in memory.store.select(SearchReport)] == ["ball"]
    assert found_in(memory.store.folder, [b"Zofia"]) == []
    memory.forget_between(at(790), at(810))
    assert memory.store.select(SearchReport) == []
    with pytest.raises(BadInput, match="erased"):
        memory.report_search("ball", pose(1, 1), False, at=at(800))


def test_old_misses_make_room_before_old_finds(memory, monkeypatch):
    monkeypatch.setattr(searching, "MAX_REPORTS", 10)
    for second in range(30):
        memory.report_search("cup", pose(1, 1), second == 0, at=at(700 + second))
    kept = memory.store.select(SearchReport)
    assert len(kept) <= 10 and (kept[0].found, kept[-1].time) == (True, at(729))


@pytest.mark.parametrize(
    ("stood", "found", "position"),
    [
        (pose(math.nan, 1), False, None),
        (Pose("", "default", (1, 1, 0)), False, None),
        (Pose("map", "default", (1, 1, 0), (0, 0, 0, 0)), False, None),
        (point(1, 1), False, None),
        (pose(1, 1), "no", None),
        (pose(1, 1), False, point(2, 2)),
    ],
)
def test_a_bad_report_is_refused(memory, stood, found, position):
    with pytest.raises(BadInput):
        memory.report_search("cup", stood, found, position=position)


def test_the_commands(memory, capsys):
    def run(*words, status=0):
        assert main([*words, "--memory", str(memory.store.folder)]) == status
        return capsys.readouterr().out

    goal = json.loads(run("where", "desk", "--json"))["approach_pose"]
    assert math.dist(goal["xyz"][:2], (5.7, 0.5)) < 1
    assert "facing" in run("approach", "desk", "--stand-off-m", "1.5")
    before = run("where-to-look", "ball", "--start", "6,2", "-k", "1")
    assert "on the desk, from (" in before
    run("report-search", "ball", "--pose", "5.7", "1.8", "-90")
    assert "on the desk" not in run("where-to-look", "ball", "--start", "6,2", "-k", "1")
    assert "I have not seen" in run("wait-for", "desk", "--timeout-s", "0", status=3)
    assert json.loads(run("wait-for", "desk", "--since", "2026-03-01", "--json"))["position"]
