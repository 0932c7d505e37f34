import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robomem.models.boxes import box_iou, corners, non_max_suppression


@pytest.mark.parametrize(
    ("other", "other_class", "kept"),
    [
        ((0, 0, 100, 70), 0, [1]),
        ((0, 0, 100, 70), 1, [1, 0]),  # A person on a chair.
        ((0, 0, 100, 97), 1, [1]),  # One thing, called both cup and vase.
        ((60, 0, 160, 100), 0, [1, 0]),
    ],
)
def test_suppression(other, other_class, kept):
    xyxy = np.array([other, (0, 0, 100, 100)], dtype=float)
    assert non_max_suppression(xyxy, np.array([0.5, 0.9]), 0.6, np.array([other_class, 0])) == kept


@given(st.lists(st.tuples(*[st.integers(1, 9)] * 5), max_size=20))
def test_survivors_are_apart_and_cover_the_rest(rows):
    table = np.array(rows, dtype=float).reshape(-1, 5)
    xyxy, scores = corners(table), table[:, 4]
    kept = non_max_suppression(xyxy, scores, 0.4)
    for index, box in enumerate(xyxy):
        rivals = [i for i in kept if i != index and scores[i] >= scores[index]]
        assert (box_iou(box, xyxy[rivals]) > 0.4).any() == (index not in kept)
