import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from robomem.memory.objects import association
from robomem.memory.objects.known_objects import KnownObject, KnownObjects
from robomem.memory.objects.view_comparison import ViewComparer
from robomem.memory.view_context import ViewContext
from robomem.records.geometry import Viewpoint
from robomem.records.images import encode_depth
from robomem.records.observations import Absence, Sighting
from tests.support.percepts import CAMERA, THRESHOLDS, looks, record, thing, view

LEFT, RIGHT = (-0.5, 0.0, 2.0), (0.5, 0.0, 2.0)
LEFT_BOX, RIGHT_BOX = (60, 100, 100, 140), (220, 100, 260, 140)


def objects(store):
    return [entity.id for entity in store.entity_index.entities("object")]


def moves(store):
    return [sighting for sighting in store.select(Sighting) if sighting.moved_from]


def visit(store, start, *things, seconds=3, **options):
    record(store, [view(t, things, **options) for t in looks(start, start + seconds)])


def room(*boxes, gain=1.0):
    """Return a fixed textured image with a plain patch at each box."""
    blotches = np.random.default_rng(0).integers(60, 200, (12, 16, 3), dtype=np.uint8)
    rgb = cv2.resize(blotches, (320, 240), interpolation=cv2.INTER_NEAREST)
    for (left, top, right, bottom), colour in boxes:
        rgb[top:bottom, left:right] = colour
    return (rgb * gain).astype(np.uint8)


def test_a_mug_has_its_map_position_size_colour_and_support(store):
    table = thing("table", 2, "dining table", xyxy=(20, 110, 300, 230), colour="brown")
    visit(store, 0, thing("mug", 1, camera_xyz=LEFT), table, depth_m=2.0)
    (mug,) = [s for s in store.select(Sighting) if store.entity_index[s.entity_id].label == "cup"]
    assert mug.position.xyz == pytest.approx([2.0, 0.5, 1.0])
    assert (mug.size_m, mug.on, mug.camera_xyz) == ((0.1, 0.1), "dining table", LEFT)
    assert store.entity_index.display(mug.entity_id) == "red cup"


def test_identical_mugs_stay_two_over_ten_visits(store):
    for n in range(10):
        mugs = [
            thing("mug", 2 * n + side, camera_xyz=spot, cosine=0.8)
            for side, spot in enumerate((LEFT, RIGHT))
        ]
        visit(store, 1000 * n, *mugs, seconds=1, depth_m=2.0)
    assert (len(objects(store)), moves(store)) == (2, [])


def test_a_lookalike_elsewhere_is_another_while_the_first_spot_is_hidden(store):
    visit(store, 0, thing("mug", 1, camera_xyz=LEFT), depth_m=2.0)
    visit(store, 100, thing("mug", 2, camera_xyz=(0.5, 0, 1.0)), depth_m=1.0)
    assert (len(objects(store)), store.select(Absence)) == (2, [])


@pytest.mark.parametrize(
    ("depth_m", "gone"),
    [(3.0, True), (2.0, False), (1.0, False), (float("nan"), False)],
    ids=["seen through", "missed by the detector", "hidden", "no depth there"],
)
def test_the_see_through_test(store, depth_m, gone):
    visit(store, 0, thing("mug", 1, camera_xyz=LEFT), depth_m=2.0)
    visit(store, 100, depth_m=depth_m)
    assert len(store.select(Absence)) == gone


def test_found_elsewhere_before_it_is_missed_is_one_mug_that_moved(store):
    visit(store, 0, thing("mug", 1, camera_xyz=LEFT), depth_m=2.0)
    visit(store, 100, thing("mug", 2, camera_xyz=RIGHT), depth_m=3.0)
    assert (len(objects(store)), store.select(Absence)) == (1, [])
    assert [moved.position.y for moved in moves(store)] == [pytest.approx(-0.5)]


def test_gone_and_then_found_elsewhere_is_one_mug_that_moved(store):
    visit(store, 0, thing("mug", 1, camera_xyz=LEFT), depth_m=2.0)
    visit(store, 100, depth_m=3.0)
    visit(store, 200, thing("mug", 2, camera_xyz=RIGHT), depth_m=3.0)
    assert (len(objects(store)), len(moves(store)), len(store.select(Absence))) == (1, 1, 1)


def test_another_mug_does_not_stand_in_for_one_that_is_gone(store):
    visit(store, 0, thing("mug", 1, camera_xyz=LEFT), depth_m=2.0)
    visit(store, 100, thing("other", 2, camera_xyz=RIGHT, colour="blue"), depth_m=3.0)
    assert (len(objects(store)), len(moves(store)), len(store.select(Absence))) == (2, 0, 1)


@pytest.mark.parametrize(
    ("later", "gone"),
    [
        (room(), True),
        (room(gain=0.7), True),
        (room((LEFT_BOX, (255, 0, 0))), False),
        (room((LEFT_BOX, (255, 0, 0)), gain=0.7), False),
        (room(((40, 80, 120, 160), (0, 0, 0))), False),
        (np.roll(room(), (7, 49), axis=(0, 1)), False),
    ],
    ids=["taken", "taken at dusk", "missed", "missed at dusk", "hidden", "another view"],
)
def test_a_fixed_camera_without_depth(store, later, gone):
    visit(store, 0, thing("mug", 1, xyxy=LEFT_BOX), rgb=room((LEFT_BOX, (255, 0, 0))))
    visit(store, 100, rgb=later)
    assert len(store.select(Absence)) == gone


def test_a_fixed_camera_sees_a_move(store):
    visit(store, 0, thing("mug", 1, xyxy=LEFT_BOX), rgb=room((LEFT_BOX, (255, 0, 0))))
    visit(store, 100, thing("mug", 2, xyxy=RIGHT_BOX), rgb=room((RIGHT_BOX, (255, 0, 0))))
    assert (len(objects(store)), len(moves(store))) == (1, 1)


def test_without_depth_a_mug_has_the_robots_pose_and_is_known_by_appearance(store):
    visit(store, 0, thing("mug", 1), robot_xy=(1, 2))
    visit(store, 1000, thing("mug", 2, cosine=0.8), thing("jug", 3, xyxy=LEFT_BOX), robot_xy=(1, 2))
    first = store.select(Sighting)[0]
    assert (first.position, first.viewpoint.robot.xyz) == (None, (1, 2, 0))
    assert len(objects(store)) == 2
    assert len(store.select(Sighting, about=[first.entity_id])) == 2


def labels(store):
    return sorted(entity.label for entity in store.entity_index.entities("object"))


def scored(seen, score, **changes):
    return replace(seen, score=score, **changes)


@pytest.mark.parametrize(("spots", "found"), [([LEFT] * 3, 1), ([LEFT, RIGHT, (0, 0, 2)], 0)])
def test_weak_detections_add_up_by_position_across_tracks(store, spots, found):
    glimpses = [scored(thing("mug", n, camera_xyz=spot), 0.5) for n, spot in enumerate(spots)]
    record(store, [view(10 * n, [seen], depth_m=2.0) for n, seen in enumerate(glimpses)])
    assert len(objects(store)) == found


@pytest.mark.parametrize(
    ("first", "second", "range_m", "count"),
    [
        ("dining table", "cake", 2.0, 2),
        ("dining table", "bench", 2.0, 1),
        ("cup", "cup", 2.1, 1),
        ("cup", "cup", 3.5, 2),
    ],
    ids=["a dish on a table", "two classes", "two boxes", "one behind another"],
)
def test_two_boxes_in_one_spot_of_the_picture(store, first, second, range_m, count):
    near = thing("near", 1, first, camera_xyz=(0.0, 0.0, 2.0))
    far = scored(thing("far", 2, second, camera_xyz=(0.0, 0.0, range_m)), 0.8, xyxy=near.xyxy)
    visit(store, 0, near, far, depth_m=2.0)
    assert len(labels(store)) == count


@pytest.mark.parametrize(("vase_at", "expected"), [((-0.5, 0.2, 2.0), []), (RIGHT, ["vase"])])
def test_a_plants_pot_is_no_vase(store, vase_at, expected):
    plant = scored(thing("fern", 1, "potted plant", camera_xyz=LEFT), 0.7, size_m=(0.4, 0.6))
    visit(store, 0, plant, thing("pot", 2, "vase", camera_xyz=vase_at), depth_m=2.0)
    assert labels(store) == ["potted plant", *expected]


def test_later_views_correct_the_class_and_colour(store):
    first = thing("mug", 1, "bowl", camera_xyz=LEFT, colour="grey")
    later = [view(t, [thing("mug", 2, camera_xyz=LEFT)], depth_m=2.0) for t in looks(20, 23)]
    record(store, view(0, [first], depth_m=2.0), later)
    assert [store.entity_index.display(each) for each in objects(store)] == ["red cup"]


@pytest.mark.parametrize(("score", "moved"), [(0.3, 0), (0.9, 1)], ids=["slipped", "carried"])
def test_only_a_confident_track_moves_its_object(store, score, moved):
    away = scored(thing("mug", 1, camera_xyz=RIGHT), score, appearance=None)
    mugs = [thing("mug", 1, camera_xyz=LEFT)] * 2 + [away] * 3
    record(store, [view(n / 2, [mug], depth_m=2.0) for n, mug in enumerate(mugs)])
    assert len(moves(store)) == moved


@pytest.mark.parametrize(("column", "gone"), [(102, 0), (200, 1)], ids=["beside", "far from it"])
def test_an_undetected_mug_is_not_gone_for_a_small_pose_error(store, column, gone):
    visit(store, 0, thing("mug", 1, camera_xyz=LEFT), depth_m=2.0, robot_xy=(0, 0))
    depth_m = np.full((240, 320), 3.0, np.float32)
    depth_m[112:128, column - 2 : column + 12] = 2.0
    views = [view(t, depth_m=3.0, robot_xy=(0, 0)) for t in looks(100, 103)]
    record(store, [replace(each, depth_png=encode_depth(depth_m)) for each in views])
    assert len(store.select(Absence)) == gone


def test_gone_and_then_one_new_mug_that_is_fairly_like_it_has_moved(store):
    visit(store, 0, thing("mug", 1, camera_xyz=LEFT), depth_m=2.0)
    visit(store, 100, depth_m=3.0)
    visit(store, 200, thing("mug", 2, camera_xyz=RIGHT, cosine=0.65), depth_m=3.0)
    assert (len(objects(store)), len(moves(store))) == (1, 1)


def test_a_close_view_corrects_a_class_that_was_judged_from_afar(store):
    visit(store, 0, thing("blur", 1, "bottle", camera_xyz=(0, 0, 3.6)), seconds=1, depth_m=3.6)
    mug = thing("mug", 2, camera_xyz=(0.05, 0, 1.6))
    nearer = Viewpoint(camera=replace(CAMERA, xyz=(2.0, 0.0, 1.0)))
    record(store, [replace(view(t, [mug], depth_m=1.6), viewpoint=nearer) for t in looks(10, 15)])
    assert [entity.label for entity in store.entity_index.entities("object")] == ["cup"]


def test_a_second_box_round_a_thing_does_not_divide_its_evidence(store):
    def glimpse(track, score, x):
        return replace(thing("mug", track, camera_xyz=(x, 0, 1.6)), score=score)

    glimpses = [glimpse(1, 0.5, 0), glimpse(2, 0.25, 0.02)], [glimpse(3, 0.5, 0.02)]
    record(store, [view(n / 2, seen, depth_m=1.6) for n, seen in enumerate(glimpses)])
    assert objects(store) == []
    glimpses += ([glimpse(4, 0.5, 0.02)],)
    record(store, [view(10 + n / 2, seen, depth_m=1.6) for n, seen in enumerate(glimpses)])
    assert len(objects(store)) == 1


def test_a_sighting_without_depth_is_no_close_view_after_a_restart(store):
    visit(store, 0, thing("mug", 1))
    visit(store, 60, thing("mug", 2, camera_xyz=(0.0, 0.0, 4.0)), depth_m=4.0)
    (known,) = KnownObjects(store).present()
    assert known.nearest_m == 4.0


def test_a_faint_mug_beside_a_known_one_gathers_its_own_evidence(store):
    sure = thing("mug", 1, camera_xyz=(0.0, 0.0, 2.0))
    faint = scored(thing("other", 2, camera_xyz=(0.2, 0.0, 2.0)), 0.45)
    visit(store, 0, sure, faint, seconds=2, depth_m=2.0)
    assert labels(store) == ["cup", "cup"]


def test_what_is_too_far_never_fits(store):
    random, ruled_out = np.random.default_rng(0), 0
    for _ in range(500):
        look = ViewContext(view(0, depth_m=2.0), "test", None, None, random.choice([0, 0.4]))
        last = look.sighting("object_1", tuple(random.uniform(1, 2, 3)), 0.9)
        known = KnownObject("object_1", random.choice(["cup", "bowl"]), "red", last)
        known.gone, known.position_error_m = random.random() < 0.3, random.choice([0, 0.5])
        seen = thing("mug", 1, camera_xyz=tuple(random.uniform(1, 2, 3)))
        if association.is_too_far(known, seen, look):
            ruled_out += 1
            assert association.fit(known, seen, 1.0, look, THRESHOLDS, ViewComparer(store)) < 0
    assert ruled_out > 100
