from datetime import timezone

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.merge_links import link, retract
from robomem.memory.naming import new_entity
from robomem.memory.relabelling import dismiss, relabel
from robomem.privacy.erasure.forgetting import Forgetter
from robomem.recall.box_search import BoxSearch
from robomem.recall.snapshot import Snapshot
from robomem.records.episodes import Episode
from robomem.records.geometry import Pose, Viewpoint
from robomem.records.observations import Absence, Sighting
from robomem.records.scans import PendingView, Scan
from tests.support.handling import carried_to_the_desk
from tests.support.memories import at
from tests.support.percepts import CAMERA, looks, ns, thing, view
from tests.support.scans import find, scan, scanning_writer, watch

LEFT, RIGHT = (-0.5, 0.0, 2.0), (0.5, 0.0, 2.0)


def labels(store):
    return [entity.label for entity in store.entity_index.entities("object")]


def only(store):
    (entity,) = store.entity_index.entities("object", with_hidden=True)
    return entity


def keys(spot=LEFT, probability=0.9, label="keys"):
    return find("keys", label, probability, camera_xyz=spot)


def room(seed=0, patch=False):
    blotches = np.random.default_rng(seed).integers(60, 200, (12, 16, 3), dtype=np.uint8)
    rgb = cv2.resize(blotches, (320, 240), interpolation=cv2.INTER_NEAREST)
    if patch:
        rgb[100:116, 100:116] = 255
    return rgb


def sized(seen, width_m, height_m):
    return replace(seen, size_m=(width_m, height_m))


def test_a_find_becomes_an_object_with_a_position_a_support_and_an_episode(store):
    watch(store, view(0, depth_m=2.0))
    desk = find("desk", "desk", track=-2, camera_xyz=(-0.3, 0.2, 2.0), size_m=(1.4, 0.7))
    scan(store, 0, keys(), replace(desk, xyxy=(10, 100, 220, 210)))
    assert sorted(labels(store)) == ["desk", "keys"]
    (seen,) = store.select(Sighting, about=store.entity_index.labelled("keys"))
    assert seen.position.xyz == pytest.approx([2.0, 0.5, 1.0])
    assert (seen.on, seen.size_m) == ("desk", (0.1, 0.1))
    assert seen.id in store.select(Episode)[0].observation_ids
    (done,) = store.select(Scan)
    assert (done.pending, done.boxes[0].entity_id) == (None, seen.entity_id)


@pytest.mark.parametrize("order", [(0, 100, 200), (200, 0, 100), (200, 100, 0)])
def test_scans_in_any_order_give_one_object(store, order):
    watch(store, *(view(t, depth_m=2.0, rgb=room(t)) for t in (0, 100, 200)))
    for seconds in order:
        scan(store, seconds, keys(probability=0.6))
    assert (only(store).time, len(store.select(Sighting))) == (at(0), 3)
    assert only(store).belief > 0.7


def test_the_same_picture_again_is_no_further_evidence(store):
    watch(store, *(view(t, depth_m=2.0, rgb=room()) for t in (0, 100, 200)))
    for seconds in (0, 100, 200):
        scan(store, seconds, keys(probability=0.6))
    assert only(store).belief == 0.6


@pytest.mark.parametrize(("second_spot", "expected"), [(LEFT, ["keys"]), (RIGHT, [])])
def test_an_unsure_find_needs_another_view_of_the_same_spot(store, second_spot, expected):
    watch(store, *(view(t, depth_m=2.0, rgb=room(t)) for t in (0, 60)))
    scan(store, 0, keys(probability=0.45))
    assert labels(store) == []
    scan(store, 60, keys(second_spot, probability=0.45))
    assert labels(store) == expected


@pytest.mark.parametrize(("depth_m", "absences"), [(3.0, 1), (2.0, 0), (1.0, 0)])
def test_a_missed_thing_is_gone_only_if_the_camera_sees_past_its_spot(store, depth_m, absences):
    watch(store, view(0, depth_m=2.0), view(100, depth_m=depth_m))
    scan(store, 0, keys())
    scan(store, 100)
    assert len(store.select(Absence)) == absences


@pytest.mark.parametrize("is_seen_empty_first", [True, False])
def test_a_thing_that_moves_stays_one_object(store, is_seen_empty_first):
    depths_m = (2.0, 3.0, 2.0) if is_seen_empty_first else (2.0, 2.0, 3.0)
    watch(store, *(view(100 * n, depth_m=depth_m) for n, depth_m in enumerate(depths_m)))
    scan(store, 0, keys())
    scan(store, 100, *([] if is_seen_empty_first else [keys(RIGHT)]))
    scan(store, 200, keys(RIGHT))
    assert labels(store) == ["keys"]
    (moved,) = [seen for seen in store.select(Sighting) if seen.moved_from]
    assert moved.position.y == pytest.approx(-0.5)


def test_a_detection_that_the_other_models_refute_is_hidden_from_reads(store):
    wall = replace(thing("wall", 1, "refrigerator", camera_xyz=LEFT), score=0.54)
    watch(store, *(view(t, [wall], depth_m=2.0) for t in looks(0, 3)))
    assert only(store).belief == 0.54
    scan(store, 0, find("wall", "refrigerator", 0.04, track=1, camera_xyz=LEFT))
    assert labels(store) == []
    assert Snapshot(store, timezone.utc).select(Sighting) == []


def test_a_scan_renames_an_object_and_the_fast_detector_still_finds_it(store):
    def visit(start):
        seen = thing("box", start + 1, "suitcase", camera_xyz=LEFT)
        watch(store, *(view(t, [seen], depth_m=2.0) for t in looks(start, start + 20)))

    visit(0)
    scan(store, 0, find("box", "toolbox", 0.8, track=1, camera_xyz=LEFT))
    visit(1000)
    assert (only(store).label, only(store).detected_as) == ("toolbox", ("suitcase",))


def test_a_running_recorder_takes_up_what_a_scan_adds(store):
    writer = scanning_writer(store)
    writer.write(view(0, depth_m=2.0))
    scan(store, 0, find("mug", "cup", camera_xyz=LEFT))
    (scanned,) = store.select(Sighting)
    for seconds in looks(1, 3):
        writer.write(view(seconds, [thing("mug", 1, camera_xyz=LEFT)], depth_m=2.0))
    writer.settle(None)
    assert labels(store) == ["cup"]
    assert scanned.id in store.select(Episode)[0].observation_ids


def test_an_emptied_spot_gets_a_keyframe_and_the_scan_decides(store):
    writer = scanning_writer(store)
    writer.write(view(0, depth_m=2.0))
    scan(store, 0, keys())
    for seconds in looks(10, 25):
        writer.write(view(seconds, depth_m=3.0))
    assert store.select(Absence) == []
    assert [each.time for each in store.select(Scan)] == [at(0), at(10.5)]
    scan(store, 10.5)
    assert len(store.select(Absence)) == 1


def test_a_small_change_in_a_still_view_is_scanned_first_and_a_known_view_is_not(store):
    still = [view(t, rgb=room()) for t in looks(0, 10)]
    watch(store, *still, *(view(t, rgb=room(patch=True)) for t in (*looks(10, 20), 100)))
    assert [each.time for each in store.select(Scan)] == [at(0), at(10), at(100)]
    urgent = store.jobs.due(job_kinds.SCAN_NEW_VIEW, -1, newest_first=True)
    assert [store.get(job.record_id).time for job in urgent] == [at(10), at(0)]


def test_a_view_that_never_rests_gets_few_keyframes(store):
    watch(store, *(view(t, rgb=room(patch=t % 10 < 5)) for t in range(110)))
    assert len(store.select(Scan)) <= 9


@pytest.mark.parametrize("mark", [{"dismissed": True}, {"label": "token", "label_fixed": True}])
@pytest.mark.parametrize("has_depth", [True, False])
def test_a_users_word_lasts_and_the_object_goes_on_absorbing_its_sightings(store, mark, has_depth):
    depth_m, spot = (2.0, LEFT) if has_depth else (None, None)
    watch(store, *(view(t, depth_m=depth_m, rgb=room(t)) for t in (0, 100)))
    scan(store, 0, keys(spot))
    store.put(replace(only(store), **mark))
    scan(store, 100, keys(spot))
    assert labels(store) == ([] if "dismissed" in mark else ["token"])
    assert {seen.entity_id for seen in store.select(Sighting)} == {only(store).id}


def test_a_map_error_turns_no_table_into_a_cup(store):
    table = sized(thing("table", 1, "dining table", camera_xyz=(0.0, 0.1, 2.0)), 1.5, 0.7)
    mug = thing("mug", 2, camera_xyz=(-0.3, 0.0, 2.0))
    watch(store, *(view(t, [table, mug], depth_m=2.0) for t in looks(0, 3)))
    shifted = Viewpoint(camera=replace(CAMERA, xyz=(0, -0.33, 1)))
    again = (view(t, [replace(mug, track=3)], depth_m=2.0) for t in looks(100, 130))
    watch(store, *(replace(each, viewpoint=shifted) for each in again))
    assert sorted(labels(store)) == ["cup", "dining table"]
    assert store.select(Absence) == []


def test_furniture_is_one_object_from_opposite_sides_and_under_two_names(store):
    behind = Viewpoint(camera=Pose("map", "default", (4.8, 0, 1), (-0.5, -0.5, 0.5, 0.5)))
    watch(store, view(0, depth_m=2.0), replace(view(100, depth_m=2.0), viewpoint=behind))
    front = {"camera_xyz": (0.0, 0.0, 2.0), "size_m": (0.8, 0.7)}
    scan(store, 0, find("front", "cabinet", 0.9, **front))
    scan(store, 100, find("back", "crate", 0.55, **front))
    assert labels(store) == ["cabinet"]
    assert not any(seen.moved_from for seen in store.select(Sighting))


def test_two_objects_that_a_scan_finds_to_be_one_sofa_are_merged(store):
    for start, label, cosine in ((0, "couch", 1.0), (100, "bed", 0.62)):
        watch(store, view(start, [thing("sofa", start + 1, label, cosine=cosine)]))
    assert labels(store) == ["couch", "bed"]
    scan(store, 100, find("sofa", "couch", track=101, cosine=0.62))
    assert labels(store) == ["couch"]


class SureJudge:
    model = "toy"

    def shortlist(self, phrase, boxes):
        return np.full(len(boxes), 0.8)

    def confirm(self, phrase, box, rgb):
        return 0.8


def boxes_of_keys(store):
    return BoxSearch(Snapshot(store, timezone.utc), SureJudge, None).find("keys")


def test_a_dismissed_object_is_not_found_in_boxes_from_before_it_was_one(store):
    watch(store, *(view(t, depth_m=2.0, rgb=room(t)) for t in (0, 100)))
    scan(store, 0, keys(probability=0.3))
    scan(store, 100, keys())
    assert len(boxes_of_keys(store)) == 2
    dismiss(store, only(store).id)
    assert boxes_of_keys(store) == []


def test_scans_that_wait_do_not_crowd_out_those_that_ran(store):
    watch(store, view(0, depth_m=2.0))
    scan(store, 0, keys(probability=0.2))
    (done,) = store.select(Scan)
    waiting = replace(done, model=None, boxes=(), pending=PendingView(width=1, height=1))
    store.put(*(replace(waiting, id=f"scan_{n:020x}", time=at(1 + n)) for n in range(450)))
    assert len(boxes_of_keys(store)) == 1


def test_a_forgotten_object_does_not_return_from_a_scan_that_waited(store):
    watch(store, *(view(t, depth_m=2.0, rgb=room(t)) for t in (0, 100)))
    scan(store, 100, keys())
    Forgetter(store).forget(only(store).id)
    assert store.select(Scan) == []


def test_a_scan_keeps_who_put_a_thing_down(store):
    views = [each for group in carried_to_the_desk("ana") for each in group]
    watch(store, *views)
    (put,) = (seen for seen in store.select(Sighting) if seen.handling == "put")
    seconds = (put.time - at(0)).total_seconds() + 2.01
    watch(store, replace(views[-1], stamp_ns=ns(seconds), objects=()))
    (mug,) = (seen for seen in views[-1].objects if seen.label == "cup")
    scan(store, seconds, replace(mug, track=-1, score=0.95))
    assert store.get(put.id) == put


def test_relabelling_a_taught_object_leaves_a_mere_lookalike_alone(store):
    watch(store, view(0, depth_m=2.0))
    scan(store, 0, keys())
    seen_id, taught = only(store).id, new_entity(store, "object", "keys", at(5), "photo")
    match = replace(link(store, seen_id, taught.id, "likeness", at(0)), taught=True)
    store.put(match)
    relabel(store, taught.id, "fob")
    retract(store, match, at(0))
    assert (store.get(seen_id).label, store.get(taught.id).label) == ("keys", "fob")


def test_a_thing_that_moved_is_known_by_its_looks_when_the_detectors_misname_it(store):
    misnamed = thing("keys", 1, "bottle", camera_xyz=(0.75, 0.0, 3.0))
    watch(store, view(0, depth_m=2.0))
    watch(store, *(view(t, [misnamed], depth_m=3.0) for t in looks(100, 103)))
    scan(store, 0, keys())
    scan(store, 100, find("keys", "teapot", 0.3, track=1, camera_xyz=(0.75, 0.0, 3.0)))
    assert only(store).label == "keys"
    assert store.select(Sighting, newest_first=True)[0].moved_from


@pytest.mark.parametrize(("looks_like", "objects"), [("keys", 1), ("other keys", 0)])
def test_an_unclear_find_explains_where_its_lookalike_went(store, looks_like, objects):
    depths_m = 2.0, 2.0, 3.0
    watch(store, *(view(100 * n, depth_m=depth_m) for n, depth_m in enumerate(depths_m)))
    scan(store, 0, keys())
    scan(store, 100, find(looks_like, "keys", 0.3, camera_xyz=RIGHT))
    scan(store, 200)
    assert labels(store) == ["keys"]
    assert len([seen for seen in store.select(Sighting) if seen.moved_from]) == objects


def test_an_emptied_spot_gets_a_keyframe_soon_after_the_last(store):
    writer = scanning_writer(store)
    writer.write(view(0, depth_m=2.0))
    scan(store, 0, keys())
    for seconds in looks(0.5, 3):
        writer.write(view(seconds, depth_m=3.0))
    assert len(store.select(Scan)) == 2
