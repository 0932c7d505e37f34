"""The flat's occupancy grids: the map that a laser SLAM would make, and a keep-out mask."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace
from scipy import ndimage

from robomem.records.grid import FREE, OCCUPIED, UNKNOWN, Grid
from robomem_sim.things import Thing

_RESOLUTION_M, _MARGIN_M, _LASER_HEIGHT_M = 0.05, 0.5, 0.2
#: The shares of cells that are wrong: beside a surface, and on the open floor.
_ROUGHNESS, _SPECKLES, _OPEN_FLOOR_M = 0.12, 0.001, 0.7


def laser_map(things: Sequence[Thing], seed: int) -> Grid:
    """Return what a laser sees from the floor round the origin: of a table, only its legs.

    A scanned mesh is drawn as its whole box. What lies behind a surface is unknown.
    """
    grid, rng = _blank(things), np.random.default_rng(seed)
    solid = _covered(grid, (piece for thing in things for piece in _at_laser_height(thing)))
    regions, _ = ndimage.label(~solid)
    floor = regions == regions[grid.to_cell((0, 0))]
    clearance_m = ndimage.distance_transform_edt(floor) * grid.resolution_m
    chance = rng.random(floor.shape)
    rough = (clearance_m == grid.resolution_m) & (chance < _ROUGHNESS)
    open_floor = clearance_m > _OPEN_FLOOR_M

    grid.cells[floor] = FREE
    grid.cells[ndimage.binary_dilation(floor, np.ones((3, 3), bool)) & solid] = OCCUPIED
    grid.cells[rough | (open_floor & (chance < _SPECKLES))] = OCCUPIED
    grid.cells[open_floor & (chance > 1 - _SPECKLES)] = UNKNOWN
    return grid


def keepout_mask(things: Sequence[Thing]) -> Grid:
    """Return the whole outline of everything that stands, such as the table tops."""
    grid = _blank(things)
    standing = (thing for thing in things if not thing.is_floor)
    grid.cells[:] = np.where(_covered(grid, standing), OCCUPIED, FREE)
    return grid


def _blank(things: Sequence[Thing]) -> Grid:
    corners = np.concatenate([thing.footprint for thing in things if thing.is_floor])
    low, high = corners.min(axis=0) - _MARGIN_M, corners.max(axis=0) + _MARGIN_M
    width, height = np.ceil((high - low) / _RESOLUTION_M).astype(int)
    x, y = low.round(2).tolist()
    return Grid(np.full((height, width), UNKNOWN, np.int8), _RESOLUTION_M, (x, y, 0.0))


def _at_laser_height(thing: Thing) -> Iterable[Thing]:
    for part in thing.parts:
        piece = replace(thing, parts=(part,))
        low_m, high_m = piece.bounds[:, 2] + thing.xyz[2]
        if low_m <= _LASER_HEIGHT_M <= high_m:
            yield piece


def _covered(grid: Grid, things: Iterable[Thing]) -> np.ndarray:
    centres = grid.to_world(*np.indices(grid.cells.shape))
    covered = np.zeros(grid.cells.shape, bool)
    for thing in things:
        covered |= thing.floor_distance_m(centres) <= grid.resolution_m / 2
    return covered
