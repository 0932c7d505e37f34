"""Tells what is shown on a screen from what is in the room."""

from collections.abc import Sequence

from robomem.perception.vision.measuring import locate
from robomem.records.boxes import share_inside
from robomem.records.geometry import Xyxy
from robomem.records.sensing import Box
from robomem.records.signals import Frame

_DISPLAYS = {"tv", "television", "monitor", "screen"}
#: Real things lie on these, so only people count as shown on them.
_DEVICES = {"laptop", "cell phone", "phone", "tablet"}
_INSIDE = 0.9
_IN_FRONT_M = 0.2


class ScreenFilter:
    def __init__(self, frame: Frame, boxes: Sequence[Box]):
        self._frame = frame
        self._screens = [box for box in boxes if box.label in _DISPLAYS | _DEVICES]
        self._bodies = [box.xyxy for box in boxes if box.label == "person"]

    def show_object(self, box: Box) -> bool:
        return any(
            screen is not box
            and (box.label == "person" or screen.label in _DISPLAYS)
            and self._within(box.xyxy, screen)
            for screen in self._screens
        )

    def show_face(self, face: Xyxy) -> bool:
        """Someone who stands before a screen has a body that reaches beyond it.

        A phone or laptop may instead be held in front of a body.
        """
        bodies = [body for body in self._bodies if share_inside(face, body) >= _INSIDE]
        return any(
            self._within(face, screen)
            and (
                screen.label in _DEVICES
                or not bodies
                or any(share_inside(b, screen.xyxy) >= _INSIDE for b in bodies)
            )
            for screen in self._screens
        )

    def _within(self, box: Xyxy, screen: Box) -> bool:
        if share_inside(box, screen.xyxy) < _INSIDE:
            return False
        thing, glass = locate(self._frame, box)[0], locate(self._frame, screen.xyxy)[0]
        return thing is None or glass is None or thing[2] > glass[2] - _IN_FRONT_M
