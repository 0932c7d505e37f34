import cv2
import numpy as np
import pytest

from robomem.memory import job_kinds
from robomem.memory.objects.view_coverage import CoarseView
from robomem.memory.view_context import ViewContext
from robomem.records.geometry import Intrinsics, Pose, Viewpoint
from robomem.records.images import coarsen_depth, decode_depth, encode_depth, encode_jpeg
from robomem.records.percepts import ViewPercept
from robomem.records.times import NS_PER_S
from tests.support.percepts import vector
from tests.support.scans import watch

BLOTCHES = np.random.default_rng(0).integers(0, 255, (2, 8, 40, 3), dtype=np.uint8)
MURALS = [cv2.resize(each, (1600, 240), interpolation=cv2.INTER_CUBIC) for each in BLOTCHES]


def facing_wall(across_m=0.0, mural=0, range_m=2.0, map_id="home", seconds=0):
    """From 2 m, the camera sees 3.2 m of the mural, at 100 pixels a metre."""
    rgb = MURALS[mural][:, round(100 * across_m) :][:, :320]
    return ViewPercept(
        stamp_ns=(1_800_000_000 + seconds) * NS_PER_S,
        camera="camera",
        width=320,
        height=240,
        scene=vector("look", f"view {seconds}"),
        frame_jpeg=encode_jpeg(rgb),
        depth_png=encode_depth(np.full((240, 320), range_m)),
        intrinsics=Intrinsics(200, 200, 160, 120),
        viewpoint=Viewpoint(camera=Pose("map", map_id, (across_m, 0.0, 0.0))),
    )


def coarse(view):
    return CoarseView.of(ViewContext(view, "test", None, view.frame_jpeg))


@pytest.mark.parametrize(
    ("changes", "least", "most"),
    [
        ({}, 1, 1),
        ({"across_m": 0.8}, 0.7, 0.8),
        ({"mural": 1}, 0, 0.3),
        ({"range_m": 1.0}, 0, 0),
        ({"map_id": "office"}, 0, 0),
    ],
    ids=["the same", "moved on", "repainted", "blocked", "on another map"],
)
def test_the_share_that_an_earlier_view_shows(changes, least, most):
    assert least <= coarse(facing_wall(**changes)).share_shown_by([coarse(facing_wall())]) <= most


def test_a_view_without_depth_cannot_be_compared():
    assert coarse(facing_wall(range_m=0.0)) is None


def test_a_drive_is_scanned_first_where_it_shows_something_new_and_again_on_the_next_round(store):
    stops = [(0, 0.0), (5, 0.8), (10, 1.6), (15, 2.4), (20, 3.2), (25, 2.0), (30, 0.4), (900, 0.4)]
    watch(store, *(facing_wall(across_m, seconds=seconds) for seconds, across_m in stops))
    assert store.jobs.count(job_kinds.SCAN) == len(stops)
    first = [store.get(job.record_id).time for job in store.jobs.due(job_kinds.SCAN_NEW_VIEW, -1)]
    assert [(time - first[0]).seconds for time in first] == [0, 10, 20, 900]


def test_the_depth_that_waits_for_a_scan_loses_only_its_noise():
    depth_m = np.random.default_rng(0).normal(3, 0.005, (120, 160))
    depth_m[0, :2] = np.nan, 70
    fine = encode_depth(depth_m)
    assert len(coarsen_depth(fine)) < len(fine) / 2
    np.testing.assert_allclose(decode_depth(coarsen_depth(fine)), decode_depth(fine), atol=0.0051)
