import cv2
import numpy as np
import pytest

from robomem.perception.vision.measuring import colour_name, locate
from robomem.perception.vision.pipeline import VisionPipeline
from robomem.perception.vision.screens import ScreenFilter
from robomem.records.geometry import Intrinsics
from robomem.records.perception_models import Box, Face
from robomem.records.sensor_data import Frame
from robomem.records.throttle import NO_THROTTLE, Throttle
from tests.support.percepts import vector

BLOTCHES = np.random.default_rng(0).integers(0, 200, (2, 30, 80, 3), dtype=np.uint8)
WALLS = [
    cv2.resize(wall, (960, 240), interpolation=cv2.INTER_CUBIC).clip(0, 200) for wall in BLOTCHES
]


class FakeModels:
    """A fake of all three models, which detects the pure red patch and no face."""

    name = "fake"

    def __init__(self, score=0.9):
        self.score = score
        self.detections = 0

    def detect(self, rgb):
        self.detections += 1
        rows, columns = np.nonzero(rgb[..., 0] == 255)
        if not len(rows):
            return []
        box = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
        return [Box("cup", self.score, tuple(map(float, box)))]

    def embed_images(self, images):
        return [vector("look", "anything") for _ in images]


class NoFaces:
    searches = 0

    def detect(self, rgb):
        self.searches += 1
        return []


class OneFace:
    def detect(self, rgb):
        return [Face(0.9, (20.0, 20.0, 80.0, 90.0), np.zeros((5, 2)))]

    def embed(self, rgb, face):
        return vector("face", "ana"), 0.9

    def mouth_opening(self, rgb, xyxy):
        return 0.01


def frame(tenths, pan_px=0, wall=0, cup=True):
    rgb = WALLS[wall].copy()
    if cup:
        rgb[100:130, 280:310] = (255, 0, 0)
    return Frame(tenths * 100_000_000, rgb[:, pan_px : pan_px + 320].copy())


def process(frames, fake, faces=None, pace=NO_THROTTLE):
    pipeline = VisionPipeline(fake, faces or NoFaces(), fake)
    return [view for each in frames if (view := pipeline.see(each, pace))]


def tenths_of(views):
    return [view.stamp_ns // 100_000_000 for view in views]


def test_a_still_picture_is_analysed_once_but_reported_at_each_sample():
    fake = FakeModels()
    views = process([frame(n) for n in range(20)], fake)
    assert fake.detections == 1
    assert [(bool(v.frame_jpeg), bool(v.objects[0].appearance)) for v in views] == [
        (True, True),
        *[(False, False)] * 3,
    ]


def test_a_track_survives_a_pan_larger_than_its_box():
    views = process([frame(n, pan_px=12 * n) for n in range(20)], FakeModels())
    assert len({view.objects[0].track for view in views}) == 1


def test_boxes_follow_a_slight_pan_without_the_detector():
    fake = FakeModels()
    views = process([frame(n, pan_px=n // 2) for n in range(21)], fake)
    assert fake.detections == 2  # at the start, and after 2 s
    assert views[-1].objects[0].xyxy == pytest.approx((270, 100, 300, 130), abs=1)
    assert all(view.frame_jpeg for view in views)


def test_the_detector_runs_when_a_steady_pan_has_uncovered_a_tenth_of_the_view():
    fake = FakeModels()
    process([frame(n, pan_px=4 * n) for n in range(21)], fake)
    assert fake.detections == 3


def test_a_detection_that_nearly_scores_enough_is_looked_at_afresh():
    fake = FakeModels(0.35)
    assert len(process([frame(n, pan_px=n) for n in range(21)], fake)) == fake.detections


def test_a_propagated_box_is_dropped_when_its_object_goes():
    views = process([frame(n, pan_px=n // 2, cup=n < 12) for n in range(16)], FakeModels())
    assert [bool(view.objects) for view in views] == [t < 12 for t in tenths_of(views)]


@pytest.mark.parametrize("pan_px", [0, 3])
@pytest.mark.parametrize("onset", range(11, 16))
def test_what_appears_gets_three_samples_within_half_a_second(onset, pan_px):
    frames = [frame(n, pan_px=pan_px * n, cup=n >= onset) for n in range(onset + 6)]
    assert sum(bool(view.objects) for view in process(frames, FakeModels(0.5))) == 3


@pytest.mark.parametrize(("pan_px", "tenths"), [(0, [0, 2, 4, 9]), (3, [0, 5])])
def test_a_camera_at_rest_confirms_a_weak_detection_early(pan_px, tenths):
    assert tenths_of(process([frame(n, pan_px * n) for n in range(10)], FakeModels(0.5))) == tenths


def test_a_swinging_camera_gets_no_early_samples():
    frames = [frame(n, pan_px=14 * n, cup=n >= 7) for n in range(11)]
    assert tenths_of(process(frames, FakeModels(0.5))) == [0, 5, 10]


def test_a_restless_scene_gets_a_bounded_number_of_early_samples():
    frames = [frame(n, wall=n // 7 % 2) for n in range(150)]
    assert 2 * 15 < len(process(frames, FakeModels(0.4))) <= 3 * 15 + 5


@pytest.mark.parametrize(("slowdown", "tenths"), [(1, 5), (2, 9), (100, 30)])
def test_throttling_makes_samples_rarer_down_to_a_floor(slowdown, tenths):
    views = process([frame(n) for n in range(61)], FakeModels(), pace=Throttle(slowdown))
    assert set(np.diff(tenths_of(views))) == {tenths}


@pytest.mark.parametrize(("lips", "readings"), [(True, 5), (False, 0)])
def test_lips_are_followed_if_the_throttle_allows(lips, readings):
    views = process([frame(n) for n in range(6)], FakeModels(), OneFace(), Throttle(lips=lips))
    assert len(views[1].faces[0].mouth) == readings


def test_faces_are_sought_seldom_where_the_detector_finds_nobody():
    fake, faces = FakeModels(), NoFaces()
    process([frame(n, pan_px=6 * n) for n in range(41)], fake, faces)
    assert (fake.detections, faces.searches) == (5, 3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 2000), (700, 3), (17, 31)])
def test_frames_of_any_shape_are_processed(shape):
    noise = np.random.default_rng(0).integers(0, 255, (6, *shape, 3), dtype=np.uint8)
    assert process([Frame(n * 100_000_000, rgb) for n, rgb in enumerate(noise)], FakeModels())


def test_a_cut_ends_tracks():
    views = process([frame(n, wall=n // 5) for n in range(10)], FakeModels())
    assert views[0].objects[0].track != views[1].objects[0].track


@pytest.mark.parametrize(("score", "embedded"), [(0.5, [False, True]), (0.3, [False, False])])
def test_a_weak_detection_needs_a_second_sample(score, embedded):
    views = process([frame(0), frame(5)], FakeModels(score))
    assert [bool(view.objects[0].appearance) for view in views] == embedded


@pytest.mark.parametrize(
    ("rgb", "name"),
    [
        ((200, 20, 30), "red"),
        ((240, 140, 20), "orange"),
        ((110, 70, 40), "brown"),
        ((230, 210, 40), "yellow"),
        ((40, 150, 60), "green"),
        ((30, 60, 180), "blue"),
        ((240, 238, 230), "white"),
        ((120, 120, 125), "grey"),
        ((20, 20, 25), "black"),
    ],
)
def test_colour_names(rgb, name):
    assert colour_name(Frame(0, np.full((40, 40, 3), rgb, np.uint8)), (0, 0, 40, 40)) == name


def test_a_thing_is_placed_on_its_own_surface_and_not_on_the_wall_behind():
    depth_m = np.full((240, 320), 4.0, np.float32)
    depth_m[90:150, 230:290] = 2.0
    depth_m[115:125, 255:265] = 4.0  # a hole in its middle
    seen = Frame(0, frame(0).rgb, depth_m=depth_m, intrinsics=Intrinsics(400, 400, 160, 120))
    xyz, size_m = locate(seen, (230, 90, 290, 150))
    assert xyz == pytest.approx((0.5, 0, 2.0), abs=0.04)
    assert size_m == pytest.approx((0.3, 0.3))
    depth_m[:] = np.nan
    assert locate(seen, (230, 90, 290, 150)) == (None, None)


@pytest.mark.parametrize(
    ("boxes", "on_screen"),
    [
        ([], False),
        ([Box("tv", 0.9, (50, 20, 250, 150))], True),
        ([Box("laptop", 0.9, (50, 20, 250, 150)), Box("person", 0.9, (90, 30, 190, 145))], True),
        ([Box("tv", 0.9, (50, 20, 250, 150)), Box("person", 0.9, (90, 30, 190, 240))], False),
        ([Box("cell phone", 0.9, (90, 30, 170, 130)), Box("person", 0.9, (0, 0, 320, 240))], True),
    ],
    ids=["no screen", "on a tv", "on a laptop", "before a tv", "on a phone that someone holds"],
)
def test_faces_on_screens(boxes, on_screen):
    assert ScreenFilter(frame(0), boxes).show_face((110, 40, 150, 90)) is on_screen
