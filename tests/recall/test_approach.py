import math

import numpy as np
import pytest

from robomem.memory.places.map_writer import store_map
from robomem.recall.navigation.approach import Target, approach
from robomem.recall.navigation.floor_space import FloorSpace
from robomem.recall.navigation.robot import NoPose, turned_to
from robomem.records.entities import Region
from robomem.records.errors import BadInput
from robomem.records.geometry import Pose, Position
from robomem.records.grid import Grid
from tests.support.floor_plans import random_plan
from tests.support.memories import at
from tests.support.recalling import point
from tests.support.searching import faces, flat, pose, sight

BASE = Pose("map", "m", (1.0, 1.0, 0.1), (0.0, 0.0, 1.0, 0.0))  # facing -x
CAMERA = Pose("map", "m", (1.0, 1.0, 1.2), (-math.sqrt(0.5), 0.0, 0.0, math.sqrt(0.5)))  # facing +y


@pytest.mark.parametrize(
    ("seen_from", "target", "z", "yaw_deg"),
    [
        (BASE, Position("map", "m", 2, 2, 0.8), 0.1, 45),
        (BASE, None, 0.1, 180),
        (BASE, Position("odom", "m", 2, 2, 0.8), 0.1, 180),
        (CAMERA, Position("map", "m", 1, -3, 0.8), 0.0, -90),
        (CAMERA, None, 0.0, 90),
    ],
)
def test_the_robot_stands_upright_and_faces_the_thing(seen_from, target, z, yaw_deg):
    goal = turned_to(seen_from, target)
    yaw = math.radians(yaw_deg)
    assert (goal.frame, goal.xyz) == ("map", (1.0, 1.0, z))
    assert goal.matrix[:3, 0] == pytest.approx([math.cos(yaw), math.sin(yaw), 0], abs=1e-9)
    assert goal.matrix[2, 2] == pytest.approx(1)


#: At the back of the counter, and so much nearer to the next room's floor than to its own.
SINK = (3.85, 3.3, 0.9)


def test_the_goal_is_on_the_side_of_the_wall_from_which_the_thing_was_seen(world):
    store_map(world.store, grid := flat(), at(0))
    sight(world, 1, "sink", SINK, (1.3, 2.9))
    answer = world.recall().approach("sink", start="6,2")
    x, y, _ = (goal := answer.approach_pose).xyz
    assert x < 3.35 and grid.is_free((x, y), 0.25) and faces(goal, SINK)
    assert answer.distance_m == pytest.approx(math.dist((x, y), SINK[:2])) and answer.distance_m < 1


def test_with_no_view_the_room_tells_the_side_of_the_wall(world):
    store_map(world.store, flat(), at(0))
    outline = Region("map", "default", ((0, 0), (4, 0), (4, 4), (0, 4)))
    room_id = world.entity(0, "place", name="scullery", region=outline)
    sight(world, 1, "sink", SINK, None, place_id=room_id)
    assert world.recall().approach("sink").approach_pose.xyz[0] < 3.35
    assert world.recall().approach("scullery").approach_pose.xyz[:2] == pytest.approx((2, 2), 0.05)


@pytest.mark.parametrize("stand_off_m", [0.8, 1.5, 2.2])
def test_the_caller_sets_the_stand_off(world, stand_off_m):
    store_map(world.store, flat(), at(0))
    sight(world, 1, "sink", SINK, (1.3, 2.9))
    answer = world.recall().approach("sink", stand_off_m)
    assert answer.distance_m == pytest.approx(stand_off_m, abs=0.11)


def test_the_goal_is_not_between_the_legs_of_a_table(world):
    legs = [(x, y, x + 0.1, y + 0.1) for x in (0.6, 2.0) for y in (0.3, 1.1)]
    store_map(world.store, flat(*legs), at(0))
    sight(world, 1, "cup", (0.9, 0.9, 0.8), (3.3, 1.3))
    x, y, _ = world.recall().approach("cup").approach_pose.xyz
    assert math.hypot(max(0.6 - x, x - 2.1, 0), max(0.3 - y, y - 1.2, 0)) >= 0.25


@pytest.mark.parametrize(
    ("furniture", "arguments", "why"),
    [
        ([(3.9, 1.5, 4.1, 2.15)], {"start": "6,2"}, "cannot get to"),
        ([(2.5, 2.0, 3.95, 3.95)], {}, "in sight of it is 1.6 m off"),
        ([], {"start": "40,2"}, "off the map's free floor"),
    ],
)
def test_it_says_why_there_is_no_goal(world, furniture, arguments, why):
    store_map(world.store, flat(*furniture), at(0))
    sight(world, 1, "sink", SINK, (1.3, 3.3))
    answer = world.recall().approach("sink", **arguments)
    assert (answer.status, answer.approach_pose, answer.position.x) == ("unknown", None, SINK[0])
    assert why in answer.answer


def test_where_has_a_goal_or_a_notice_and_another_map_gives_no_goal(world):
    sight(world, 1, "sink", SINK, (1.3, 2.9))
    sight(world, 2, "kettle", SINK, (1.3, 2.9), map_id="default@rover")

    def where(thing):
        recall = world.recall()
        return recall.navigator.with_goals(recall.where(thing))

    assert where("sink").approach_pose.xyz[:2] == (1.3, 2.9) and where("sink").notice is None
    assert where("kettle").approach_pose is None
    store_map(world.store, flat(), at(0))
    assert math.dist(where("sink").approach_pose.xyz[:2], SINK[:2]) < 1
    assert where("kettle").approach_pose is None and "'default@rover'" in where("kettle").notice


@pytest.mark.parametrize(
    "arguments",
    [
        {"stand_off_m": 0},
        {"stand_off_m": math.nan},
        {"start": "kitchen"},
        {"start": point(math.inf, 0)},
        {"start": point(1, 1, map_id="upstairs")},
    ],
)
def test_bad_arguments_are_refused(world, arguments):
    store_map(world.store, flat(), at(0))
    with pytest.raises(BadInput):
        world.recall().approach("2,2", **arguments)


@pytest.mark.parametrize("seed", range(4))
def test_on_any_turned_map_a_goal_is_free_reachable_near_and_in_sight(seed):
    rng = np.random.default_rng(seed)
    grid = Grid(random_plan(rng).grid().cells, 0.05, (3.0, -7.0, rng.uniform(-3, 3)))
    space, goals = FloorSpace(grid, 0.3), 0
    for x, y in rng.choice(space.nodes, 25):
        try:
            goal = approach(space, Target(point(x, y), pose(x, y)), space.middle, 0.7)
        except NoPose:
            continue
        xy, goals = np.array(goal.xyz[:2]), goals + 1
        assert grid.is_free(xy, 0.3) and space.is_reachable(xy, space.middle)
        assert 0.6 <= math.dist(xy, (x, y)) <= 1 and faces(goal, (x, y))
        assert grid.is_in_sight(xy, (x, y)) or space.overhang_m(np.array([x, y])) > 0
    assert goals > 10


def test_a_robot_between_legs_plans_from_the_open_floor():
    cells = np.zeros((80, 80))
    cells[[0, -1]] = cells[:, [0, -1]] = cells[15, 6] = cells[6, 15] = cells[13, 13] = 100
    space = FloorSpace(Grid.from_occupancy(cells, 0.05, (0, 0, 0)), 0.25)
    dock, middle = np.array([0.35, 0.35]), np.array([2.0, 2.0])
    assert space.is_standable(dock) and not space.is_reachable(middle, dock)
    assert space.is_reachable(middle, space.snap(dock))
