"""Boxes from a user's own detector node, in place of ours."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from robomem.app.models import Models
from robomem.records.sensing import Box
from robomem.records.times import NS_PER_S
from robomem.sources.messages.fields import MalformedMessage, Message, decoding, stamp_ns

_MOST_IMAGES = 48
_MOST_BOXES = 100
#: For a detector that does not copy the image's stamp exactly.
_SAME_IMAGE_NS = NS_PER_S // 20


def read_boxes(message: Message, class_names: Sequence[str]) -> list[Box]:
    """From a `vision_msgs/Detection2DArray`. `class_names` names classes that are numbers."""
    boxes = []
    with decoding("detections"):
        for detection in message.detections:
            guesses = (result.hypothesis for result in detection.results)
            if (best := max(guesses, key=lambda guess: guess.score, default=None)) is None:
                continue
            label, box = best.class_id.strip(), detection.bbox
            if label.isdecimal() and int(label) < len(class_names):
                label = class_names[int(label)]
            cos, sin = abs(math.cos(box.center.theta)), abs(math.sin(box.center.theta))
            x, half_x = box.center.position.x, (box.size_x * cos + box.size_y * sin) / 2
            y, half_y = box.center.position.y, (box.size_x * sin + box.size_y * cos) / 2
            if not label or not math.isfinite(x + y + half_x + half_y + best.score):
                raise MalformedMessage("a detection has no class, or a number that is not finite")
            label = label.replace("_", " ").lower()[:200]
            score = min(max(best.score, 0.0), 1.0)
            boxes.append(Box(label, score, (x - half_x, y - half_y, x + half_x, y + half_y)))
    return sorted(boxes, key=lambda box: -box.score)[:_MOST_BOXES]


class Pairing:
    """Joins detections to the image that they are of, whichever comes first.

    An image with none is never given, as it would seem to show that everything has gone.
    """

    def __init__(self) -> None:
        #: Detections whose image did not come, or came too long before.
        self.unmatched = 0
        self._images: deque[tuple[int, Message, int]] = deque(maxlen=_MOST_IMAGES)
        self._waiting: tuple[int, list[Box]] | None = None

    def add_image(self, image: Message, received_ns: int) -> tuple[Message, int, list[Box]] | None:
        self._images.append((stamp_ns(image, received_ns), image, received_ns))
        return self._pair()

    def add_boxes(self, boxes: list[Box], when_ns: int) -> tuple[Message, int, list[Box]] | None:
        """Those with a zero stamp are of the newest image."""
        self.unmatched += self._waiting is not None
        self._waiting = (when_ns or (self._images[-1][0] if self._images else 0), boxes)
        return self._pair()

    def _pair(self) -> tuple[Message, int, list[Box]] | None:
        if self._waiting is None or not self._images or self._images[-1][0] < self._waiting[0]:
            return None
        (when_ns, boxes), self._waiting = self._waiting, None
        image_ns, image, received_ns = min(self._images, key=lambda each: abs(each[0] - when_ns))
        if abs(image_ns - when_ns) > _SAME_IMAGE_NS:
            self.unmatched += 1
            return None
        return image, received_ns, boxes


class GivenBoxes:
    """An `ObjectDetector` that finds what it was last given."""

    name = "external"

    def __init__(self) -> None:
        self._boxes: list[Box] = []

    def give(self, boxes: Sequence[Box], scale: float) -> None:
        """`scale` is by how much the image has been shrunk since the detector saw it."""
        self._boxes = [replace(box, xyxy=tuple(np.multiply(box.xyxy, scale))) for box in boxes]

    def detect(self, rgb: np.ndarray) -> list[Box]:
        height, width = rgb.shape[:2]
        inside = []
        for box in self._boxes:
            left, top, right, bottom = np.clip(box.xyxy, 0, (width, height) * 2).tolist()
            if min(right - left, bottom - top) >= 1:
                inside.append(replace(box, xyxy=(left, top, right, bottom)))
        return inside


class ModelsWithoutDetector(Models):
    """Never loads a detector, whose licence may be why the user brings another."""

    detector: GivenBoxes

    def get(self, role: str) -> Any:
        return self.detector if role == "objects" else super().get(role)
