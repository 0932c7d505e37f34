"""The ground truth of a run. It is used only for scoring, and the robot never reads it."""

from pathlib import Path

import msgspec

from robomem.records.percepts import ViewPercept
from robomem_sim.layout import Room
from robomem_sim.things import Thing

#: A planar pose: x and y in metres, and the heading in radians.
FloorPose = tuple[float, float, float]

_TRUTH_FILE, _VIEWS_FILE = "truth.json", "views.msgpack"


class Waypoint(msgspec.Struct, frozen=True, array_like=True):
    stamp_ns: int
    true: FloorPose
    believed: FloorPose


class Truth(msgspec.Struct, frozen=True):
    seed: int
    shape: str
    rooms: tuple[Room, ...]
    #: The objects at the poses that Gazebo reported, before and after the move and the removal.
    before: tuple[Thing, ...]
    after: tuple[Thing, ...]
    changed_ns: int
    moved: str
    removed: str
    path: list[Waypoint]
    #: What the planner was asked for, when, and what it reported.
    order: str
    ordered_ns: int
    report: str
    #: When the planner began to search, and when it stopped. None if it never had to.
    search_ns: tuple[int, int] | None


def save_run(folder: Path, truth: Truth, views: list[ViewPercept]) -> None:
    """Save the ground truth, and the views from which a memory can be rebuilt without Gazebo."""
    (folder / _VIEWS_FILE).write_bytes(msgspec.msgpack.encode(views))
    partial = folder / f"{_TRUTH_FILE}.partial"
    partial.write_bytes(msgspec.json.encode(truth))
    partial.replace(folder / _TRUTH_FILE)


def is_saved(folder: Path) -> bool:
    return (folder / _TRUTH_FILE).exists()


def load_truth(folder: Path) -> Truth:
    return msgspec.json.decode((folder / _TRUTH_FILE).read_bytes(), type=Truth)


def load_views(folder: Path) -> list[ViewPercept]:
    return msgspec.msgpack.decode((folder / _VIEWS_FILE).read_bytes(), type=list[ViewPercept])
