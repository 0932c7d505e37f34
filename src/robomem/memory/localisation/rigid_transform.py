"""Applies a rigid transform to the positions, poses and regions in records."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from robomem.records.coverage import Coverage, tile_at, tile_centres
from robomem.records.entities import Region
from robomem.records.episodes import Evidence
from robomem.records.geometry import Pose, Position
from robomem.records.observations import Absence, Note, Observation, Sighting, Utterance

Placed = TypeVar("Placed", bound=Observation | Evidence)
#: A coordinate frame, as its frame name and its map id.
Space = tuple[str, str]


def space_of(located: Position | Pose | Region) -> Space:
    return located.frame, located.map_id


@dataclass(frozen=True, eq=False)
class RigidTransform:
    """Transforms values from the `source` frame to `target`. Other frames are left unchanged."""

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
        corners = tuple((x, y) for x, y in points.tolist())
        return Region(*self.target, corners, region.radius_m, region.is_room)

    def coverage(self, record: Coverage) -> Coverage:
        if (record.frame, record.map_id) != self.source:
            return record
        looks = record.looks()
        centres = tile_centres(looks[:, 0]) @ self.matrix[:2, :2].T + self.matrix[:2, 3]
        looks[:, 0] = tile_at(centres)
        thinned_since = record.time if record.is_thinned else None
        return Coverage.of(looks, record.id, *self.target, record.place_ids, thinned_since)

    def record(self, record: Placed) -> Placed:
        """Transform a record's map poses and position. Odometry and camera-frame values stay."""
        seen_from = record.viewpoint
        seen_from = replace(
            seen_from, robot=self.pose(seen_from.robot), camera=self.pose(seen_from.camera)
        )
        if isinstance(record, Sighting | Absence | Utterance | Note):
            return replace(record, viewpoint=seen_from, position=self.position(record.position))
        return replace(record, viewpoint=seen_from)
