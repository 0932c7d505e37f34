"""Builds the floors and walls of a floor plan."""

import random
from itertools import pairwise

from robomem_sim.floor_plans import FloorPlan, Rectangle
from robomem_sim.things import Part, Rgb, Thing

#: Each room has its own half of a wall, in its own colour.
HALF_WALL_M = 0.05
_HEIGHT_M = 2.2


def floors_and_walls(plan: FloorPlan, rng: random.Random) -> list[Thing]:
    things = []
    for number, room in enumerate(plan.rooms):
        paint = rng.uniform(0.75, 0.9), rng.uniform(0.75, 0.85), rng.uniform(0.68, 0.85)
        floor = Part("box", (*room.size_m, 0.1), (0, 0, -0.05), file="floor.png")
        things.append(Thing(f"floor_{number}", "", (floor,), (*room.centre, 0.0)))
        gaps = [door.gap for door in plan.doors if number in door.rooms]
        for start, end in pairwise((*room.corners, room.corners[0])):
            for piece in _between_doors(Rectangle(*min(start, end), *max(start, end)), gaps):
                across_m = (HALF_WALL_M if side_m == 0 else 0 for side_m in piece.size_m)
                inner_half = piece.grown(*across_m).intersection(room)
                things.append(_wall(f"wall_{len(things)}", inner_half, paint))
    return things


def _between_doors(side: Rectangle, gaps: list[Rectangle]) -> list[Rectangle]:
    own = sorted(gap for gap in gaps if side.intersection(gap) == gap)
    starts = [side[:2], *(gap[2:] for gap in own)]
    ends = [*(gap[:2] for gap in own), side[2:]]
    return [Rectangle(*start, *end) for start, end in zip(starts, ends, strict=True)]


def _wall(name: str, base: Rectangle, paint: Rgb) -> Thing:
    wall = Part("box", (*base.size_m, _HEIGHT_M), (0, 0, _HEIGHT_M / 2), paint)
    skirting = Part("box", (*base.grown(0.01, 0.01).size_m, 0.08), (0, 0, 0.04))
    return Thing(name, "", (wall, skirting), (*base.centre, 0.0))
