"""The vision node's optional outputs: an annotated image, and `vision_msgs` detections."""

from array import array
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from robomem.records.percepts import SeenObject, ViewPercept
from robomem.ros import topics
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.geometry import point_message
from robomem.sources.messages.pixel_mapping import PixelMapping

try:
    from vision_msgs import msg as vision_msgs
except ImportError:
    vision_msgs = None

_OBJECT_RGB, _FACE_RGB = (60, 220, 60), (255, 170, 0)


class ViewOutputs:
    """Publishes the annotated image and the detections, each only while it has a subscriber."""

    def __init__(self, node: BaseNode, min_score: float) -> None:
        self._min_score = min_score
        name = node.get_name()
        self._images = node.create_publisher(Image, topics.ANNOTATED.format(node=name), 2)
        self._detections = vision_msgs and node.create_publisher(
            vision_msgs.Detection2DArray, topics.DETECTIONS.format(node=name), 10
        )

    def show(
        self, view: ViewPercept, rgb: np.ndarray, header: Header, mapping: PixelMapping
    ) -> None:
        """Publish a view: the image upright, and the detections in the camera's own pixels."""
        objects = [seen for seen in view.objects if seen.score >= self._min_score]
        # Publish no image of a view without `scene`: the privacy filter removes that field when the
        # view shows part of a private place.
        if view.scene and self._images.get_subscription_count():
            image = Image(header=header, width=view.width, height=view.height, encoding="rgb8")
            image.step = 3 * view.width
            image.data = array("B", _annotate(rgb, view, objects).tobytes())
            self._images.publish(image)
        if self._detections and self._detections.get_subscription_count():
            found = [_detection_message(seen, header, mapping) for seen in objects]
            self._detections.publish(vision_msgs.Detection2DArray(header=header, detections=found))


def _annotate(rgb: np.ndarray, view: ViewPercept, objects: list[SeenObject]) -> np.ndarray:
    drawn = rgb.copy()
    boxes = [(face.xyxy, "face", _FACE_RGB) for face in view.faces]
    for seen in objects:
        distance = f" {np.linalg.norm(seen.camera_xyz):.1f} m" if seen.camera_xyz else ""
        boxes.append((seen.xyxy, f"{seen.label} {seen.score:.2f}{distance}", _OBJECT_RGB))
    for xyxy, text, colour in boxes:
        left, top, right, bottom = map(round, xyxy)
        cv2.rectangle(drawn, (left, top), (right, bottom), colour, 2)
        corner = (max(left, 0) + 2, max(top - 5, 12))
        cv2.putText(drawn, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
    return drawn


def _detection_message(seen: SeenObject, header: Header, mapping: PixelMapping) -> Any:
    result = vision_msgs.ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = seen.label, float(seen.score)
    if seen.camera_xyz:
        result.pose.pose.position = point_message(mapping.point_in_tf_frame(seen.camera_xyz))
    detection = vision_msgs.Detection2D(header=header, results=[result], id=str(seen.track))
    left, top, right, bottom = mapping.box_in_image(seen.xyxy)
    box = detection.bbox
    box.center.position.x, box.center.position.y = (left + right) / 2, (top + bottom) / 2
    box.size_x, box.size_y = right - left, bottom - top
    return detection
