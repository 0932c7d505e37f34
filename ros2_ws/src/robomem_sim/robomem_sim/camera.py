"""The geometry of the camera in robot.sdf: its mounting pose, and which objects it can see."""

import math
from collections.abc import Sequence
from functools import cache
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from robomem_sim.things import Thing, rotation_about_z
from robomem_sim.world import ROBOT_FILE

_SENSOR = ElementTree.parse(ROBOT_FILE).findall(".//sensor")[0]
_MOUNT = [float(number) for number in _SENSOR.findtext("pose", "").split()]
_HALF_WIDTH = math.tan(float(_SENSOR.findtext(".//horizontal_fov", "")) / 2)
_ASPECT = int(_SENSOR.findtext(".//height", "")) / int(_SENSOR.findtext(".//width", ""))
_POINTS = 100

FRAME = _SENSOR.findtext("gz_frame_id", "")
#: The position and rotation of the camera's optical frame in the robot's frame.
XYZ = np.array(_MOUNT[:3])
ROTATION = Rotation.from_euler("xyz", _MOUNT[3:]) * Rotation.from_quat((-0.5, 0.5, -0.5, 0.5))


def position(x: float, y: float, yaw: float) -> np.ndarray:
    """Return the camera's position in the world when the robot is at this pose."""
    return rotation_about_z(yaw) @ XYZ + (x, y, 0.0)


def visible_fraction(
    thing: Thing, others: Sequence[Thing], x: float, y: float, yaw: float
) -> float:
    """Return the fraction of `thing` that is in view and unoccluded from this robot pose."""
    eye = position(x, y, yaw)
    points = thing.to_world(_points_of(thing))
    right, down, ahead = ((points - eye) @ rotation_about_z(yaw) @ ROTATION.as_matrix()).T
    limit = _HALF_WIDTH * ahead
    points = points[(np.abs(right) < limit) & (np.abs(down) < _ASPECT * limit)]
    for other in others:
        if len(points) and other.name != thing.name:
            points = points[~_occludes(other, eye, points)]
    return len(points) / _POINTS


@cache
def _boxes_of(thing: Thing) -> np.ndarray:
    """Return each part's bounding box in the thing's frame, with shape (parts, 2, 3)."""
    corners = np.array([part.corners for part in thing.parts])
    return np.stack([corners.min(axis=1), corners.max(axis=1)], axis=1)


@cache
def _points_of(thing: Thing) -> np.ndarray:
    """Return sample points in the thing's parts, weighted by each part's surface area."""
    boxes, rng = _boxes_of(thing), np.random.default_rng(0)
    sides = boxes[:, 1] - boxes[:, 0]
    surface = (sides * np.roll(sides, 1, axis=1)).sum(axis=1)
    chosen = rng.choice(len(boxes), _POINTS, p=surface / surface.sum())
    return rng.uniform(boxes[chosen, 0], boxes[chosen, 1])


def _occludes(thing: Thing, eye: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return, for each point, whether `thing` blocks the line of sight from `eye`."""
    start = thing.to_local(eye)
    rays = thing.to_local(points) - start + 1e-12
    crossings = (_boxes_of(thing) - start) / rays[:, None, None]
    enters, leaves = crossings.min(axis=2).max(axis=2), crossings.max(axis=2).min(axis=2)
    return ((enters < leaves) & (leaves > 0) & (enters < 1)).any(axis=1)
