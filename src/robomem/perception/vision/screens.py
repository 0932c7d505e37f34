"""Filters out objects and faces that are only shown on a screen."""

from collections.abc import Sequence

from robomem.perception.vision.measuring import locate
from robomem.records.boxes import fraction_inside
from robomem.records.geometry import Xyxy
from robomem.records.object_terms import DEVICES, DISPLAYS
from robomem.records.perception_models import Box
from robomem.records.sensor_data import Frame

_MIN_FRACTION_INSIDE = 0.9
_IN_FRONT_M = 0.2


class ScreenFilter:
    def __init__(self, frame: Frame, boxes: Sequence[Box]):
        self._frame = frame
        self._screens = [box for box in boxes if box.label in DISPLAYS | DEVICES]
        self._bodies = [box.xyxy for box in boxes if box.label == "person"]

    def show_object(self, box: Box) -> bool:
        """Return whether a detection is an image on a screen."""
        # On a device, only people are taken for images, since real objects often lie on one.
        return any(
            screen is not box
            and (box.label == "person" or screen.label in DISPLAYS)
            and self._within(box.xyxy, screen)
            for screen in self._screens
        )

    def show_face(self, face: Xyxy) -> bool:
        """Return whether a face is an image on a screen.

        A real person in front of a display has a body that extends beyond it. That test is skipped
        for phones and laptops, which may be held in front of a body.
        """
        bodies = [
            body for body in self._bodies if fraction_inside(face, body) >= _MIN_FRACTION_INSIDE
        ]
        return any(
            self._within(face, screen)
            and (
                screen.label in DEVICES
                or not bodies
                or any(fraction_inside(b, screen.xyxy) >= _MIN_FRACTION_INSIDE for b in bodies)
            )
            for screen in self._screens
        )

    def _within(self, box: Xyxy, screen: Box) -> bool:
        if fraction_inside(box, screen.xyxy) < _MIN_FRACTION_INSIDE:
            return False
        item_xyz, screen_xyz = locate(self._frame, box)[0], locate(self._frame, screen.xyxy)[0]
        return item_xyz is None or screen_xyz is None or item_xyz[2] > screen_xyz[2] - _IN_FRONT_M
