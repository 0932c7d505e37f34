import numpy as np
import pytest
from msgspec.structs import replace
from robomem_sim.layout import Room, make_layout, viewpoints
from robomem_sim.map_scoring import pose_fault, room_ious, score_search, true_planner
from robomem_sim.sweep import sweep
from robomem_sim.truth import Truth, Waypoint


def room(left, right):
    return Room("", ((left, 0), (right, 0), (right, 2), (left, 2)))


@pytest.mark.parametrize(
    ("found", "ious"),
    [
        ([room(4, 6), room(0, 4)], [1, 1]),
        ([room(0, 6)], [2 / 3, 0]),
        ([room(0, 3), room(3, 4), room(4, 6)], [0.75, 1]),
        ([], [0, 0]),
    ],
    ids=["right", "merged", "split", "none"],
)
def test_each_true_room_needs_a_found_room_of_its_own(found, ious):
    assert room_ious([room(0, 4), room(4, 6)], found) == pytest.approx(ious, abs=0.02)


LAYOUT = make_layout(2)
TRUTH = Truth(
    seed=2,
    shape=LAYOUT.shape,
    rooms=LAYOUT.rooms,
    before=LAYOUT.things,
    after=tuple(LAYOUT.moved if t.name == LAYOUT.moved.name else t for t in LAYOUT.things),
    changed_ns=0,
    moved=LAYOUT.moved.name,
    removed=LAYOUT.removed,
    path=[Waypoint(0, (0, 0, 0), (0, 0, 0))],
    order="",
    ordered_ns=0,
    report="",
    search_ns=None,
)


@pytest.mark.parametrize(
    ("in_front_m", "fault"), [(0.8, ""), (0.5, "touches dining_table"), (1.5, "m away")]
)
def test_an_approach_pose_must_be_clear_of_the_table_top_and_near(in_front_m, fault):
    table = next(thing for thing in LAYOUT.things if thing.label == "dining table")
    xy = tuple(table.to_world(np.array([0, -in_front_m, 0]))[:2])
    found = pose_fault(xy, table, TRUTH, true_planner(TRUTH))
    assert fault in found and bool(found) == bool(fault)


def test_a_search_that_is_a_sweep_scores_as_one():
    assert score_search(TRUTH) is None
    poses = sweep(true_planner(TRUTH), (0, 0, 0), viewpoints(LAYOUT.rooms))
    path = [Waypoint(n, pose, pose) for n, pose in enumerate(poses)]
    search = score_search(replace(TRUTH, path=path, search_ns=(0, len(path))))
    assert search.driven_m == search.whole_sweep_m > search.to_view_m == search.sweep_to_view_m
    assert 0 < search.direct_to_view_m <= search.sweep_to_view_m
