"""A view percept together with its stream, its place and the robot's pose error."""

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
    #: The name of the recording or live robot. It is part of record ids, so that streams never
    #: collide.
    stream: str
    #: The place that the robot is in.
    place_id: str | None
    #: The camera's latest frame. It may be from an earlier percept, as a static image is not sent
    #: again.
    frame_jpeg: bytes | None
    #: The possible error of the robot's pose while localisation is poor, and otherwise 0.
    pose_error_m: float = 0.0

    @cached_property
    def time(self) -> datetime:
        return from_ns(self.view.stamp_ns)

    @cached_property
    def depth_m(self) -> np.ndarray | None:
        return decode_depth(self.view.depth_png) if self.view.depth_png else None

    @cached_property
    def _positions(self) -> dict[Xyz, Position]:
        """A cache for `position`, which is called for each detection once per known object."""
        return {}

    def cause(self, *parts: object) -> tuple[object, ...]:
        """Return the values to hash for the id of a record that this view creates."""
        return (self.stream, self.view.camera, self.view.stamp_ns, *parts)

    def position(self, camera_xyz: Xyz | None) -> Position | None:
        """Convert a point from the camera's optical frame to the map, if the pose is known."""
        camera = self.view.viewpoint.camera
        if camera is None or camera_xyz is None:
            return None
        if camera_xyz not in self._positions:
            self._positions[camera_xyz] = camera.to_frame(camera_xyz)
        return self._positions[camera_xyz]

    def normalised(self, box: Xyxy) -> Xyxy:
        """Convert a box from pixels to fractions of the image size."""
        return scaled(box, 1 / self.view.width, 1 / self.view.height)

    def in_pixels(self, box: Xyxy) -> Xyxy:
        """Convert a box from fractions of the image size to pixels."""
        return scaled(box, self.view.width, self.view.height)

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
