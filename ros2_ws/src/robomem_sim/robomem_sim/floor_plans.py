"""Floor plans of five shapes, with rectangular rooms of random sizes."""

import math
import random
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import NamedTuple

from robomem.records.geometry import Xy

_ROOM_SIDE_M, _CORRIDOR_WIDTH_M, _DOOR_WIDTH_M = (3.3, 4.6), (1.3, 1.7), (0.9, 1.3)
#: The least distance from a doorway to the end of the wall that it is in.
_JAMB_M = 0.15


class Rectangle(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def centre(self) -> Xy:
        return (self.left + self.right) / 2, (self.bottom + self.top) / 2

    @property
    def size_m(self) -> Xy:
        return self.right - self.left, self.top - self.bottom

    @property
    def corners(self) -> tuple[Xy, ...]:
        left, bottom, right, top = self
        return (left, bottom), (right, bottom), (right, top), (left, top)

    def grown(self, x_m: float, y_m: float) -> "Rectangle":
        return Rectangle(self.left - x_m, self.bottom - y_m, self.right + x_m, self.top + y_m)

    def intersection(self, other: "Rectangle") -> "Rectangle":
        """Return the part that both cover. A side is negative if they are apart."""
        return Rectangle(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def overlaps(self, other: "Rectangle") -> bool:
        return min(self.intersection(other).size_m) > 0


class Door(NamedTuple):
    #: The numbers of the two rooms.
    rooms: tuple[int, int]
    #: The opening, which has no thickness.
    gap: Rectangle


class FloorPlan(NamedTuple):
    shape: str
    #: The rooms out to the middle of their walls, in the order of a tour. A corridor comes last.
    rooms: list[Rectangle]
    doors: list[Door]
    has_corridor: bool

    def doors_from(self, start: int) -> list[float]:
        """Return, for each room, the number of doors on the shortest way there from `start`."""
        counts = [0 if room == start else math.inf for room in range(len(self.rooms))]
        for _ in self.rooms:
            for (one, other), _gap in self.doors:
                counts[one] = min(counts[one], counts[other] + 1)
                counts[other] = min(counts[other], counts[one] + 1)
        return counts


#: A shape's rooms, and the pairs of them that have a door between them.
_Shape = tuple[list[Rectangle], list[tuple[int, int]]]


def make_floor_plan(seed: int, rng: random.Random) -> FloorPlan:
    """Return a plan whose shape is chosen by `seed`, so that any five seeds in a row give all."""
    shape = list(_SHAPES)[seed % len(_SHAPES)]
    rooms, pairs = _SHAPES[shape](rng)
    doors = [Door((a, b), _doorway(rooms[a].intersection(rooms[b]), rng)) for a, b in pairs]
    return FloorPlan(shape, rooms, doors, "corridor" in shape)


def _doorway(wall: Rectangle, rng: random.Random) -> Rectangle:
    length_m = max(wall.size_m)
    width_m = min(rng.uniform(*_DOOR_WIDTH_M), length_m - 2 * _JAMB_M)
    start_m = rng.uniform(_JAMB_M, length_m - _JAMB_M - width_m)
    if wall.size_m[0] > wall.size_m[1]:
        return wall._replace(left=wall.left + start_m, right=wall.left + start_m + width_m)
    return wall._replace(bottom=wall.bottom + start_m, top=wall.bottom + start_m + width_m)


def _side_m(rng: random.Random) -> float:
    return rng.uniform(*_ROOM_SIDE_M)


def _strip(rng: random.Random, count: int, y: float, direction: int) -> list[Rectangle]:
    """Return rooms side by side from x = 0, above the line `y` or, for a direction of -1, below."""
    rooms = []
    for left, right in pairwise(accumulate((_side_m(rng) for _ in range(count)), initial=0.0)):
        bottom, top = sorted((y, y + direction * _side_m(rng)))
        rooms.append(Rectangle(left, bottom, right, top))
    return rooms


def _row(rng: random.Random) -> _Shape:
    return _strip(rng, 4, 0, 1), [(0, 1), (1, 2), (2, 3)]


def _ell(rng: random.Random) -> _Shape:
    first, corner = _strip(rng, 2, 0, -1)
    last = Rectangle(corner.left, 0, corner.left + _side_m(rng), _side_m(rng))
    return [first, corner, last], [(0, 1), (1, 2)]


def _square(rng: random.Random) -> _Shape:
    rooms = [
        Rectangle(0, 0, 0, 0)._replace(**{across: x * _side_m(rng), along: y * _side_m(rng)})
        for across, x, along, y in (
            ("left", -1, "bottom", -1),
            ("right", 1, "bottom", -1),
            ("right", 1, "top", 1),
            ("left", -1, "top", 1),
        )
    ]
    return rooms, [(0, 1), (1, 2), (2, 3), (3, 0)][: rng.choice((3, 4))]


def _central_corridor(rng: random.Random) -> _Shape:
    width_m = rng.uniform(*_CORRIDOR_WIDTH_M)
    below, above = _strip(rng, 2, 0, -1), _strip(rng, 2, width_m, 1)
    corridor = Rectangle(0, 0, max(below[1].right, above[1].right), width_m)
    return [below[0], *above, below[1], corridor], [(room, 4) for room in range(4)]


def _side_corridor(rng: random.Random) -> _Shape:
    width_m = rng.uniform(*_CORRIDOR_WIDTH_M)
    rooms = _strip(rng, 3, width_m, 1)
    corridor = Rectangle(0, 0, rooms[-1].right, width_m)
    end = Rectangle(corridor.right, 0, corridor.right + _side_m(rng), _side_m(rng))
    return [*rooms, end, corridor], [(room, 4) for room in range(4)]


_SHAPES: dict[str, Callable[[random.Random], _Shape]] = {
    "side corridor": _side_corridor,
    "L": _ell,
    "central corridor": _central_corridor,
    "square": _square,
    "row": _row,
}
