import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robomem.models.faces.alignment import CHIP_LANDMARKS, similarity_transform
from robomem.models.faces.dlib_faces import distance_to_cosine
from robomem.models.faces.lips import lip_gap
from robomem.models.faces.quality import grade, yaw_ratio
from robomem.records.embedding import unit

poses = st.tuples(st.floats(-3, 3), st.floats(0.1, 10), st.floats(-500, 500))


def moved(points, pose):
    angle, scale, shift = pose
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return scale * np.array(points) @ rotation.T + shift


@given(poses)
def test_alignment_undoes_any_roll_scale_and_shift(pose):
    landmarks = moved(CHIP_LANDMARKS, pose)
    matrix = similarity_transform(landmarks, CHIP_LANDMARKS)
    assert landmarks @ matrix[:, :2].T + matrix[:, 2] == pytest.approx(CHIP_LANDMARKS)


@given(poses)
def test_turn_follows_the_nose_and_not_a_tilt(pose):
    aside = CHIP_LANDMARKS.copy()
    aside[2, 0] += 18
    assert yaw_ratio(moved(CHIP_LANDMARKS, pose)) < 0.02
    assert yaw_ratio(moved(aside, pose)) == pytest.approx(0.5, abs=0.03)


@given(poses)
def test_lip_gap_is_in_face_heights(pose):
    upper, lower, nose_top, chin = moved([(0, 70), (3, 80), (0, 35), (0, 100)], pose)
    assert lip_gap(upper[None], lower[None], nose_top, chin) == pytest.approx(0.1)
    assert lip_gap(lower[None], upper[None], nose_top, chin) == 0


@pytest.mark.parametrize(("value", "expected"), [(9, 0), (2, 0.25), (1, 0.5), (0, 1)])
def test_grades_may_fall_as_a_measure_rises(value, expected):
    assert grade(value, useless=3, limit=1, ideal=0) == expected


@pytest.mark.parametrize("distance", [0.2, 0.5, 0.8])
@pytest.mark.parametrize("shared_mean", [0, 5])
def test_dlib_cosines_depend_on_distance_alone(distance, shared_mean):
    random = np.random.default_rng(0)
    first = shared_mean + random.normal(size=128)
    second = first + distance * unit(random.normal(size=128))
    cosine = unit(distance_to_cosine(first)) @ unit(distance_to_cosine(second))
    assert cosine == pytest.approx(np.exp(-2 * distance**2), abs=0.06)
