"""Scores a memory, and the robot's final pose, against the simulation's ground truth."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robomem import Memory
from robomem.recall.placements import placements
from robomem.records.observations import Sighting
from robomem.records.times import NS_PER_S
from robomem_sim import camera
from robomem_sim.things import Thing
from robomem_sim.truth import FloorPose, Truth

_IN_VIEW_FRACTION, _IN_VIEW_M, _IN_VIEW_NS = 0.5, 3.0, NS_PER_S
#: A remembered object matches a true object of the same class within the first distance, or else
#: one of any class within the second.
_SAME_CLASS_M, _ANY_CLASS_M = 1.0, 0.25
_NEW_SPOT_M = 0.5
ARRIVED_M, FACING_DEG = 1.0, 20.0


@dataclass(frozen=True)
class Remembered:
    id: str
    label: str
    #: The object's positions at its first and its latest sighting.
    first_xyz: np.ndarray
    last_xyz: np.ndarray
    #: The state of each placement, oldest first: "seen", "moved" or "gone".
    states: tuple[str, ...]


@dataclass(frozen=True)
class Score:
    """A run's score. `strays` lists remembered labels, and the other lists name true objects."""

    errors_m: list[float]
    in_view: list[str]
    missed: list[str]
    duplicated: list[str]
    strays: list[str]
    move_reported: bool
    removal_reported: bool
    untouched: list[str]
    wrongly_changed: list[str]
    final_distance_m: float
    final_bearing_deg: float

    @property
    def arrived(self) -> bool:
        return self.final_distance_m <= ARRIVED_M and abs(self.final_bearing_deg) <= FACING_DEG


def remembered_objects(memory: Memory) -> list[Remembered]:
    snapshot, store, found = memory.reading.recall().snapshot, memory.store, []
    for entity in store.entity_index.entities("object"):
        sightings = store.select(Sighting, about=store.entity_index.members(entity.id))
        history = placements(snapshot, entity.id)
        spots = [p.position.xyz for p in history if p.position and p.state != "gone"]
        if spots:
            first = next(seen.position.xyz for seen in sightings if seen.position)
            states = tuple(placement.state for placement in history)
            found.append(Remembered(entity.id, entity.label, first, spots[-1], states))
    return found


def true_objects(truth: Truth) -> list[Thing]:
    """Return the objects as they stood at first, and then the moved one in its new spot."""
    moved = next(thing for thing in truth.after if thing.name == truth.moved)
    return [*(thing for thing in truth.before if thing.label not in ("", "person")), moved]


def score(truth: Truth, remembered: list[Remembered]) -> Score:
    objects = true_objects(truth)
    before = {thing.name: thing for thing in objects[:-1]}
    last = {thing.name: thing for thing in objects}
    matches: dict[str, list[Remembered]] = defaultdict(list)
    strays = []
    for each in remembered:
        if thing := identify(each, objects):
            matches[thing.name].append(each)
        else:
            strays.append(each.label)

    def known_as_itself(name: str) -> bool:
        return any(each.label == before[name].label for each in matches[name])

    def has_moved(each: Remembered) -> bool:
        arrived = last[truth.moved].distance_m(each.last_xyz) <= _NEW_SPOT_M
        return arrived and each.states[-1] == "moved"

    in_view = [name for name in before if _came_into_view(truth, name)]
    untouched = [n for n in before if matches[n] and n not in (truth.moved, truth.removed)]
    x, y, heading = truth.path[-1].true
    dx, dy = last[truth.moved].xyz[0] - x, last[truth.moved].xyz[1] - y
    left = matches[truth.removed]
    return Score(
        errors_m=[last[n].distance_m(e.last_xyz) for n in before for e in matches[n]],
        in_view=in_view,
        missed=[name for name in in_view if not known_as_itself(name)],
        duplicated=[name for name in before for _ in matches[name][1:]],
        strays=strays,
        move_reported=any(map(has_moved, matches[truth.moved])),
        removal_reported=bool(left) and all(each.states[-1] == "gone" for each in left),
        untouched=untouched,
        wrongly_changed=[
            name for name in untouched if any(set(e.states) != {"seen"} for e in matches[name])
        ],
        final_distance_m=math.hypot(dx, dy),
        final_bearing_deg=math.degrees(math.remainder(math.atan2(dy, dx) - heading, 2 * math.pi)),
    )


def identify(remembered: Remembered, things: list[Thing]) -> Thing | None:
    def distance_m(thing: Thing) -> float:
        return thing.distance_m(remembered.first_xyz)

    same_class = [
        t for t in things if t.label == remembered.label and distance_m(t) <= _SAME_CLASS_M
    ]
    near = same_class or [thing for thing in things if distance_m(thing) <= _ANY_CLASS_M]
    return min(near, key=distance_m, default=None)


def is_in_view(thing: Thing, things: Sequence[Thing], robot: FloorPose) -> bool:
    return (
        thing.distance_m(camera.position(*robot)) <= _IN_VIEW_M
        and camera.visible_fraction(thing, things, *robot) >= _IN_VIEW_FRACTION
    )


def _came_into_view(truth: Truth, name: str) -> bool:
    since_ns = None
    for robot in truth.path:
        things = truth.before if robot.stamp_ns <= truth.changed_ns else truth.after
        thing = next((thing for thing in things if thing.name == name), None)
        if thing is not None and is_in_view(thing, things, robot.true):
            since_ns = robot.stamp_ns if since_ns is None else since_ns
            if robot.stamp_ns - since_ns >= _IN_VIEW_NS:
                return True
        else:
            since_ns = None
    return False
