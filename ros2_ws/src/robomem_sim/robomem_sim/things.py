"""The objects in the flat. Each has its origin at the centre of its base, and faces -y."""

import itertools
import math
from functools import cache
from typing import Literal

import msgspec
import numpy as np
from scipy.spatial.transform import Rotation

Xyz = tuple[float, float, float]
Rgb = tuple[float, float, float]

_UNIT_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


class Part(msgspec.Struct, frozen=True):
    """A primitive or a mesh that fills a box of `size_m` centred on `xyz`."""

    shape: Literal["box", "cylinder", "ellipsoid", "mesh"]
    size_m: Xyz
    xyz: Xyz
    rgb: Rgb = (1.0, 1.0, 1.0)
    rpy: Xyz = (0.0, 0.0, 0.0)
    #: A box's texture, or a mesh's geometry.
    file: str = ""
    #: The pose (x, y, z, roll, pitch, yaw) and the scale that fit a mesh into the box.
    mesh_pose: tuple[float, ...] = ()
    mesh_scale: float = 1.0

    @property
    def corners(self) -> np.ndarray:
        """The corners of the part's box in the thing's frame, with shape (8, 3)."""
        return Rotation.from_euler("xyz", self.rpy).apply(_UNIT_CORNERS * self.size_m) + self.xyz


class Thing(msgspec.Struct, frozen=True):
    name: str
    #: The detector's class; empty for walls and the like.
    label: str
    parts: tuple[Part, ...]
    xyz: Xyz = (0.0, 0.0, 0.0)
    yaw: float = 0.0
    colour: str = ""

    @property
    def bounds(self) -> np.ndarray:
        """The minimum and maximum corners in the thing's own frame, with shape (2, 3)."""
        return bounds_of(self.parts)

    @property
    def is_floor(self) -> bool:
        return self.name.startswith("floor")

    @property
    def footprint(self) -> np.ndarray:
        """The corners of the bounding box on the floor, with shape (4, 2)."""
        (left, front, _), (right, back, _) = self.bounds
        corners = np.array([(left, front, 0), (right, front, 0), (right, back, 0), (left, back, 0)])
        return self.to_world(corners)[:, :2]

    def to_world(self, points: np.ndarray) -> np.ndarray:
        return points @ rotation_about_z(self.yaw).T + self.xyz

    def to_local(self, points: np.ndarray) -> np.ndarray:
        return (points - np.array(self.xyz)) @ rotation_about_z(self.yaw)

    def distance_m(self, point: np.ndarray) -> float:
        """Return the distance from a point to the bounding box, which is 0 inside it."""
        own = self.to_local(point)
        return float(np.linalg.norm(own - np.clip(own, *self.bounds)))

    def floor_distance_m(self, xy: np.ndarray) -> np.ndarray:
        """Return the distance along the floor from each point to the footprint."""
        own = (xy - np.array(self.xyz[:2])) @ rotation_about_z(self.yaw)[:2, :2]
        return np.linalg.norm(own - np.clip(own, *self.bounds[:, :2]), axis=-1)


@cache
def bounds_of(parts: tuple[Part, ...]) -> np.ndarray:
    corners = np.concatenate([part.corners for part in parts])
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def rotation_about_z(yaw: float) -> np.ndarray:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])
