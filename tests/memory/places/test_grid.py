import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robomem.records import codec
from robomem.records.coverage import TILE_M, Coverage, tile_at, tile_centres, tiles_in_view
from robomem.records.errors import BadInput
from robomem.records.geometry import Pose
from robomem.records.grid import FREE, OCCUPIED, UNKNOWN, Grid
from robomem.records.maps import OccupancyMap
from tests.support.floor_plans import looking, row_of_rooms
from tests.support.memories import at
from tests.support.percepts import LENS

METRES = st.floats(-1e5, 1e5)


@given(METRES, METRES, st.floats(-4, 4), st.integers(-9, 99), st.integers(-9, 99))
def test_a_cells_centre_is_in_that_cell(x, y, yaw, row, column):
    grid = Grid(np.zeros((5, 7), np.int8), 0.05, (x, y, yaw))
    assert grid.to_cell(grid.to_world(row, column)) == (row, column)


def test_the_origins_yaw_turns_the_grid():
    grid = Grid.from_occupancy(np.array([[0, 100, 50, -1]]), 1.0, (10, 20, math.pi / 2))
    points = [(9.5, 20.5), (9.5, 21.5), (9.5, 22.5), (9.5, 23.5), (10.5, 20.5)]
    assert grid.state_at(points).tolist() == [FREE, OCCUPIED, UNKNOWN, UNKNOWN, UNKNOWN]


def test_rays_pass_doorways_and_stop_at_walls():
    grid = row_of_rooms().grid()
    reach_m = grid.cast_rays((2, 2), [0, math.pi / 2], 8.0)
    assert reach_m == pytest.approx([8, 1.95], abs=0.05)
    assert not grid.is_in_sight((2, 1), (6, 1))
    assert grid.is_in_sight((2, 1), (4.1, 1), margin_m=0.3)
    assert grid.is_free([(4, 2), (2, 0.2)], radius_m=0.4).tolist() == [True, False]


def test_no_ray_slips_through_a_diagonal_wall():
    grid = Grid((np.eye(40) * OCCUPIED).astype(np.int8), 0.05)
    angles = np.radians(np.arange(100, 170, 0.37))
    reach_m = grid.cast_rays((1.5, 0.5), angles, 3.0)
    assert (0.5 + reach_m * np.sin(angles) < 1.5 + reach_m * np.cos(angles) + 0.1).all()


def test_a_stored_grid_comes_back_whole_and_a_damaged_one_says_so():
    grid = row_of_rooms().grid()
    stored = codec.decode(codec.encode(OccupancyMap.of(grid, "map_1", at())))
    assert stored.grid().fingerprint == grid.fingerprint
    assert len(stored.cells) < grid.cells.size / 20
    with pytest.raises(BadInput, match="damaged"):
        codec.decode(codec.encode(stored).replace(b'"width":280', b'"width":281')).grid()


@given(st.lists(st.tuples(METRES, METRES, st.integers(0, 10**5), st.integers(0, 99)), min_size=1))
def test_coverage_keeps_every_look(rows):
    xy, start_s = np.array(rows)[:, :2], int(at().timestamp())
    looks = np.column_stack([tile_at(xy), [(start_s + a, start_s + a + b) for *_, a, b in rows]])
    assert np.abs(tile_centres(looks[:, 0]) - xy).max() <= TILE_M / 2 + 1e-9
    record = codec.decode(codec.encode(Coverage.of(looks, "coverage_1", "map", "default", ())))
    assert sorted(record.looks().tolist()) == sorted(looks.tolist())


def test_a_view_is_bounded_by_its_frustum_its_range_and_the_walls():
    grid, camera = row_of_rooms().grid(), looking(0, 2, 2, 0).viewpoint.camera
    tiles = tiles_in_view(grid, camera, LENS, 320, 240)
    points = {"ahead": (3, 2), "through the door": (5.5, 2), "beside": (2.5, 3.5)}
    points |= {"behind": (1, 2), "behind the wall": (4.9, 3.3), "too far": (6.5, 2)}
    seen = [name for name, xy in points.items() if tile_at(xy) in tiles]
    assert seen == ["ahead", "through the door"]
    at_the_ceiling = Pose("map", "default", (2, 2, 1.5))
    assert not len(tiles_in_view(grid, at_the_ceiling, LENS, 320, 240))
