"""Puts the stack's faces into the vision node's views, in place of our face models'."""

import math
import threading
import zlib
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from robomem.perception.vision.measuring import locate
from robomem.records.boxes import area, clipped
from robomem.records.geometry import Xyxy
from robomem.records.perception_models import Face
from robomem.records.percepts import SeenFace
from robomem.records.sensor_data import Frame
from robomem.records.times import NS_PER_S
from robomem.ros.base_node import BaseNode
from robomem.ros.hri.features import TrackedFeatures
from robomem.ros.hri.persons import PersonDirectory
from robomem.sources.messages.fields import MalformedMessage, Message, stamp_ns
from robomem.sources.messages.pixel_mapping import PixelMapping

_ROI_TYPES = ["hri_msgs/msg/NormalizedRegionOfInterest2D"]
#: The stack may skip images or lag behind us, so a box serves the images this near to its own.
_MAX_APART_NS = NS_PER_S // 2
_BOXES_KEPT = 30


class _Region(NamedTuple):
    stamp_ns: int
    #: Left, top, right and bottom, as fractions of the camera's own image.
    fractions: Xyxy
    score: float


class NoFaceModel:
    """Takes the face model's place, so that ours is never loaded or run."""

    name = "external"

    def detect(self, rgb: np.ndarray) -> list[Face]:
        return []


class ExternalFaces:
    """The recent boxes of each tracked face. It is thread-safe."""

    def __init__(self, node: BaseNode) -> None:
        self._regions: dict[str, deque[_Region]] = {}
        self._lock = threading.Lock()
        self._persons = PersonDirectory(node)
        subtopics = {"roi": _ROI_TYPES}
        TrackedFeatures(node, "faces", subtopics, self._on_region, self._on_lost, needed=True)

    def seen_in(self, frame: Frame, image_ns: int, mapping: PixelMapping) -> tuple[SeenFace, ...]:
        """Return the faces in a frame. `image_ns` is its stamp as the camera gave it."""
        with self._lock:
            nearest = {
                face_id: min(regions, key=lambda region: abs(region.stamp_ns - image_ns))
                for face_id, regions in self._regions.items()
            }
        height, width = frame.rgb.shape[:2]
        faces = []
        for face_id, region in nearest.items():
            left, top, right, bottom = np.multiply(
                region.fractions, 2 * mapping.image_size
            ).tolist()
            xyxy = clipped(mapping.box_in_frame((left, top, right, bottom)), width, height)
            if abs(region.stamp_ns - image_ns) <= _MAX_APART_NS and area(xyxy) >= 1:
                face = SeenFace(
                    track=zlib.crc32(face_id.encode()),
                    score=region.score,
                    xyxy=xyxy,
                    camera_xyz=locate(frame, xyxy)[0],
                    identity=self._persons.identity("face_id", face_id),
                )
                faces.append(face)
        return tuple(faces)

    def _on_region(self, face_id: str, _: Any, roi: Message, received_ns: int) -> None:
        fractions = (roi.xmin, roi.ymin, roi.xmax, roi.ymax)
        if not math.isfinite(sum(fractions) + roi.c):
            raise MalformedMessage("a face's region has a number that is not finite")
        # Some detectors leave the confidence unset.
        region = _Region(stamp_ns(roi, received_ns), fractions, min(max(roi.c, 0.0), 1.0) or 1.0)
        with self._lock:
            self._regions.setdefault(face_id, deque(maxlen=_BOXES_KEPT)).append(region)

    def _on_lost(self, face_id: str) -> None:
        with self._lock:
            self._regions.pop(face_id, None)
