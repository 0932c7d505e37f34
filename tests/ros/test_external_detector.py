import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest

from robomem.records.errors import BadInput
from robomem.ros.nodes.external_detector import DetectionMatcher, ExternalDetector, read_boxes
from robomem.sources.messages.pixel_mapping import PixelMapping
from robomem.sources.messages.upright import Turn
from tests.support.bag_messages import header

MS = 10**6


def detections(*guesses, x=50.0, theta=0.0):
    results = [Fields(hypothesis=Fields(class_id=name, score=score)) for name, score in guesses]
    box = Fields(center=Fields(position=Fields(x=x, y=30.0), theta=theta), size_x=40, size_y=20)
    return Fields(detections=[Fields(results=results, bbox=box)])


def test_the_best_guess_in_an_upright_box_scaled_and_clipped():
    detector = ExternalDetector()
    message = detections(("0", 0.2), ("Tea_pot", 0.7), theta=math.pi / 2)
    halved = PixelMapping(0.5, None, Turn(0, 100, 20), np.eye(4))
    detector.set_boxes(read_boxes(message, ["saw"]), halved)
    (box,) = detector.detect(np.zeros((20, 100, 3), np.uint8))
    assert (box.label, box.score, box.xyxy) == ("tea pot", 0.7, pytest.approx((20, 5, 30, 20)))
    assert read_boxes(detections(), []) == []


@pytest.mark.parametrize(
    "message",
    [detections(("", 1)), detections(("a", 1), x=math.nan), detections(("a", 1), theta=math.inf)],
)
def test_senseless_detections(message):
    with pytest.raises(BadInput):
        read_boxes(message, [])


@pytest.mark.parametrize(
    ("stamp_ms", "paired_ms", "unmatched"),
    [(1000, [1000], 0), (1210, [1200], 0), (0, [1400], 0), (1600, [1600], 0), (500, [], 1)],
)
def test_detections_find_their_image_before_or_after(stamp_ms, paired_ms, unmatched):
    matcher = DetectionMatcher()

    def image(ms):
        return matcher.add_image(Fields(header=header(ms * MS)), ms)

    pairs = [*map(image, (1000, 1200, 1400)), matcher.add_boxes([], stamp_ms * MS), image(1600)]
    assert ([pair[1] for pair in pairs if pair], matcher.unmatched) == (paired_ms, unmatched)
