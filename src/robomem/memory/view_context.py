"""One view percept, with what memory knows about where and when it was taken."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from robomem.records.boxes import scaled
from robomem.records.geometry import Position, Xyxy, Xyz
from robomem.records.ids import make_id
from robomem.records.images import decode_depth
from robomem.records.observations import Sighting
from robomem.records.percepts import ViewPercept
from robomem.records.times import from_ns


@dataclass(frozen=True, eq=False)
class ViewContext:
    view: ViewPercept
    #: Names the recording or the live robot, and so sets its ids apart from all others.
    stream: str
    #: Where the robot is.
    place_id: str | None
    #: The camera's latest frame, which a still view does not repeat.
    frame_jpeg: bytes | None
    #: How far off the robot's pose may be while localisation is poor; 0 while it is good.
    pose_error_m: float = 0.0

    @cached_property
    def time(self) -> datetime:
        return from_ns(self.view.stamp_ns)

    @cached_property
    def depth_m(self) -> np.ndarray | None:
        return decode_depth(self.view.depth_png) if self.view.depth_png else None

    @cached_property
    def _positions(self) -> dict[Xyz, Position]:
        """Each detection is compared with every known object."""
        return {}

    def cause(self, *parts: object) -> tuple[object, ...]:
        """What makes the id of a record that this look brings about."""
        return (self.stream, self.view.camera, self.view.stamp_ns, *parts)

    def position(self, camera_xyz: Xyz | None) -> Position | None:
        camera = self.view.viewpoint.camera
        if camera is None or camera_xyz is None:
            return None
        if camera_xyz not in self._positions:
            self._positions[camera_xyz] = camera.to_frame(camera_xyz)
        return self._positions[camera_xyz]

    def shares(self, box: Xyxy) -> Xyxy:
        return scaled(box, 1 / self.view.width, 1 / self.view.height)

    def pixels(self, shares: Xyxy) -> Xyxy:
        return scaled(shares, self.view.width, self.view.height)

    def sighting(self, entity_id: str, camera_xyz: Xyz | None, confidence: float) -> Sighting:
        return Sighting(
            id=make_id("sighting", *self.cause(entity_id)),
            time=self.time,
            end=self.time,
            entity_id=entity_id,
            confidence=round(confidence, 3),
            place_id=self.place_id,
            viewpoint=self.view.viewpoint,
            position=self.position(camera_xyz),
            camera_xyz=camera_xyz,
            camera=self.view.camera,
        )
