import math

import numpy as np
import pytest

from robomem.memory.places.outlines import floor_plan
from robomem.records.grid import FREE, UNKNOWN, Grid
from robomem.records.region_geometry import centre_xy, covers
from tests.support.floor_plans import Plan, as_scanned, random_plan, room_ious, row_of_rooms


def test_a_row_of_rooms_has_its_rooms_and_doorways():
    plan = row_of_rooms()
    rooms, doorways = floor_plan(plan.grid())
    assert len(rooms) == 3
    assert min(room_ious(rooms, plan.truth())) > 0.93
    assert np.array([each.centre for each in doorways]) == pytest.approx(
        np.array([(4, 2), (8, 2)]), abs=0.15
    )
    assert [math.dist(*each.ends) for each in doorways] == pytest.approx([1, 1], abs=0.15)


def test_a_corridor_is_one_room_though_walls_face_each_other_across_it():
    rooms = [[(x, y, x + 4.0, y + 4.0)] for x in (0, 4) for y in (0, 5.3)]
    doorways = [(x, y - 0.2, x + 1.3, y + 0.2) for x in (1, 5) for y in (4, 5.3)]
    plan = Plan([*rooms, [(0, 4, 8, 5.3)]], doorways)
    assert min(room_ious(floor_plan(plan.grid()).rooms, plan.truth())) > 0.85


def test_an_l_shaped_room_holds_its_furniture_and_its_centre_but_not_its_notch():
    plan = Plan(
        [[(0, 0, 9, 3), (0, 3, 3, 9)]], [], [(7.0, 0, 9, 1.4), (0, 5, 0.6, 7), (4, 1, 5, 2)]
    )
    [room] = floor_plan(plan.grid()).rooms
    inside = np.array([(8.3, 0.6), (0.3, 6), (4.5, 1.5), centre_xy(room)])
    assert covers(room, inside).all()
    assert not covers(room, np.array([(4.0, 4.0)])).any()


def test_free_cells_around_the_building_are_no_room():
    grid = row_of_rooms().grid()
    grid.cells[grid.cells == UNKNOWN] = FREE
    assert len(floor_plan(grid).rooms) == 3


@pytest.mark.parametrize("scale", [0.4, 2, 4])
def test_the_resolution_does_not_matter(scale):
    grid = row_of_rooms().grid()
    rows, columns = (np.arange(scale - 0.5, size, scale).astype(int) for size in grid.cells.shape)
    other = Grid(grid.cells[np.ix_(rows, columns)], grid.resolution_m * scale, grid.origin)
    assert len(floor_plan(other).rooms) == 3


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (3, 3), (80, 80)])
def test_a_grid_without_walls_has_no_rooms(shape):
    assert floor_plan(Grid(np.zeros(shape, np.int8), 0.05)) == ([], [])


def test_noisy_turned_maps_of_furnished_flats():
    scores = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        grid, truth = as_scanned(random_plan(rng), rng)
        scores += room_ious(floor_plan(grid).rooms, truth)
    assert np.mean(scores) > 0.85
