"""Stands furniture against the walls of a floor plan, and puts objects on its tables."""

import math
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from robomem_sim import meshes, people
from robomem_sim.floor_plans import FloorPlan, Rectangle
from robomem_sim.primitives import BUILDERS, COLOURS, Parts
from robomem_sim.things import Part, Thing, Xyz, bounds_of, rotation_about_z

_FINISHES = {
    "chair": ("brown", "black", "red"),
    "dining table": ("brown",),
    "refrigerator": ("white",),
    "potted plant": ("brown", "white"),
    "couch": ("grey", "blue", "brown"),
    "tv": ("black",),
}
_TABLE = "dining table"
_SPOTS_ON_A_TABLE_M = (-0.51, -0.17, 0.17, 0.51)
#: The floor that stays clear: before a doorway, before a table, and round a room's centre.
_DOOR_CLEARANCE_M, _TABLE_CLEARANCE_M, _CENTRE_CLEARANCE_M = 0.9, 0.9, 0.45
_GAP_M, _ATTEMPTS = 0.15, 30

#: A label, a colour, a position and a heading.
_Placing = tuple[str, str, Xyz, float]


class Furnisher:
    def __init__(self, plan: FloorPlan, rng: random.Random, mesh_folder: Path | None):
        self.things: list[Thing] = []
        self._plan, self._rng, self._mesh_folder = plan, rng, mesh_folder
        self._tables: dict[int, Thing] = {}
        self._known_parts: dict[tuple[str, str], Parts] = {}

    def furnish(self, room: int, groups: Sequence[tuple[str, ...]]) -> bool:
        """Return whether the furniture fits the room."""
        for _ in range(_ATTEMPTS):
            if placings := self._try_furnishing(room, groups):
                for placing in placings:
                    if (thing := self.put(*placing)).label == _TABLE:
                        self._tables[room] = thing
                return True
        return False

    def table_spots(self, room: int) -> list[tuple[Xyz, float]]:
        """Return the positions and headings for objects along the room's table, if it has one."""
        if (table := self._tables.get(room)) is None:
            return []
        rng, spots = self._rng, []
        (_, front_m, _), (_, _, top_m) = table.bounds
        for x in _SPOTS_ON_A_TABLE_M:
            own = [x + rng.uniform(-0.02, 0.02), front_m + rng.uniform(0.18, 0.4), top_m]
            xyz = tuple(table.to_world(np.array(own)).tolist())
            spots.append((xyz, table.yaw + rng.uniform(-0.6, 0.6)))
        return spots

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

    def _try_furnishing(self, number: int, groups: Sequence[tuple[str, ...]]) -> list[_Placing]:
        """Return a random arrangement, or none if a group finds no room in it."""
        room = self._plan.rooms[number]
        centre = Rectangle(*room.centre, *room.centre)
        clear = [centre.grown(_CENTRE_CLEARANCE_M, _CENTRE_CLEARANCE_M)]
        for _, gap in self._plan.doors:
            clear.append(gap.grown(*(_GAP_M if m else _DOOR_CLEARANCE_M for m in gap.size_m)))
        taken: list[Rectangle] = []
        placings = []
        for labels in groups:
            for _ in range(20):
                row, base, front = self._line_wall(room, labels)
                if not any(map(base.overlaps, clear + taken)) and not any(
                    map(front.overlaps, taken)
                ):
                    break
            else:
                return []
            placings += row
            taken.append(base)
            clear.append(front)
        return placings

    def _line_wall(
        self, room: Rectangle, labels: tuple[str, ...]
    ) -> tuple[list[_Placing], Rectangle, Rectangle]:
        """Line a group up anywhere. Also return the floor under it, and that to keep clear."""
        rng = self._rng
        kinds = [(label, rng.choice(_FINISHES.get(label, [""]))) for label in labels]
        kinds = kinds[:: rng.choice((1, -1))]
        sizes_m = [np.ptp(bounds_of(self._parts(*kind)), axis=0).tolist() for kind in kinds]
        length_m = sum(size[0] + _GAP_M for size in sizes_m)

        # In the wall's frame, the room's centre is the origin and the wall is at y = wall_m.
        quarter = rng.randrange(4)
        turn, wall_length_m = quarter * math.pi / 2, room.size_m[quarter % 2]
        wall_m = room.size_m[1 - quarter % 2] / 2 - 0.1

        def on_plan(x: float, y: float) -> Xyz:
            return tuple((rotation_about_z(turn) @ (x, y, 0) + (*room.centre, 0)).tolist())

        def floor(left: float, right: float, depth_m: float) -> Rectangle:
            ends = np.array([on_plan(left, wall_m), on_plan(right, wall_m - depth_m)])[:, :2]
            return Rectangle(*ends.min(axis=0).tolist(), *ends.max(axis=0).tolist())

        slack_m = max(0.0, (wall_length_m - length_m) / 2 - 0.1)
        x = rng.triangular(-slack_m, slack_m) - length_m / 2
        base = front = floor(x, x + length_m, max(size[1] for size in sizes_m) + _GAP_M)
        row = []
        for (label, colour), (width_m, depth_m, _) in zip(kinds, sizes_m, strict=True):
            middle, y = x + (width_m + _GAP_M) / 2, wall_m - depth_m / 2 - rng.uniform(0, 0.1)
            yaw = rng.uniform(-1, 1) * (0.3 if label == "chair" else 0.05)
            if label in people.PEOPLE:  # They turn to the middle of the room.
                y, yaw = y - 0.2, -math.atan2(middle, y)
                base = front = floor(x, x + length_m, 0.6)
            elif label == _TABLE:
                front = floor(x, x + width_m + _GAP_M, depth_m + _TABLE_CLEARANCE_M)
            row.append((label, colour, on_plan(middle, y), turn + yaw))
            x += width_m + _GAP_M
        return row, base, front

    def _parts(self, label: str, colour: str) -> Parts:
        if label in people.PEOPLE:
            return people.panel(label)
        if (label, colour) not in self._known_parts:
            is_mesh = self._mesh_folder and label in meshes.MODELS
            self._known_parts[label, colour] = (
                (meshes.mesh_part(self._mesh_folder, label),)
                if is_mesh
                else BUILDERS[label](COLOURS[colour])
            )
        return self._known_parts[label, colour]
