from types import SimpleNamespace

import numpy as np
import pytest

from robomem.models.catalog import shipped_path
from robomem.perception.vision.measuring import colour_name
from robomem.perception.vision.naming import Namer
from robomem.perception.vision.vocabulary import Vocabulary
from robomem.records.sensor_data import Frame

VOCABULARY = Vocabulary(shipped_path("models/vocabulary.txt").read_text(encoding="utf-8"))


def test_no_name_stands_for_two_things():
    names = [name for term in VOCABULARY.terms for name in term.names]
    assert len(names) == len(set(names)) > 300


@pytest.mark.parametrize(
    ("phrase", "label"),
    [("Faucet", "tap"), ("pill  boxes", "pill box"), ("key", "keys"), ("glasses", "glasses")],
)
def test_a_name_or_its_plural_gives_the_label(phrase, label):
    assert VOCABULARY.term(phrase).label == label


def test_a_wall_is_listed_but_is_no_object():
    assert not VOCABULARY.term("wall").is_object
    assert VOCABULARY.term("unicorn") is None


@pytest.mark.parametrize("has_depth", [False, True])
def test_a_thing_with_gaps_does_not_take_the_colour_behind_it(has_depth):
    rgb = np.full((200, 200, 3), (200, 30, 30), np.uint8)
    depth_m = np.full((200, 200), 4.0, np.float32)
    for left in range(50, 150, 15):  # Slats, which cover a third of their box.
        rgb[50:150, left : left + 5], depth_m[50:150, left : left + 5] = (30, 60, 180), 2.0
    frame = Frame(0, rgb, depth_m=depth_m if has_depth else None)
    assert colour_name(frame, (50, 50, 145, 150)) == "blue"


def test_a_thing_keeps_its_colour_on_a_background_of_the_same():
    rgb = np.full((200, 200, 3), 240, np.uint8)
    rgb[95:105, 95:105] = 20
    assert colour_name(Frame(0, rgb), (50, 50, 150, 150)) == "white"


def test_only_a_small_undecided_box_gets_a_zoomed_look_which_stays_inside_the_picture():
    rgb, crops = np.zeros((480, 640, 3), np.uint8), []
    rgb[440:, 600:] = 255
    corner = 600 / 640, 440 / 480, 1, 1

    def propose(crop):
        crops.append(crop)
        return SimpleNamespace(boxes=np.array([[0, 0, 0.25, 0.25], [0.75, 0.75, 1, 1]]))

    namer = Namer(VOCABULARY, lambda: SimpleNamespace(propose=propose), None, None)
    namer.detector_logits = lambda *_: np.array([[9.0], [2.0]])
    assert namer.zoomed_logits(rgb, corner, 0.95) is None
    assert namer.zoomed_logits(rgb, (0.2, 0.2, 0.8, 0.8), 0.4) is None
    assert namer.zoomed_logits(rgb, corner, 0.4) == [2.0]
    (crop,) = crops
    assert crop.shape == (160, 160, 3) and crop[120:, 120:].all() and not crop[:120].any()
