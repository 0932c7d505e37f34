"""Chooses the pose on a grid from which to reach a thing."""

import math
from dataclasses import dataclass

import numpy as np

from robomem.language.lengths import metres
from robomem.recall.navigation.floor_space import FloorSpace, region_mask
from robomem.recall.navigation.robot import NoPose, floor_pose
from robomem.records.entities import Region
from robomem.records.geometry import Pose, Position

#: A pose may be this much nearer, or further, than the stand-off. A large thing adds its radius.
_NEARER_M, _FURTHER_M = 0.1, 0.29
#: If there is no such pose, one is sought this much further out, to say what would work.
_ADVICE_M = 1.5
#: The allowance for a position's error, and for a line of sight that meets furniture at an angle.
GAP_M, _SLANT_M = 0.15, 0.3
#: A pose costs its distance from the stand-off. These are the further costs, in the same metres: of
#: a radian round the thing from where it was seen, of a metre under a table's top or under a
#: doubtful one, and of a metre less than `_SPARE_M` to an obstacle.
_TURN_COST, _OVERHANG_COST, _DOUBTFUL_COST, _TIGHT_COST, _SPARE_M = 0.15, 6.0, 0.7, 1.5, 0.1
_BATCH = 64


@dataclass(frozen=True)
class Target:
    position: Position
    seen_from: Pose | None = None
    #: Half its width. The centre of a bed is further from any free floor than a cup is.
    radius_m: float = 0.0
    #: The outline of the room that it is in, which tells the side of the wall if no view does.
    room: Region | None = None


def approach(space: FloorSpace, target: Target, start: np.ndarray, stand_off_m: float) -> Pose:
    """Return a free pose that is reachable from `start`, in sight of the target and facing it."""
    grid, xy = space.grid, target.position.xyz[:2]
    furthest_m = stand_off_m + _FURTHER_M + target.radius_m * (target.radius_m > _FURTHER_M)
    cells = space.cells_near(xy, furthest_m + _ADVICE_M)
    distances_m = np.linalg.norm(cells - xy, axis=1)
    cells = cells[distances_m >= max(stand_off_m - _NEARER_M, grid.resolution_m)]
    if not len(cells):
        raise NoPose("the map has no free floor near it")
    side = _open_side(space, target)
    cells = cells[space.is_reachable(cells, start)]
    distances_m = np.linalg.norm(cells - xy, axis=1)
    costs = np.abs(distances_m - stand_off_m) + _OVERHANG_COST * space.overhang_m(cells)
    costs += _DOUBTFUL_COST * space.overhang_m(cells, doubtful=True)
    spare_m = grid.sample(grid.clearance_m, cells, 0) - space.radius_m
    costs += _TIGHT_COST * np.maximum(_SPARE_M - spare_m, 0)
    if (side_m := float(np.linalg.norm(side - xy))) > grid.resolution_m:
        cosines = (cells - xy) @ (side - xy) / (distances_m * side_m)
        costs += _TURN_COST * np.arccos(np.clip(cosines, -1, 1))
    # Those that are too far come last, nearest first.
    order = np.lexsort((costs, np.where(distances_m > furthest_m, distances_m, 0)))
    for first in range(0, len(order), _BATCH):
        batch = order[first : first + _BATCH]
        in_sight = space.hidden_m(cells[batch], side) == 0
        in_sight &= space.hidden_m(cells[batch], xy) <= side_m + _SLANT_M
        if not in_sight.any():
            continue
        best = batch[in_sight.argmax()]
        if distances_m[best] > furthest_m:
            raise NoPose(f"the nearest free pose in sight of it is {metres(distances_m[best])} off")
        (x, y), (dx, dy) = cells[best], xy - cells[best]
        return floor_pose(grid.frame, grid.map_id, x, y, math.atan2(dy, dx))
    raise NoPose("I cannot get to any free floor that is near it and in sight of it")


def enter(space: FloorSpace, region: Region, centre: Position, start: np.ndarray) -> Pose:
    """Return the free and reachable pose in a place that is nearest to its centre."""
    grid, xy = space.grid, centre.xyz[:2]
    reach_m = np.linalg.norm(np.array(region.points_xy) - xy, axis=1).max() + region.radius_m
    cells = space.cells_near(xy, reach_m)
    is_inside = grid.sample(region_mask(grid, [region]), cells, False)
    cells = cells[is_inside & space.is_reachable(cells, start)]
    if not len(cells):
        raise NoPose("I cannot get to any free floor in it")
    costs = np.linalg.norm(cells - xy, axis=1) + _OVERHANG_COST * space.overhang_m(cells)
    x, y = cells[costs.argmin()]
    return floor_pose(grid.frame, grid.map_id, x, y, math.atan2(y - start[1], x - start[0]))


def _open_side(space: FloorSpace, target: Target) -> np.ndarray:
    """Return a point on the open floor that is on the same side of any wall as the target."""
    grid, xy = space.grid, target.position.xyz[:2]
    if target.seen_from is not None and grid.holds(target.seen_from):
        return space.open_side(xy, np.array(target.seen_from.xyz[:2]), GAP_M)
    if not space.is_opaque(xy):
        return xy
    cells = space.cells_near(xy, target.radius_m + _ADVICE_M)
    if target.room is not None:
        is_inside = grid.sample(region_mask(grid, [target.room]), cells, False)
        cells = cells[is_inside] if is_inside.any() else cells
    if not len(cells):
        raise NoPose("the map has no free floor near it")
    return cells[np.linalg.norm(cells - xy, axis=1).argmin()]
