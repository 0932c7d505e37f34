"""Applies a rigid transform to all that a record says about space."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from robomem.records.entities import Region
from robomem.records.episodes import Evidence
from robomem.records.geometry import Pose, Position
from robomem.records.observations import Absence, Observation, Sighting

Placed = TypeVar("Placed", bound=Observation | Evidence)
#: A frame's name and its map's id.
Space = tuple[str, str]


def space_of(located: Position | Pose | Region) -> Space:
    return located.frame, located.map_id


@dataclass(frozen=True, eq=False)
class RigidTransform:
    """Takes what lies in `source` to `target`, and leaves all else as it is."""

    matrix: np.ndarray
    source: Space
    target: Space

    def position(self, position: Position | None) -> Position | None:
        if position is None or space_of(position) != self.source:
            return position
        return Position(*self.target, *(self.matrix @ (*position.xyz, 1.0))[:3].tolist())

    def pose(self, pose: Pose | None) -> Pose | None:
        if pose is None or space_of(pose) != self.source:
            return pose
        return Pose.from_matrix(self.matrix @ pose.matrix, *self.target)

    def region(self, region: Region) -> Region:
        if space_of(region) != self.source:
            return region
        points = np.array(region.points_xy) @ self.matrix[:2, :2].T + self.matrix[:2, 3]
        return Region(*self.target, tuple((x, y) for x, y in points.tolist()), region.radius_m)

    def record(self, record: Placed) -> Placed:
        """The odometry pose and the point relative to the camera are measurements, and stay."""
        seen_from = record.viewpoint
        seen_from = replace(
            seen_from, robot=self.pose(seen_from.robot), camera=self.pose(seen_from.camera)
        )
        if isinstance(record, Sighting | Absence):
            return replace(record, viewpoint=seen_from, position=self.position(record.position))
        return replace(record, viewpoint=seen_from)
