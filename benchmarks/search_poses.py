"""Approach and search poses in drawn flats, with a camera that is only geometry; and their cost.

python -m benchmarks.search_poses [--first SEED] [--flats N] [--only flats|speed]

The robot looks round from the middle of each room, and notices most of what is in sight. A cup is
then moved to a table in another room, and found gone. The search sees it only from a pose that it
stops at. The sweep is taken to see it as soon as it reaches the middle of the right room.
"""

import argparse
import math
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from robomem import Memory, Settings
from robomem.memory.places.coverage_recorder import CoverageRecorder
from robomem.memory.places.map_writer import store_map
from robomem.memory.places.regions import RegionIndex
from robomem.recall import rooms
from robomem.recall.navigation.floor_space import FloorSpace
from robomem.recall.navigation.robot import heading
from robomem.records.coverage import VIEW_RANGE_M
from robomem.records.grid import Grid
from robomem.records.observations import Absence
from tests.support.floor_plans import Box, Plan, random_plan
from tests.support.memories import at
from tests.support.recalling import World, point
from tests.support.searching import sight

SETTINGS = Settings(robot="search", time_zone="UTC")
NOTICED, HALF_VIEW_RAD, NEAREST_M, MAX_POSES = 0.85, 0.6, 0.6, 25
MISSED_AT_S = 900


class Thing(NamedTuple):
    label: str
    xyz: tuple[float, float, float]
    size_m: tuple[float, float]


@dataclass
class Flat:
    grid: Grid
    #: The same, without furniture.
    walls: Grid
    middles: list[np.ndarray]
    #: The first is the one that is moved.
    things: list[Thing]
    moved_to: np.ndarray
    moved_to_room: int
    #: The true distance from a point to the nearest furniture.
    clearance_m: Callable[[np.ndarray], float]


def gap_m(boxes: list[Box], xy: np.ndarray) -> float:
    corners = np.array(boxes)
    outside = np.maximum(np.maximum(corners[:, :2] - xy, xy - corners[:, 2:]), 0)
    return float(np.linalg.norm(outside, axis=1).min())


def drawn_flat(rng: np.random.Generator) -> Flat | None:
    """Return a flat, or None if it does not have tables within reach in two rooms."""
    plan = random_plan(rng)
    legs = [box for box in plan.furniture if box[2] - box[0] < 0.1]
    tops = [(*legs[n][:2], *legs[n + 3][2:]) for n in range(0, len(legs), 4)]
    pieces = tops + [box for box in plan.furniture if box not in legs]
    grid, truth = plan.grid(), plan.truth()
    space = FloorSpace(Plan(plan.rooms, plan.doorways, pieces, plan.wall_m).grid(), 0.3)
    nodes = space.nodes[space.is_reachable(space.nodes, space.middle)]
    middles = []
    for number in range(1, len(plan.rooms) + 1):
        if not len(inside := nodes[truth.state_at(nodes) == number]):
            return None
        middles.append(inside[np.linalg.norm(inside - inside.mean(axis=0), axis=1).argmin()])
    furniture, spots = [], []
    for box in pieces:
        centre, is_table = np.reshape(box, (2, 2)).mean(axis=0), box in tops or rng.random() < 0.3
        label = rng.choice(["table", "desk", "counter"] if is_table else ["couch", "bed", "oven"])
        furniture.append(
            Thing(str(label), (*centre, 0.5), (max(np.subtract(box[2:], box[:2])), 0.7))
        )
        room = int(truth.state_at(centre))
        beside = nodes[truth.state_at(nodes) == room]
        for xy in rng.uniform(np.add(box[:2], 0.1), np.subtract(box[2:], 0.1), (2 * is_table, 2)):
            if np.linalg.norm(beside - xy, axis=1).min() < 0.85:
                spots.append((xy, room - 1))
    spots = [spots[index] for index in rng.permutation(len(spots))]
    if (new := next((spot for spot in spots if spot[1] != spots[0][1]), None)) is None:
        return None
    labels = ["cup", *rng.choice(["book", "vase", "bottle", "laptop"], len(spots) // 2)]
    left = (spot for spot in spots if spot is not new)
    small = [Thing(str(a), (*b[0], 0.8), (0.1, 0.1)) for a, b in zip(labels, left, strict=False)]
    walls = Plan(plan.rooms, plan.doorways, [], plan.wall_m).grid()
    return Flat(grid, walls, middles, small + furniture, *new, partial(gap_m, pieces))


def tour(world: World, flat: Flat, rng: np.random.Generator) -> list[str]:
    """Look round each room, and return the ids of the things in order, or "" for one not seen."""
    store_map(world.store, flat.grid, at(0))
    floor, ids = rooms.floor(world.recall().snapshot), [""] * len(flat.things)
    index = RegionIndex(world.store)
    recorder = CoverageRecorder(world.store, index, "tour")
    for number, middle in enumerate(flat.middles):
        dx, dy = (floor.xy - middle).T
        is_near = np.hypot(dx, dy) < VIEW_RANGE_M
        free_m = flat.grid.cast_rays(middle, np.arctan2(dy, dx)[is_near], VIEW_RANGE_M)
        recorder.add(
            flat.grid, floor.tiles[is_near][np.hypot(dx, dy)[is_near] < free_m], at(30 * number)
        )
        for n, (label, xyz, size_m) in enumerate(flat.things):
            is_in_view = math.dist(middle, xyz[:2]) < 4 and flat.walls.is_in_sight(middle, xyz[:2])
            if is_in_view and (n == 0 or rng.random() < NOTICED):
                more = {"size_m": size_m, "place_id": index.place_containing(point(*xyz))}
                ids[n] = sight(world, 30 * number, ids[n] or label, xyz, middle.tolist(), **more)
    recorder.flush()
    return ids


def way_m(space: FloorSpace, start: np.ndarray, end: np.ndarray) -> float:
    travel_m = space.travel_m(space.snap(start))
    # No wall fits between `end` and a node that is this near it.
    gaps_m = np.linalg.norm(space.nodes - end, axis=1)
    return float((travel_m + gaps_m)[gaps_m < 0.5].min())


def trial(flat: Flat, rng: np.random.Generator) -> dict[str, float] | None:
    with tempfile.TemporaryDirectory() as folder, Memory.open(folder, SETTINGS) as memory:
        world = World(memory.store)
        if not (ids := tour(world, flat, rng))[0]:
            return None
        small = [(i, t) for i, t in zip(ids, flat.things, strict=True) if i and t.size_m[0] < 0.5]
        good, radius_m = 0, SETTINGS.robot_radius_m
        for entity_id, thing in small:
            if goal := memory.approach(entity_id, at=at(MISSED_AT_S)).approach_pose:
                xy = np.array(goal.xyz[:2])
                good += bool(
                    flat.clearance_m(xy) >= radius_m - flat.grid.resolution_m / 2
                    and math.dist(xy, thing.xyz[:2]) <= 1
                    and flat.walls.is_in_sight(xy, thing.xyz[:2])
                )
        answer = memory.approach(ids[0], at=at(MISSED_AT_S))
        start = here = np.array((answer.approach_pose or answer.seen_from).xyz[:2])
        world.put(
            Absence, MISSED_AT_S, end=at(MISSED_AT_S), entity_id=ids[0], position=answer.position
        )
        found, driven_m, blocked, looks = False, 0.0, 0, 0
        space = FloorSpace(flat.grid, radius_m)
        while not found and looks < MAX_POSES:
            now, looks = at(MISSED_AT_S + 15 * looks + 1), looks + 1
            if not (
                goal := memory.where_to_look(ids[0], 1, at=now, start=point(*here)).approach_pose
            ):
                break
            memory.report_search(ids[0], goal, False, at=now)
            if flat.clearance_m(xy := np.array(goal.xyz[:2])) < radius_m - 0.03:
                blocked += 1
                continue
            driven_m, here, (dx, dy) = driven_m + way_m(space, here, xy), xy, flat.moved_to - xy
            found = bool(
                NEAREST_M <= math.hypot(dx, dy) <= SETTINGS.search_range_m
                and abs(math.remainder(math.atan2(dy, dx) - heading(goal), math.tau))
                <= HALF_VIEW_RAD
                and flat.walls.is_in_sight(xy, flat.moved_to)
                and rng.random() < NOTICED
            )
    in_range = np.linalg.norm(space.nodes - flat.moved_to, axis=1) <= SETTINGS.search_range_m
    in_range[in_range] = [flat.walls.is_in_sight(xy, flat.moved_to) for xy in space.nodes[in_range]]
    direct_m = float(space.travel_m(space.snap(start))[in_range].min())
    left, here, whole_m, sweep_m = dict(enumerate(flat.middles)), start, 0.0, 0.0
    while left:
        length_m, room = min((way_m(space, here, middle), room) for room, middle in left.items())
        whole_m, here = whole_m + length_m, left.pop(room)
        sweep_m = whole_m if room == flat.moved_to_room else sweep_m
    return {
        "goals": len(small),
        "good": good,
        "found": found,
        "looks": looks,
        "blocked": blocked,
        "driven_m": driven_m,
        "direct_m": direct_m,
        "sweep_m": sweep_m,
        "whole_m": whole_m,
    }


def report(trials: list[dict[str, float]]) -> None:
    total = {key: sum(each[key] for each in trials) for key in trials[0]}
    print(
        f"approach poses that are truly free, within 1 m and in sight: {total['good']} of"
        f" {total['goals']}\nfound in {total['found']} of {len(trials)} flats, after a median of"
        f" {statistics.median(each['looks'] for each in trials)} poses; {total['blocked']} of"
        f" {total['looks']} poses were not truly free\ndriven, failures included:"
        f" {total['driven_m']:.0f} m, which is {total['driven_m'] / total['sweep_m']:.0%} of a"
        f" sweep up to the right room, and {total['driven_m'] / total['whole_m']:.0%} of a whole"
        f" one\na robot that knew where it is would drive {total['direct_m']:.0f} m"
    )


def flats(first: int, count: int) -> None:
    trials, seed = [], first
    while len(trials) < count:
        rng, seed = np.random.default_rng(seed), seed + 1
        if (flat := drawn_flat(rng)) and (result := trial(flat, rng)):
            trials.append(result)
    report(trials)


def speed() -> None:
    """Time the reads on a 50 m square of 100 rooms, with 300 things."""
    corners = [(5.0 * i, 5.0 * j) for i in range(10) for j in range(10)]
    doorways = [(x - 0.2, y + 2, x + 0.2, y + 3) for x, y in corners if x]
    doorways += [(x + 2, y - 0.2, x + 3, y + 0.2) for x, y in corners if y]
    feet = [(dx, dy) for dx in (0.4, 1.7) for dy in (0.4, 1.1)]
    legs = [(x + i, y + j, x + i + 0.1, y + j + 0.1) for x, y in corners for i, j in feet]
    plan = Plan([[(x, y, x + 5, y + 5)] for x, y in corners], doorways, legs)
    with tempfile.TemporaryDirectory() as folder, Memory.open(folder, SETTINGS) as memory:
        world = World(memory.store)
        store_map(world.store, plan.grid(), at(0))
        for x, y in corners:
            for label, shift_m in (("table", 1.1), ("cup", 0.8), ("book", 1.4)):
                sight(world, 1, label, (x + shift_m, y + 0.9, 0.8), (x + 2.5, y + 2.5))
        memory.models.get("text")
        for name, read in (
            ("approach", partial(memory.approach, "10.8,10.9,0.8")),
            ("where_to_look, 1 pose", partial(memory.where_to_look, "kettle", 1)),
            ("where_to_look, 5 poses", partial(memory.where_to_look, "kettle")),
            ("waiting for 2 s", partial(memory.wait_for, "cup", 2)),
        ):
            marks = [time.process_time(), *(read() and time.process_time() for _ in range(4))]
            first, *later = np.diff(marks) * 1000
            print(f"{name}: {first:.0f} ms of CPU at first, then {np.median(later):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1000, help="develop on seeds below 1000")
    parser.add_argument("--flats", type=int, default=20)
    parser.add_argument("--only", choices=("flats", "speed"))
    arguments = parser.parse_args()
    if arguments.only != "speed":
        flats(arguments.first, arguments.flats)
    if arguments.only != "flats":
        speed()
