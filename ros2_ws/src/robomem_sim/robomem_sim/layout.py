"""Generates a three-room flat from a seed, and chooses the objects to move and to remove."""

import math
import random
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from robomem_sim import meshes, people
from robomem_sim.primitives import BUILDERS, COLOURS, Parts
from robomem_sim.things import Part, Thing, Xyz, bounds_of

#: The rooms stand in a row, centred at x = 0, one length and two lengths. The doorways are on the x
#: axis.
ROOM_LENGTH_M, ROOM_WIDTH_M = 3.6, 4.2
_DOORWAY_M, _WALL_HEIGHT_M = 1.7, 2.2
#: The furniture and people along each of a room's two long walls, in order.
_ROOMS = {
    "kitchen": (("chair", "dining table", "chair"), ("refrigerator", "astronaut", "potted plant")),
    "living room": (("couch", "potted plant"), ("dining table", "chair")),
    "study": (("dining table", "chair"), ("admiral", "tv")),
}
_FINISHES = {
    "chair": ("brown", "black", "red"),
    "dining table": ("brown",),
    "refrigerator": ("white",),
    "potted plant": ("brown", "white"),
    "couch": ("grey", "blue", "brown"),
    "tv": ("black",),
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
_SPOTS_ON_A_TABLE_M = (-0.51, -0.17, 0.17, 0.51)


class Layout(msgspec.Struct, frozen=True):
    seed: int
    things: tuple[Thing, ...]
    #: The object that is moved, at its new pose.
    moved: Thing
    #: The name of the thing that is taken away.
    removed: str


def room_of(x_m: float) -> int:
    return round(x_m / ROOM_LENGTH_M)


def make_layout(seed: int, mesh_folder: Path | None = None) -> Layout:
    """Generate the layout for a seed.

    The first patrol ends in the last room, so the objects change in the other two, out of view.
    With an even seed, the moved object is one outside COCO.
    """
    furnisher = _Furnisher(seed, mesh_folder)
    rng = furnisher.rng
    for room, sides in enumerate(rng.sample(list(_ROOMS.values()), len(_ROOMS))):
        for side, labels in zip(rng.sample((1, -1), 2), sides, strict=True):
            furnisher.line_wall(room, side, labels)

    spots = furnisher.table_spots()
    # The second patrol ends in the first room, so the robot has to drive to an object in the middle
    # room.
    new_spot = next(spot for spot in spots if room_of(spot[0][0]) == 1)
    spots.remove(new_spot)
    kinds = [(label, "") for label in _SMALL_MESHES] if mesh_folder else _SMALL_OBJECTS
    moved_kind = rng.choice(kinds if seed % 2 else _OUTSIDE_COCO)
    old_spot = next(spot for spot in spots if room_of(spot[0][0]) == 0)
    spots.remove(old_spot)
    moved = furnisher.put(*moved_kind, *old_spot)
    others = (kind for kind in (*kinds, *_OUTSIDE_COCO) if kind != moved_kind)
    carried = [furnisher.put(*kind, *spot) for kind, spot in zip(others, spots, strict=False)]
    removed = rng.choice([t for t in carried if room_of(t.xyz[0]) < 2])
    return Layout(
        seed,
        (*_floors_and_walls(rng), *furnisher.things),
        replace(moved, xyz=new_spot[0], yaw=new_spot[1]),
        removed.name,
    )


class _Furnisher:
    def __init__(self, seed: int, mesh_folder: Path | None):
        self.rng = random.Random(seed)
        self.things: list[Thing] = []
        self._mesh_folder = mesh_folder

    def line_wall(self, room: int, side: int, labels: tuple[str, ...]) -> None:
        rng = self.rng
        row = [(label, rng.choice(_FINISHES.get(label, [""]))) for label in labels]
        row = row[:: rng.choice((1, -1))]
        sizes_m = [np.ptp(bounds_of(self._parts(*kind)), axis=0) for kind in row]
        gap_m = min(0.4, (ROOM_LENGTH_M - 0.3 - sum(size[0] for size in sizes_m)) / len(row))
        length_m = sum(size[0] + gap_m for size in sizes_m) - gap_m
        x = room * ROOM_LENGTH_M - length_m / 2 + rng.uniform(-0.3, 0.3) * gap_m
        for (label, colour), (width_m, depth_m, _) in zip(row, sizes_m, strict=True):
            y = side * (ROOM_WIDTH_M / 2 - 0.1 - depth_m / 2 - rng.uniform(0, 0.1))
            yaw = (side < 0) * math.pi + rng.uniform(-1, 1) * (0.4 if label == "chair" else 0.05)
            self.put(label, colour, (float(x + width_m / 2), float(y), 0.0), yaw)
            x += width_m + gap_m

    def table_spots(self) -> list[tuple[Xyz, float]]:
        """Return the positions and headings for objects on the tables, in random order."""
        rng, spots = self.rng, []
        for table in self.things:
            if table.label != "dining table":
                continue
            (_, front_m, _), (_, _, top_m) = table.bounds
            for x in _SPOTS_ON_A_TABLE_M:
                own = [x + rng.uniform(-0.02, 0.02), front_m + rng.uniform(0.18, 0.4), top_m]
                xyz = tuple(table.to_world(np.array(own)).tolist())
                spots.append((xyz, table.yaw + rng.uniform(-0.6, 0.6)))
        return rng.sample(spots, len(spots))

    def put(self, label: str, colour: str, xyz: Xyz, yaw: float) -> Thing:
        parts = self._parts(label, colour)
        if label in people.PEOPLE:
            thing = Thing(label, "person", parts, xyz, yaw)
        else:
            colour = meshes.MODELS[label][1] if parts[0].shape == "mesh" else colour
            name = f"{label.replace(' ', '_')}_{len(self.things)}"
            thing = Thing(name, label, parts, xyz, yaw, colour)
        if label == "tv":
            stand = Part("box", (0.9, 0.3, 0.5), (0, 0, 0.25), (0.8, 0.78, 0.72))
            self.things.append(Thing("tv_stand", "", (stand,), xyz, yaw))
            thing = replace(thing, xyz=(xyz[0], xyz[1], 0.5))
        self.things.append(thing)
        return thing

    def _parts(self, label: str, colour: str) -> Parts:
        if label in people.PEOPLE:
            return people.panel(label)
        if self._mesh_folder and label in meshes.MODELS:
            return (meshes.mesh_part(self._mesh_folder, label),)
        return BUILDERS[label](COLOURS[colour])


def _floors_and_walls(rng: random.Random) -> list[Thing]:
    """Return the floors and the walls."""
    things = []

    def wall(x: float, y: float, length_x_m: float, length_y_m: float, rgb: Xyz) -> None:
        size_m = length_x_m, length_y_m, _WALL_HEIGHT_M
        skirting = Part("box", (length_x_m + 0.02, length_y_m + 0.02, 0.08), (0, 0, 0.04))
        parts = Part("box", size_m, (0, 0, _WALL_HEIGHT_M / 2), rgb), skirting
        things.append(Thing(f"wall_{len(things)}", "", parts, (x, y, 0.0)))

    stub_m = (ROOM_WIDTH_M - _DOORWAY_M) / 2
    for room in range(len(_ROOMS)):
        x = room * ROOM_LENGTH_M
        paint = rng.uniform(0.75, 0.9), rng.uniform(0.75, 0.85), rng.uniform(0.68, 0.85)
        floor = Part("box", (ROOM_LENGTH_M, ROOM_WIDTH_M, 0.1), (0, 0, -0.05), file="floor.png")
        things.append(Thing(f"floor_{room}", "", (floor,), (x, 0.0, 0.0)))
        for side in (1, -1):
            wall(x, side * ROOM_WIDTH_M / 2, ROOM_LENGTH_M, 0.1, paint)
            if room:
                wall(x - ROOM_LENGTH_M / 2, side * (ROOM_WIDTH_M - stub_m) / 2, 0.1, stub_m, paint)
        if room != 1:
            wall(x + (room - 1) * ROOM_LENGTH_M / 2, 0.0, 0.1, ROOM_WIDTH_M, paint)
    return things
