"""Lets the vision node use boxes from the user's own detector node instead of its detector."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from robomem.app.models import Models
from robomem.records.perception_models import Box
from robomem.records.times import NS_PER_S
from robomem.sources.messages.fields import MalformedMessage, Message, decoding, stamp_ns
from robomem.sources.messages.pixel_mapping import PixelMapping

_MAX_IMAGES = 48
_MAX_BOXES = 100
#: The stamp tolerance for a detector that does not copy the image's stamp exactly.
_SAME_IMAGE_NS = NS_PER_S // 20


def read_boxes(message: Message, class_names: Sequence[str]) -> list[Box]:
    """Convert a `vision_msgs/Detection2DArray`. `class_names` gives labels to numeric class ids."""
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
    return sorted(boxes, key=lambda box: -box.score)[:_MAX_BOXES]


class DetectionMatcher:
    """Matches detections with their image by stamp, whichever of the two arrives first.

    An image without a detections message is never returned, because the memory would conclude that
    the objects in it have gone.
    """

    def __init__(self) -> None:
        #: The number of detection messages whose image never arrived or had left the buffer.
        self.unmatched = 0
        self._images: deque[tuple[int, Message, int]] = deque(maxlen=_MAX_IMAGES)
        self._waiting: tuple[int, list[Box]] | None = None

    def add_image(self, image: Message, received_ns: int) -> tuple[Message, int, list[Box]] | None:
        self._images.append((stamp_ns(image, received_ns), image, received_ns))
        return self._pair()

    def add_boxes(self, boxes: list[Box], when_ns: int) -> tuple[Message, int, list[Box]] | None:
        """Add detections, and return any match. A zero stamp means the newest image."""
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


class ExternalDetector:
    """An `ObjectDetector` that returns the boxes last passed to `set_boxes`."""

    name = "external"

    def __init__(self) -> None:
        self._boxes: list[Box] = []

    def set_boxes(self, boxes: Sequence[Box], mapping: PixelMapping) -> None:
        """Set the boxes, which are in the pixels of the camera's own image."""
        self._boxes = [replace(box, xyxy=mapping.box_in_frame(box.xyxy)) for box in boxes]

    def detect(self, rgb: np.ndarray) -> list[Box]:
        height, width = rgb.shape[:2]
        inside = []
        for box in self._boxes:
            left, top, right, bottom = np.clip(box.xyxy, 0, (width, height) * 2).tolist()
            if min(right - left, bottom - top) >= 1:
                inside.append(replace(box, xyxy=(left, top, right, bottom)))
        return inside


class ModelsWithExternals(Models):
    """A `Models` that gives the user's own detectors in place of ours.

    Ours are then never loaded, since users may bring their own to avoid their licences.
    """

    #: By role.
    externals: dict[str, Any]

    def get(self, role: str) -> Any:
        return self.externals.get(role) or super().get(role)
