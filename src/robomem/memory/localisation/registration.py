"""Finds the turn and shift between two maps from objects that may be the same in both."""

import math
from typing import NamedTuple

import numpy as np

from robomem.records.errors import BadInput

LEAST_MATCHES = 3
_MATCH_M = 0.35
_SHORTEST_BASE_M = 0.8


class Correspondences(NamedTuple):
    """Row by row, an object in the old map and one in the new that may be it."""

    old_xyz: np.ndarray
    new_xyz: np.ndarray
    #: Shape (n, 2): the ids of the two objects, as one may be in several pairs.
    objects: np.ndarray


class Fit(NamedTuple):
    matrix: np.ndarray
    matches: int
    error_m: float


def floor_transform(x_m: float, y_m: float, yaw_rad: float) -> np.ndarray:
    """The 4x4 transform that turns about z and then shifts."""
    matrix, cos, sin = np.eye(4), math.cos(yaw_rad), math.sin(yaw_rad)
    matrix[:2] = (cos, -sin, 0.0, x_m), (sin, cos, 0.0, y_m)
    return matrix


def fit_maps(pairs: Correspondences) -> Fit:
    """The transform that most pairs agree with, so that moved things and lookalikes do no harm."""
    old, new = (xyz[:, 0] + 1j * xyz[:, 1] for xyz in (pairs.old_xyz, pairs.new_xyz))
    old_base, new_base = (np.abs(points[:, None] - points) for points in (old, new))
    usable = np.triu((old_base >= _SHORTEST_BASE_M) & (np.abs(old_base - new_base) <= _MATCH_M))
    supports = {_agreeing(pairs, _solve(old[two], new[two])) for two in np.argwhere(usable)}
    ranked = sorted((list(rows) for rows in supports), key=lambda rows: (-len(rows), rows))
    if not ranked or len(ranked[0]) < LEAST_MATCHES:
        raise BadInput(
            f"fewer than {LEAST_MATCHES} objects, some well apart, were seen in both maps; "
            "let the robot see more, or give the transform"
        )
    best = ranked[0]
    rivals = (rows for rows in ranked if len(rows) == len(best))
    if any(len(set(rows) & set(best)) < 2 for rows in rivals):
        raise BadInput("the objects fit the new map in more than one way; give the transform")
    matrix = _solve(old[best], new[best])
    return Fit(matrix, len(best), float(np.sqrt(np.mean(_errors_m(pairs, matrix)[best] ** 2))))


def _solve(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Least squares, with points on the floor as complex numbers."""
    yaw = float(np.angle(np.vdot(old - old.mean(), new - new.mean())))
    shift = new.mean() - np.exp(1j * yaw) * old.mean()
    return floor_transform(shift.real, shift.imag, yaw)


def _errors_m(pairs: Correspondences, matrix: np.ndarray) -> np.ndarray:
    carried = pairs.old_xyz @ matrix[:3, :3].T + matrix[:3, 3]
    return np.linalg.norm(carried - pairs.new_xyz, axis=1)


def _agreeing(pairs: Correspondences, matrix: np.ndarray) -> tuple[int, ...]:
    """The rows that the transform brings together, with each object in one at most."""
    errors_m = _errors_m(pairs, matrix)
    rows = np.argsort(errors_m)[: np.count_nonzero(errors_m <= _MATCH_M)]
    for side in (0, 1):
        rows = rows[np.sort(np.unique(pairs.objects[rows, side], return_index=True)[1])]
    return tuple(sorted(rows.tolist()))
