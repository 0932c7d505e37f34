"""Estimates the 2D rigid transform between two maps from objects that were seen in both."""

import math
from typing import NamedTuple

import numpy as np

from robomem.records.errors import BadInput

MIN_MATCHES = 3
_INLIER_DISTANCE_M = 0.35
_MIN_BASELINE_M = 0.8


class Correspondences(NamedTuple):
    """Candidate matches. Each row pairs an object in the old map with one in the new map."""

    old_xyz: np.ndarray
    new_xyz: np.ndarray
    #: Shape (n, 2): the ids of each pair's objects. One object may be in several pairs.
    objects: np.ndarray


class Fit(NamedTuple):
    matrix: np.ndarray
    matches: int
    error_m: float


def floor_transform(x_m: float, y_m: float, yaw_rad: float) -> np.ndarray:
    """Return the 4x4 transform that rotates about z and then translates."""
    matrix, cos, sin = np.eye(4), math.cos(yaw_rad), math.sin(yaw_rad)
    matrix[:2] = (cos, -sin, 0.0, x_m), (sin, cos, 0.0, y_m)
    return matrix


def fit_maps(pairs: Correspondences) -> Fit:
    """Return the transform with the most inliers, which ignores moved and look-alike objects."""
    old, new = (xyz[:, 0] + 1j * xyz[:, 1] for xyz in (pairs.old_xyz, pairs.new_xyz))
    old_base, new_base = (np.abs(points[:, None] - points) for points in (old, new))
    usable = np.triu(
        (old_base >= _MIN_BASELINE_M) & (np.abs(old_base - new_base) <= _INLIER_DISTANCE_M)
    )
    inlier_sets = {_inliers(pairs, _solve(old[two], new[two])) for two in np.argwhere(usable)}
    ranked = sorted((list(rows) for rows in inlier_sets), key=lambda rows: (-len(rows), rows))
    if not ranked or len(ranked[0]) < MIN_MATCHES:
        raise BadInput(
            f"fewer than {MIN_MATCHES} objects, some well apart, were seen in both maps; "
            "let the robot see more, or give the transform"
        )
    best = ranked[0]
    ties = (rows for rows in ranked if len(rows) == len(best))
    if any(len(set(rows) & set(best)) < 2 for rows in ties):
        raise BadInput("the objects fit the new map in more than one way; give the transform")
    matrix = _solve(old[best], new[best])
    return Fit(matrix, len(best), float(np.sqrt(np.mean(_errors_m(pairs, matrix)[best] ** 2))))


def _solve(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Fit a rotation and translation by least squares to 2D points given as complex numbers."""
    yaw = float(np.angle(np.vdot(old - old.mean(), new - new.mean())))
    shift = new.mean() - np.exp(1j * yaw) * old.mean()
    return floor_transform(shift.real, shift.imag, yaw)


def _errors_m(pairs: Correspondences, matrix: np.ndarray) -> np.ndarray:
    transformed = pairs.old_xyz @ matrix[:3, :3].T + matrix[:3, 3]
    return np.linalg.norm(transformed - pairs.new_xyz, axis=1)


def _inliers(pairs: Correspondences, matrix: np.ndarray) -> tuple[int, ...]:
    """Return the rows that are inliers of the transform, using each object at most once."""
    errors_m = _errors_m(pairs, matrix)
    rows = np.argsort(errors_m)[: np.count_nonzero(errors_m <= _INLIER_DISTANCE_M)]
    for side in (0, 1):
        rows = rows[np.sort(np.unique(pairs.objects[rows, side], return_index=True)[1])]
    return tuple(sorted(rows.tolist()))
