"""Floor plans with known rooms, and the occupancy grids that a laser would make of them."""

import math
import zlib
from dataclasses import dataclass, field
from itertools import chain, combinations
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace
from PIL import Image
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from robomem.memory.localisation.registration import floor_transform
from robomem.records.entities import Region
from robomem.records.geometry import Pose, Position, Viewpoint
from robomem.records.grid import FREE, OCCUPIED, UNKNOWN, Grid
from robomem.records.region_geometry import covers
from tests.support.percepts import CAMERA, thing, view

CELL_M = 0.05
_MARGIN_M = 1.0
#: Left, bottom, right and top, in metres.
Box = tuple[float, float, float, float]


@dataclass
class Plan:
    #: Each room is one or more boxes, which run to the middle of its walls.
    rooms: list[list[Box]]
    #: Each doorway is a box that is cut out of the walls.
    doorways: list[Box]
    furniture: list[Box] = field(default_factory=list)
    wall_m: float = 0.1

    def truth(self) -> Grid:
        """Return a grid whose cells are room numbers from 1, with 0 for walls and outside."""
        boxes = np.array([box for room in self.rooms for box in room])
        low, high = boxes[:, :2].min(axis=0) - _MARGIN_M, boxes[:, 2:].max(axis=0) + _MARGIN_M
        cells = np.zeros(np.rint((high - low) / CELL_M).astype(int)[::-1], np.int8)
        grid = Grid(cells, CELL_M, (float(low[0]), float(low[1]), 0.0))
        side = 2 * round(self.wall_m / 2 / CELL_M) + 1
        for number, room in enumerate(self.rooms, 1):
            cells[ndimage.minimum_filter(_mask(grid, room), side)] = number
        return grid

    def grid(self, map_id: str = "default") -> Grid:
        """Return the exact grid: walls and furniture are occupied, and the outside is unknown."""
        truth = self.truth()
        free = (truth.cells > 0) | _mask(truth, self.doorways)
        is_built = ndimage.maximum_filter(free, 2 * round(self.wall_m / CELL_M) + 1)
        cells = np.where(is_built, OCCUPIED, UNKNOWN).astype(np.int8)
        cells[free & ~_mask(truth, self.furniture)] = FREE
        return Grid.from_occupancy(cells, CELL_M, truth.origin, map_id=map_id)


def _mask(grid: Grid, boxes: list[Box]) -> np.ndarray:
    mask = np.zeros(grid.cells.shape, bool)
    for box in boxes:
        (top, bottom), (left, right) = grid.to_cell(np.reshape(box, (2, 2)) + CELL_M / 2)
        mask[top:bottom, left:right] = True
    return mask


def row_of_rooms(count: int = 3) -> Plan:
    """Rooms of 4 m square along x from the origin, with doorways 1 m wide around y = 2."""
    return Plan(
        [[(4.0 * n, 0.0, 4.0 * n + 4, 4.0)] for n in range(count)],
        [(4.0 * n - 0.2, 1.5, 4.0 * n + 0.2, 2.5) for n in range(1, count)],
    )


def random_plan(rng: np.random.Generator) -> Plan:
    """Return a furnished flat. Most have a corridor, and some an L-shaped room or outline."""
    width, height = rng.uniform(8, 14), rng.uniform(7, 11)
    rooms: list[list[Box]] = []
    wings = [(0.0, 0.0, width, height)]
    if rng.random() < 0.6:
        low = rng.uniform(2.8, height - 4.2)
        high, start = low + rng.uniform(1.2, 1.8), rng.choice([0.0, rng.uniform(3, 4.5)])
        rooms.append([(start, low, width, high)])
        wings = [(start, 0.0, width, low), (start, high, width, height)]
        wings += [(0.0, 0.0, start, height)] if start else []
    first = len(rooms)
    rooms += [[box] for wing in wings for box in _split(rng, wing)]
    if rng.random() < 0.3 and rooms[-1][0][2:] == (width, height):
        rooms.pop()
    if rng.random() < 0.5:
        for one, other in combinations(rooms[first:], 2):
            if (wall := _shared_wall(one[0], other[0])) and _length(wall) > 2.4:
                one += other
                rooms.remove(other)
                break
    plan = Plan(rooms, [], wall_m=rng.choice([0.1, 0.1, 0.2, 0.3]))
    _add_doorways(rng, plan)
    _furnish(rng, plan, rooms[first:])
    return plan


def _split(rng: np.random.Generator, box: Box) -> list[Box]:
    left, bottom, right, top = box
    if max(right - left, top - bottom) < rng.uniform(5.2, 7):
        return [box]
    if right - left > top - bottom:
        x = rng.uniform(left + 2.4, right - 2.4)
        return _split(rng, (left, bottom, x, top)) + _split(rng, (x, bottom, right, top))
    y = rng.uniform(bottom + 2.4, top - 2.4)
    return _split(rng, (left, bottom, right, y)) + _split(rng, (left, y, right, top))


def _shared_wall(one: Box, other: Box) -> Box | None:
    wall = (*np.maximum(one[:2], other[:2]), *np.minimum(one[2:], other[2:]))
    return wall if wall[0] <= wall[2] and wall[1] <= wall[3] and _length(wall) > 1.15 else None


def _length(wall: Box) -> float:
    return wall[2] - wall[0] + wall[3] - wall[1]


def _add_doorways(rng: np.random.Generator, plan: Plan) -> None:
    group = list(range(len(plan.rooms)))
    for (i, one), (j, other) in combinations(enumerate(plan.rooms), 2):
        wall = next(filter(None, (_shared_wall(a, b) for a in one for b in other)), None)
        if wall is None or (group[i] == group[j] and rng.random() > 0.15):
            continue
        group = [group[i] if each == group[j] else each for each in group]
        space_m = _length(wall) - plan.wall_m
        width_m = min(rng.uniform(0.8, 1.4), space_m)
        offset_m = plan.wall_m / 2 + rng.uniform(0, space_m - width_m)
        x, y = wall[:2]
        if wall[0] == wall[2]:
            plan.doorways.append((x - 0.2, y + offset_m, x + 0.2, y + offset_m + width_m))
        else:
            plan.doorways.append((x + offset_m, y - 0.2, x + offset_m + width_m, y + 0.2))


def _furnish(rng: np.random.Generator, plan: Plan, rooms: list[list[Box]]) -> None:
    def is_clear(box: Box, others: list[Box], gap_m: float) -> bool:
        return all(
            max(o[0] - box[2], box[0] - o[2], o[1] - box[3], box[1] - o[3]) > gap_m for o in others
        )

    for room in chain.from_iterable(rooms):
        low, high = np.array(room[:2]) + plan.wall_m / 2, np.array(room[2:]) - plan.wall_m / 2
        for _ in range(rng.integers(2, 7)):
            kinds = [(2.0, 0.9), (2.0, 1.5), (1.2, 0.4), (1.8, 0.6), (0.7, 0.7), (1.4, 0.8)]
            size = rng.permutation(kinds[rng.integers(len(kinds))])
            if (size > high - low - 0.8).any():
                continue
            corner = rng.uniform(low, high - size)
            for axis in range(2):
                if rng.random() < 0.55:
                    corner[axis] = rng.choice([low[axis], high[axis] - size[axis]])
            box = (*corner, *(corner + size))
            if not (is_clear(box, plan.doorways, 0.5) and is_clear(box, plan.furniture, 0.6)):
                continue
            if rng.random() < 0.25:  # A table, of which a laser sees the legs.
                legs = [(x, y) for x in (box[0], box[2] - 0.06) for y in (box[1], box[3] - 0.06)]
                plan.furniture += [(x, y, x + 0.06, y + 0.06) for x, y in legs]
            else:
                plan.furniture.append(box)


def as_scanned(plan: Plan, rng: np.random.Generator) -> tuple[Grid, Grid]:
    """Return a noisy map with only the surfaces that a laser sees, turned at random, and truth."""
    exact, truth = plan.grid(), plan.truth()
    size = math.ceil(math.hypot(*exact.cells.shape))
    turn = cv2.getRotationMatrix2D((size / 2, size / 2), rng.choice([0, rng.uniform(0, 90)]), 1)
    turn[:, 2] += turn[:, :2] @ ((size - np.array(exact.cells.shape[::-1])) // 2)

    def turned(cells: np.ndarray) -> np.ndarray:
        return cv2.warpAffine(cells.astype(np.uint8), turn, (size, size), flags=cv2.INTER_NEAREST)

    free = turned(exact.free) > 0
    # The robot passes only where it fits, and sees what is within 1.5 m of there.
    passable = ndimage.distance_transform_edt(free) > 0.25 / CELL_M
    free = ndimage.binary_dilation(passable, np.ones((3, 3)), iterations=30, mask=free)
    surface = ndimage.binary_dilation(free, np.ones((3, 3))) & ~free
    rough = ndimage.binary_dilation(surface) & (rng.random(free.shape) < 0.2)
    cells = np.where(free, FREE, UNKNOWN).astype(np.int8)
    cells[surface | rough | (free & (rng.random(free.shape) < 0.001))] = OCCUPIED
    cells[surface & (rng.random(free.shape) < 0.03)] = FREE
    cells[free & (rng.random(free.shape) < 0.002)] = UNKNOWN
    origin = (*rng.uniform(-10, 0, 2).tolist(), rng.uniform(-math.pi, math.pi))
    return Grid(cells, CELL_M, origin), Grid(turned(truth.cells).astype(np.int8), CELL_M, origin)


def room_ious(rooms: list[Region], truth: Grid) -> list[float]:
    """Return each true room's IoU with the outline that is matched to it, one to one, or 0."""
    points = truth.to_world(*np.indices(truth.cells.shape))
    found = [covers(room, points) for room in rooms]
    true = [truth.cells == number for number in range(1, truth.cells.max() + 1)]
    ious = np.array(
        [[(t & f).sum() / (t | f).sum() for f in found] + [0] * len(true) for t in true]
    )
    return ious[linear_sum_assignment(ious, maximize=True)].tolist()


def save_map(grid: Grid, path: Path) -> Path:
    """Write Nav2's YAML file and its image, and return the path of the first."""
    shades = np.select([grid.cells == FREE, grid.cells == OCCUPIED], [254, 0], 205)
    Image.fromarray(shades[::-1].astype(np.uint8)).save(path.with_suffix(".pgm"))
    path.write_text(
        f"image: {path.stem}.pgm\nmode: trinary\nresolution: {grid.resolution_m}\n"
        f"origin: {list(grid.origin)}\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    return path


def looking(seconds: float, x: float, y: float, yaw_deg: float, things=(), map_id="default"):
    """Return a view from a robot whose camera is 1 m up and 56 degrees wide.

    `things` are (label, x, y), each 0.9 m above the floor.
    """
    robot = floor_transform(x, y, math.radians(yaw_deg))
    camera = Pose.from_matrix(robot @ CAMERA.matrix, "map", map_id)
    seen = []
    for label, *xy in things:
        xyz = tuple(camera.to_body(Position("map", map_id, *xy, 0.9)).tolist())
        name = f"{label} {xy}"
        seen.append(thing(name, zlib.crc32(name.encode()) % 10**6, label, camera_xyz=xyz))
    viewpoint = Viewpoint(robot=Pose.from_matrix(robot, "map", map_id), camera=camera)
    return replace(view(seconds, seen), viewpoint=viewpoint)


def turning(seconds: float, x: float, y: float) -> list:
    """Return the views of a full turn on the spot, which takes 12 s."""
    return [looking(seconds + step, x, y, 30 * step) for step in range(12)]
