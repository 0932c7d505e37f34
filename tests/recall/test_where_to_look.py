import math

import pytest

from robomem.memory.places.coverage_recorder import CoverageRecorder
from robomem.memory.places.map_writer import store_map
from robomem.memory.places.regions import RegionIndex
from robomem.recall import rooms
from robomem.records.entities import Region
from robomem.records.errors import BadInput
from robomem.records.geometry import Viewpoint
from robomem.records.search_reports import SearchReport
from tests.support.memories import at
from tests.support.recalling import DAY
from tests.support.searching import faces, flat, furnish, pose, sight

NOW = 700
MIDDLE_ROOM = Region("map", "default", ((4, 0), (8, 0), (8, 4), (4, 4)))
FAR_ROOM = Region("map", "default", ((8, 0), (12, 0), (12, 4), (8, 4)))


def look(world, what="cup", k=8, now=NOW, start="8,2"):
    return world.recall(now).where_to_look(what, k, start).candidates


def chance(candidates, on):
    return sum(each.probability for each in candidates if each.on == on)


def report(world, seconds, stood, found=False, sought="cup", **fields):
    fields |= {"end": at(seconds), "sought": sought, "label": "cup", "found": found}
    world.put(SearchReport, seconds, viewpoint=Viewpoint(robot=stood), **fields)


def cover(world, seconds, left_m, right_m):
    floor = rooms.floor(world.recall().snapshot)
    recorder = CoverageRecorder(world.store, RegionIndex(world.store), f"view {seconds}")
    x = floor.xy[:, 0]
    recorder.add(floor.grid, floor.tiles[(left_m <= x) & (x <= right_m)], at(seconds))
    recorder.flush()


def test_a_gone_thing_is_sought_on_the_other_tables_the_nearest_first(world):
    furnish(world)
    for start, order in (("2,2", ["desk", "table"]), ("11,1", ["table", "desk"])):
        candidates = look(world, start=start)
        assert list(dict.fromkeys(c.on for c in candidates if c.on in order)) == order
        assert 0.3 < sum(each.probability for each in candidates) <= 1
        for each in candidates:
            xy, spot = each.approach_pose.xyz[:2], each.position.xyz[:2]
            assert flat().is_free(xy, 0.25) and (not each.on or xy[0] // 4 == spot[0] // 4)
            assert math.dist(xy, spot) <= 2 and faces(each.approach_pose, spot, 0.6)
            assert each.reason and each.where


def test_its_own_past_comes_first(world):
    cup_id = furnish(world)
    sight(world, -DAY, cup_id, (11, 3.5, 0.8), (10, 2), on="table")
    (first,) = look(world, k=1, start="6,2")
    assert (first.on, first.reason, first.time) == ("table", "it has been there before", at(-DAY))


def test_a_thing_never_seen_is_sought_where_its_meaning_fits(world):
    furnish(world)
    assert look(world, "big green desk lamp", 1)[0].on == "desk"
    first = look(world, "big green table mat", 1)[0]
    assert (first.on, first.entity_id, first.time) == ("table", "", None)


def test_only_a_view_from_after_it_was_last_seen_lowers_a_spot(world):
    furnish(world)
    cover(world, 0, 0, 12)
    before = look(world)
    cover(world, 650, 4, 8)
    after = look(world)
    ratio = chance(before, "desk") / chance(before, "table")
    assert 0.7 < ratio < 1.4 and chance(after, "desk") / chance(after, "table") < 0.6 * ratio


def test_a_miss_lowers_a_spot_for_that_thing_and_for_a_while(world):
    furnish(world)
    before, other = look(world), look(world, "kettle")
    report(world, 650, before[0].approach_pose)
    after = look(world)
    assert after[0].on != before[0].on
    assert chance(after, before[0].on) < chance(before, before[0].on) / 2
    assert look(world, "kettle") == other and look(world, now=640)[0].on == before[0].on
    assert chance(look(world, now=30 * DAY), before[0].on) > chance(before, before[0].on) / 2


@pytest.mark.parametrize("on", ["desk", "table"])
def test_finds_raise_that_kind_of_furniture_for_the_whole_class(world, on):
    furnish(world)
    report(world, -DAY, pose(1, 1), found=True, sought="Bo's cup", on=on)
    (first,) = look(world, k=1)
    assert (first.on, first.reason) == (on, f"earlier searches found such a thing on the {on}")


def test_a_search_comes_to_an_end_and_repeats_no_view(world):
    furnish(world, with_map=False)
    poses = []
    while candidates := look(world, k=1):
        poses.append(candidates[0].approach_pose)
        report(world, 650, poses[-1])
        assert len(poses) < 40
    assert len(set(poses)) == len(poses) >= 3
    assert {goal.xyz[:2] for goal in poses} <= {(10, 2), (6, 2), (2, 2.5)}


@pytest.mark.parametrize("with_map", [True, False])
def test_no_pose_is_in_a_private_place(world, with_map):
    furnish(world, with_map)
    world.entity(0, "place", name="bedroom", region=FAR_ROOM, private=True)
    for start in ("2,2", "11,2"):
        candidates = look(world, k=20, start=start)
        assert candidates and all(max(c.approach_pose.xyz[0], c.position.x) < 8 for c in candidates)


def test_no_way_leads_through_a_private_place(world):
    furnish(world)
    world.entity(0, "place", name="bedroom", region=MIDDLE_ROOM, private=True)
    assert {each.approach_pose.xyz[0] // 4 for each in look(world, k=20, start="2,2")} == {0}


def test_an_empty_map_is_searched_room_by_room(world):
    store_map(world.store, flat(), at(0))
    candidates = look(world, "ball", 20, start="1,1")
    assert list(dict.fromkeys(each.position.x // 4 for each in candidates)) == [0, 1, 2]
    assert "I have not looked there" in candidates[0].reason


def test_a_log_with_no_poses_gives_spots_in_words(world):
    world.see(0, "keys", "study", "desk")
    world.see(DAY, "keys", "hall", "shelf")
    world.see(DAY, "lamp", "bedroom", "nightstand")
    world.miss(2 * DAY, "keys", "hall")
    answer = world.recall(2 * DAY).where_to_look("keys")
    assert answer.answer.startswith("Look for the keys on the desk in the study, then")
    assert answer.approach_pose is None
    with pytest.raises(BadInput, match="is a place"):
        world.recall().where_to_look("study")


def test_an_empty_memory_has_nowhere_to_look(world):
    assert world.recall().where_to_look("keys").status == "unknown"
