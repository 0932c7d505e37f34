"""The map through `Memory` and the commands: loading it, coverage, and what guards stored data."""

import json
from datetime import timedelta

import msgspec
import numpy as np
import pytest

from robomem import BadInput
from robomem.app.live.map_updates import MapUpdates
from robomem.records.coverage import Coverage
from robomem.records.geometry import Pose
from robomem.records.maps import OccupancyMap
from robomem.records.sensor_data import RobotPose
from robomem.sources.messages.occupancy import read_grid
from tests.support import bag_messages as bags
from tests.support.floor_plans import looking, row_of_rooms, save_map, turning
from tests.support.guarded import ingest_lines, line
from tests.support.memories import at
from tests.support.percepts import looks, ns, record

NAMES = ("hall", "kitchen", "study")


@pytest.fixture
def memory(open_memory, no_learning):
    memory = open_memory()
    memory.load_map(row_of_rooms().grid())
    for room, name in zip(sorted(memory.rooms(), key=lambda r: r.centre.x), NAMES, strict=True):
        memory.rename(room.place.id, name)
    return memory


def shares(memory, **window):
    by_name = {room.title: round(room.seen_share, 1) for room in memory.rooms(**window)}
    return [by_name[name] for name in NAMES]


def grid_message(grid, **changes):
    pose = bags.odometry(0, grid.origin[0]).pose.pose
    pose.position.y = grid.origin[1]
    height, width = grid.cells.shape
    fields = {"resolution": float(np.float32(0.05)), "width": width, "height": height} | changes
    info = bags.make(
        "nav_msgs/MapMetaData", map_load_time=bags.header().stamp, origin=pose, **fields
    )
    data = grid.cells.ravel()
    return bags.make(
        "nav_msgs/OccupancyGrid", header=bags.header(frame="/map"), info=info, data=data
    )


def test_the_commands_load_a_map_and_list_its_rooms(robomem, tmp_path, no_weights):
    path = save_map(row_of_rooms().grid(), tmp_path / "flat.yaml")
    [done] = robomem("map", "load", path).lines
    assert (len(done["rooms"]), done["doorways"], done["width_m"]) == (3, 2, 14)
    rooms = json.loads(robomem("rooms").out)
    assert sorted(len(room["connects_to"]) for room in rooms) == [1, 1, 2]
    assert robomem("coverage").lines[0]["count"] == 3
    assert "give the YAML file" in robomem("map", "load", tmp_path / "flat.pgm", status=2).err


def test_where_have_you_not_looked(memory):
    record(memory.store, turning(0, 2, 2))
    answer = memory.coverage()
    assert answer.answer.startswith("I have not looked in the study. I have seen only ")
    assert [place.name for place in answer.entities] == ["study", "kitchen"]
    assert [memory.coverage(name).value for name in NAMES] == ["yes", "partly", "no"]
    assert abs(memory.coverage("hall").time - at(11)) < timedelta(seconds=1)
    assert memory.coverage("attic").status == "unknown"


def test_coverage_keeps_to_the_time_asked_about(memory):
    record(memory.store, turning(0, 2, 1), turning(600, 10, 1), turning(900, 2, 1))
    assert len(memory.store.select(Coverage)) == 1
    assert shares(memory, at=at(-1)) == [0, 0, 0]
    assert 0 < shares(memory, at=at(3))[0] < 0.8
    assert shares(memory, at=at(300))[::2] == [1, 0]
    assert shares(memory, since=at(100), until=at(800))[::2] == [0, 1]
    assert memory.coverage("hall", at=at(800)).time <= at(11)


def test_a_thing_is_said_not_to_be_in_a_room_only_once_that_was_seen(memory):
    record(memory.store, [looking(t, 1, 1, 0, [("cup", 2.5, 1)]) for t in looks(0, 5)])
    answer = memory.around("study", "in", what="cup")
    assert (answer.status, answer.count) == ("unknown", None)
    assert answer.answer.startswith("I have not looked in the study. I last saw the red cup")
    record(memory.store, turning(100, 10, 2))
    assert memory.around("study", "in", what="cup").count == 0


def test_with_no_map_a_visit_counts_as_a_look(open_memory):
    memory = open_memory()
    assert memory.coverage().status == "unknown"
    ingest_lines(memory, line(0, "sighting", label="mug", place="kitchen"))
    memory.add_place("cellar")
    assert memory.coverage().answer == "I have not looked in the cellar."
    assert memory.coverage(since=at(60)).count == 2


def test_a_still_robot_writes_one_record_an_hour_or_so(memory):
    record(memory.store, [looking(t, 2, 2, 0) for t in range(0, 3600, 15)])
    stored = memory.store.select(Coverage)
    assert len(stored) == 2
    assert all(len(each.packed) < 300 for each in stored)


def test_nothing_of_a_private_room_is_covered_nor_anything_in_a_pause(memory):
    memory.set_private("kitchen")
    with memory.live.recorder() as recorder:
        for view in turning(0, 3.5, 2) + turning(20, 7.5, 2):
            recorder.add(view)
        memory.pause()
        recorder.add(RobotPose(ns(50), Pose("map", "default", (10, 2, 0))))
        for view in turning(60, 10, 2):
            recorder.add(view)
    assert shares(memory) == [1, 0, 0]
    assert memory.coverage().value == "study"
    assert memory.coverage("kitchen").status == "unknown"


def test_forgetting_a_time_erases_its_coverage_and_leaves_the_map(memory):
    record(memory.store, turning(0, 2, 1))
    record(memory.store, turning(9000, 10, 1))
    memory.forget_between(until=at(5))
    assert shares(memory)[::2] == [0, 1]
    memory.forget_between(since=at(0))
    assert shares(memory) == [0, 0, 0]
    memory.load_map(row_of_rooms(4).grid())
    assert len(memory.rooms()) == 4


def test_an_export_carries_the_map_and_coverage_but_not_into_a_private_place(
    memory, open_memory, tmp_path
):
    record(memory.store, turning(0, 2, 1))
    export = tmp_path / "export.jsonl"
    export.write_bytes(b"".join(msgspec.json.encode(each) + b"\n" for each in memory.export()))
    copy, guarded = open_memory("copy"), open_memory("guarded")
    copy.import_(export)
    assert copy.rooms() == memory.rooms()
    copy.load_map(row_of_rooms(4).grid())
    assert (shares(copy)[0], len(copy.rooms())) == (1, 4)
    guarded.add_place("cot", centre=(1, 1), radius_m=0.5, private=True)
    guarded.import_(export)
    assert guarded.store.select(Coverage) == []


def test_upkeep_thins_old_coverage_to_the_last_look_of_each_day(memory):
    for seconds, x in [(0, 2), (4000, 10), (8000, 2)]:
        record(memory.store, turning(seconds, x, 1))
    before = memory.rooms()
    memory.consolidate()
    assert len(memory.store.select(Coverage)) == 1
    assert memory.rooms() == before


def test_before_coverage_began_a_visit_counts_as_a_look(memory):
    record(memory.store, RobotPose(ns(0), Pose("map", "default", (10, 2, 0))))
    record(memory.store, turning(5000, 2, 1), stream="later")
    for window in ({"until": at(900)}, {}):
        assert memory.coverage("study", **window).value == "yes"
    assert memory.coverage("study", since=at(4000)).value == "no"
    early = memory.coverage("hall", until=at(900))
    assert (early.value, early.confidence) == ("no", 0.7)


def test_a_window_that_ends_in_a_thinned_day_goes_by_visits(memory):
    for seconds in (0, 9000):
        record(memory.store, turning(seconds, 10, 2), stream=str(seconds))
    memory.consolidate()
    assert len(memory.store.select(Coverage)) == 1
    for window in ({"until": at(600)}, {"at": at(600)}):
        answer = memory.coverage("study", **window)
        assert answer.value == "yes" and "last look" in answer.notice
    assert "study" not in memory.coverage(until=at(600)).value
    assert memory.coverage("study").notice is None


def test_names_and_coverage_are_carried_over_to_a_rebuilt_map(memory, open_memory):
    record(memory.store, turning(0, 2, 1))
    grid, rebuilt = row_of_rooms().grid(), open_memory(map_id="new")
    origin = (grid.origin[0] + 50, grid.origin[1], 0)
    rebuilt.load_map(grid.from_occupancy(grid.cells, 0.05, origin, map_id="new"))
    rebuilt.align_map("default", transform=(50, 0, 0))
    assert (shares(rebuilt)[::2], len(rebuilt.rooms())) == ([1, 0], 3)


def test_a_bags_last_map_is_used_unless_the_memory_has_a_later_one(open_memory, tmp_path):
    def bag(name, start_s, *counts, **changes):
        start_ns = bags.T0 + start_s * bags.S
        entries = [("/odom", start_ns + n, bags.odometry(start_ns + n, 1.0)) for n in (0, bags.S)]
        entries += [
            (topic, start_ns + count, grid_message(row_of_rooms(count + extra).grid(), **changes))
            for count in counts
            for topic, extra in [("/map", 0), ("/global_costmap/costmap", 2)]
        ]
        return bags.write_bag(tmp_path / name, entries)

    memory = open_memory()
    done = memory.ingest(bag("first", 0, 1, 2))
    assert [use.used for use in done.inputs if "map" in use.name] == [False, True]
    assert memory.grid().fingerprint == row_of_rooms(2).grid().fingerprint
    assert "has a later one" in memory.ingest(bag("older", -99, 3)).warnings[0]
    assert "are not 7 x" in memory.ingest(bag("broken", 99, 3, width=7)).warnings[0]
    assert len(memory.rooms()) == 2


def test_a_republished_map_is_stored_now_and_then_and_never_in_a_pause(open_memory):
    memory, clock_s = open_memory(), [0]
    updates = MapUpdates(lambda: clock_s[0])

    def publish(seconds, count, **changes):
        clock_s[0], message = seconds, grid_message(row_of_rooms(count).grid(), **changes)
        updates.offer(lambda: read_grid(message, "default"))
        return updates.step(memory) is not None

    assert [publish(*each) for each in [(0, 1), (5, 2), (1000, 2), (2000, 2)]] == [1, 0, 1, 0]
    memory.pause()
    assert not publish(3000, 3)
    memory.resume()
    assert updates.step(memory) is not None
    with pytest.raises(BadInput, match="malformed occupancy grid"):
        publish(4000, 4, width=7)
    assert updates.step(memory) is None
    assert (len(memory.store.select(OccupancyMap)), len(memory.rooms())) == (1, 3)
