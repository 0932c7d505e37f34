import math

import numpy as np
import pytest
from robomem_sim.layout import make_layout, viewpoints
from robomem_sim.maps import keepout_mask, laser_map
from robomem_sim.path_following import Blocked, PathFollower
from robomem_sim.path_planning import ROBOT_RADIUS_M, PathPlanner, length_m
from robomem_sim.sweep import ideal_drive, sweep

from robomem.records.grid import FREE, OCCUPIED, UNKNOWN, Grid


def planner_for(layout):
    return PathPlanner(laser_map(layout.things, layout.seed), keepout_mask(layout.things))


def first(layout, label):
    return next(thing for thing in layout.things if thing.label == label)


def test_the_laser_sees_a_tables_legs_and_not_into_a_couch_or_out_of_the_flat():
    layout = make_layout(1)
    grid, table = laser_map(layout.things, 1), first(layout, "dining table")
    leg = table.to_world(np.array([0.62, -0.295, 0]))
    assert grid.state_at(table.xyz[:2]) == FREE
    assert grid.state_at(leg[:2]) != FREE
    assert grid.state_at(first(layout, "couch").xyz[:2]) == UNKNOWN
    assert (grid.cells[[0, -1]] == UNKNOWN).all() and (grid.cells[:, [0, -1]] == UNKNOWN).all()
    assert keepout_mask(layout.things).state_at(table.xyz[:2]) == OCCUPIED
    assert planner_for(layout).plan((0, 0), table.xyz[:2]) is None


@pytest.mark.parametrize("seed", range(5))
def test_a_sweep_reaches_every_room_and_touches_nothing(seed):
    layout = make_layout(seed)
    stops = viewpoints(layout.rooms)
    driven = np.array(sweep(planner_for(layout), (0, 0, 0), stops))[:, :2]
    for stop in stops:
        assert np.linalg.norm(driven - stop, axis=1).min() < 0.1
    standing = (thing for thing in layout.things if not thing.is_floor)
    assert min(thing.floor_distance_m(driven).min() for thing in standing) > ROBOT_RADIUS_M


def hall(*walls):
    """A hall of 10 x 2 m, with walls across it at these x."""
    cells = np.full((40, 200), FREE, np.int8)
    cells[[0, -1]] = cells[:, [0, -1, *(round(x / 0.05) for x in walls)]] = OCCUPIED
    cells[20, 100] = OCCUPIED  # A speckle.
    return PathPlanner(Grid(cells, 0.05), Grid(np.full_like(cells, FREE), 0.05))


def test_a_path_is_straight_through_a_speckle_and_ends_at_a_wall():
    assert length_m(hall().plan((1, 1), (9, 1))) == pytest.approx(8, abs=0.1)
    assert hall(3).plan((1, 1), (9, 1)) is None
    assert hall().plan((1, 1), (math.nan, 1)) is None


def test_a_sweep_takes_the_nearest_room_first():
    driven = sweep(hall(), (4, 1, 0), [(9, 1), (1, 1), (3, 1)])
    assert length_m(np.array(driven)) == pytest.approx(1 + 2 + 8, abs=0.5)


def test_the_robot_turns_round_drives_and_ends_with_its_heading():
    *_, (x, y, yaw) = ideal_drive(PathFollower(hall().plan((1, 1), (4, 1.3)), -2), (1, 1, math.pi))
    assert (x, y, math.remainder(yaw, math.tau)) == pytest.approx((4, 1.3, -2), abs=0.08)


@pytest.mark.parametrize("stuck_at", [(1, 1, 0), (4, 1, 0)], ids=["driving", "turning"])
def test_a_robot_that_is_held_gives_up(stuck_at):
    follower = PathFollower(hall().plan((1, 1), (4, 1)), 2)
    assert follower.steer(stuck_at, 0) and follower.steer(stuck_at, 5)
    with pytest.raises(Blocked):
        follower.steer(stuck_at, 7)
