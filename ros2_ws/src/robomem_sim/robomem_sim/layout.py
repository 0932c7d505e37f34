"""Generates a furnished flat from a seed, and chooses the objects to move and to remove."""

import random
from itertools import permutations
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from robomem.records.errors import BadInput
from robomem_sim.floor_plans import FloorPlan, Xy, make_floor_plan
from robomem_sim.furniture import Furnisher
from robomem_sim.things import Thing
from robomem_sim.walls import HALF_WALL_M, floors_and_walls

CORRIDOR = "corridor"
#: Each room's furniture and people, in groups that stand side by side against a wall. A flat of
#: three rooms has no lounge.
_ROOMS = {
    "kitchen": (
        ("chair", "dining table", "chair"),
        ("refrigerator",),
        ("astronaut",),
        ("potted plant",),
    ),
    "living room": (("couch",), ("dining table", "chair"), ("potted plant",)),
    "study": (("dining table", "chair"), ("admiral",), ("tv",)),
    "lounge": (("couch",), ("chair",), ("potted plant",)),
}
_SMALL_OBJECTS = (
    *(("cup", colour) for colour in ("red", "blue", "yellow")),
    *(("bottle", colour) for colour in ("green", "blue")),
    ("vase", "red"),
    ("laptop", "grey"),
)
_SMALL_MESHES = ("cup", "bottle", "bowl", "banana", "apple", "vase")
#: These are no COCO classes, so only the open-vocabulary detector can find them.
_OUTSIDE_COCO = (("kettle", "green"), ("candle", "white"), ("toolbox", "red"))
#: A robot's map is seldom square to the walls.
_MAX_SKEW_RAD = 0.15
#: Doorways can leave a small room no wall for its furniture, so another plan is then drawn.
_MAX_PLANS = 100


class Room(msgspec.Struct, frozen=True):
    name: str
    #: The corners of the floor between the walls.
    outline: tuple[Xy, ...]

    @property
    def centre(self) -> Xy:
        x, y = np.mean(self.outline, axis=0).tolist()
        return x, y


class Layout(msgspec.Struct, frozen=True):
    seed: int
    shape: str
    #: In the order of the tour, which starts at the origin. A corridor comes last, and is no stop.
    rooms: tuple[Room, ...]
    things: tuple[Thing, ...]
    #: The object that is moved, at its new pose.
    moved: Thing
    #: The name of the thing that is taken away.
    removed: str


def viewpoints(rooms: tuple[Room, ...]) -> list[Xy]:
    """Return the spots from which to look round the rooms."""
    return [room.centre for room in rooms if room.name != CORRIDOR]


def make_layout(seed: int, mesh_folder: Path | None = None) -> Layout:
    """Generate the layout for a seed.

    One object moves to a table in another room, and its neighbour is taken away. With an even
    seed, the moved object is one outside COCO.
    """
    rng = random.Random(seed)
    for _attempt in range(_MAX_PLANS):
        plan = make_floor_plan(seed, rng)
        count = len(plan.rooms) - plan.has_corridor
        names = rng.sample(list(_ROOMS)[:count], count)
        furnisher = Furnisher(plan, rng, mesh_folder)
        if all(furnisher.furnish(room, _ROOMS[name]) for room, name in enumerate(names)):
            break
    else:
        raise BadInput("the furniture is too large for the rooms")

    spots = {room: found for room in range(count) if (found := furnisher.table_spots(room))}
    old_room, new_room = rng.choice(_moves_out_of_sight(plan, list(spots), count - 1))
    new_xyz, new_yaw = spots[new_room].pop(rng.randrange(len(spots[new_room])))
    first = rng.randrange(len(spots[old_room]) - 1)
    neighbours = rng.sample([spots[old_room].pop(first) for _ in range(2)], 2)
    rest = [spot for on_table in spots.values() for spot in on_table]
    kinds = [(label, "") for label in _SMALL_MESHES] if mesh_folder else _SMALL_OBJECTS
    moved_kind = rng.choice(kinds if seed % 2 else _OUTSIDE_COCO)
    others = [kind for kind in (*kinds, *_OUTSIDE_COCO) if kind != moved_kind]
    moved, removed, *_ = (
        furnisher.put(*kind, *spot)
        for kind, spot in zip(
            (moved_kind, *rng.sample(others, len(others))),
            (*neighbours, *rng.sample(rest, len(rest))),
            strict=False,
        )
    )

    start = Thing("start", "", (), (*plan.rooms[0].centre, 0.0), rng.uniform(-1, 1) * _MAX_SKEW_RAD)

    def on_map(thing: Thing) -> Thing:
        xyz = tuple(start.to_local(np.array(thing.xyz)).tolist())
        return replace(thing, xyz=xyz, yaw=thing.yaw - start.yaw)

    rooms = []
    for name, room in zip((*names, CORRIDOR), plan.rooms, strict=False):
        corners = np.pad(room.grown(-HALF_WALL_M, -HALF_WALL_M).corners, ((0, 0), (0, 1)))
        rooms.append(Room(name, tuple((x, y) for x, y, _ in start.to_local(corners).tolist())))
    things = tuple(map(on_map, (*floors_and_walls(plan, rng), *furnisher.things)))
    moved = on_map(replace(moved, xyz=new_xyz, yaw=new_yaw))
    return Layout(seed, plan.shape, tuple(rooms), things, moved, removed.name)


def _moves_out_of_sight(plan: FloorPlan, rooms: list[int], robot: int) -> list[tuple[int, int]]:
    """Return the moves between `rooms` that the robot cannot see from the room `robot`.

    Nor does its way from there to the old room lead through the new one.
    """
    doors = plan.doors_from(robot)
    return [
        (old, new)
        for old, new in permutations(rooms, 2)
        if old != robot and doors[new] + plan.doors_from(new)[old] > doors[old]
    ]
