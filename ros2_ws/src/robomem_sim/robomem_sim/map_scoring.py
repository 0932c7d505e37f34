"""Scores what a memory makes of the map: its rooms, its approach poses, and the search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.path import Path as Outline
from scipy.optimize import linear_sum_assignment

from robomem import Memory
from robomem_sim.floor_plans import Xy
from robomem_sim.layout import Room, viewpoints
from robomem_sim.maps import keepout_mask, laser_map
from robomem_sim.path_planning import ROBOT_RADIUS_M, PathPlanner, length_m
from robomem_sim.scoring import ARRIVED_M, Remembered, identify, is_in_view, true_objects
from robomem_sim.sweep import sweep
from robomem_sim.things import Thing
from robomem_sim.truth import FloorPose, Truth

_SAMPLE_M = 0.04


@dataclass(frozen=True)
class SearchScore:
    """Distances in metres, from where the search began."""

    #: Until the memory knew the thing, or the planner gave up.
    driven_m: float
    #: Until the thing first came into the camera's view, or else the same as `driven_m`.
    to_view_m: float
    #: The same for a room-by-room sweep, and the length of the whole sweep.
    sweep_to_view_m: float
    whole_sweep_m: float
    #: The same for a robot that is told the room. No search can do much better.
    direct_to_view_m: float


def remembered_rooms(memory: Memory) -> list[Room]:
    return [Room(room.title, room.region.points_xy) for room in memory.rooms()]


def room_ious(true: Sequence[Room], found: Sequence[Room]) -> list[float]:
    """Return each true room's intersection over union with a found room of its own, or else 0."""
    corners = np.concatenate([room.outline for room in (*true, *found)])
    axes = map(np.arange, corners.min(axis=0), corners.max(axis=0), (_SAMPLE_M, _SAMPLE_M))
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    inside = [Outline(room.outline).contains_points(points) for room in (*true, *found)]
    table = np.zeros((len(true), len(found)))
    for row, column in np.ndindex(table.shape):
        one, other = inside[row], inside[len(true) + column]
        table[row, column] = (one & other).sum() / (one | other).sum()
    rows, columns = linear_sum_assignment(table, maximize=True)
    ious = np.zeros(len(true))
    ious[rows] = table[rows, columns]
    return ious.tolist()


def approach_faults(
    truth: Truth, remembered: Sequence[Remembered], memory: Memory
) -> list[tuple[str, str]]:
    """For each remembered true object that is not gone, return its name and its pose's fault."""
    objects, planner, faults = true_objects(truth), true_planner(truth), []
    for each in remembered:
        if each.states[-1] != "gone" and (thing := identify(each, objects)):
            spots = (other for other in objects if other.name == thing.name)
            meant = min(spots, key=lambda other: other.distance_m(each.last_xyz))
            pose = memory.approach(each.id).approach_pose
            fault = pose_fault(pose.xyz[:2], meant, truth, planner) if pose else "no pose"
            faults.append((thing.name, fault))
    return faults


def pose_fault(xy: Xy, thing: Thing, truth: Truth, planner: PathPlanner) -> str:
    """Return what is wrong with standing at `xy` for `thing`, or else an empty string."""
    for other in truth.after:
        if not other.is_floor and other.floor_distance_m(np.array(xy)) < ROBOT_RADIUS_M:
            return f"touches {other.name}"
    if (distance_m := thing.floor_distance_m(np.array(xy))) > ARRIVED_M:
        return f"{distance_m:.2f} m away"
    if not any(
        Outline(room.outline).contains_points([xy, thing.xyz[:2]]).all() for room in truth.rooms
    ):
        return "in another room"
    return "" if planner.plan(truth.path[-1].true[:2], xy) is not None else "out of reach"


def score_search(truth: Truth) -> SearchScore | None:
    """Compare the search with a sweep from the same pose. None if the planner did not search."""
    if truth.search_ns is None:
        return None
    began_ns, ended_ns = truth.search_ns
    driven = [robot.true for robot in truth.path if began_ns <= robot.stamp_ns <= ended_ns]
    thing, planner = true_objects(truth)[-1], true_planner(truth)

    def to_view_m(poses: list[FloorPose]) -> float:
        seen = (n for n, pose in enumerate(poses, 1) if is_in_view(thing, truth.after, pose))
        return length_m(np.array(poses[: next(seen, None)]))

    swept = sweep(planner, driven[0], viewpoints(truth.rooms))
    room = next(r for r in truth.rooms if Outline(r.outline).contains_point(thing.xyz[:2]))
    return SearchScore(
        driven_m=length_m(np.array(driven)),
        to_view_m=to_view_m(driven),
        sweep_to_view_m=to_view_m(swept),
        whole_sweep_m=length_m(np.array(swept)),
        direct_to_view_m=to_view_m(sweep(planner, driven[0], [room.centre])),
    )


def true_planner(truth: Truth) -> PathPlanner:
    return PathPlanner(laser_map(truth.before, truth.seed), keepout_mask(truth.before))
