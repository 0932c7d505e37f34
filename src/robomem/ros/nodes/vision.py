"""The vision node, which turns images, depth and transforms into view percepts."""

import time
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs
from robomem_msgs import msg

from robomem.app.background.cpu_budget import CpuBudget
from robomem.app.ingestion.pipelines import PipelineFactory
from robomem.app.live.queues import KeepLatestQueue
from robomem.app.settings import listed
from robomem.perception.vision.pipeline import VisionPipeline
from robomem.records.perception_models import Box
from robomem.records.percepts import Percept, ViewPercept
from robomem.records.throttle import Throttle
from robomem.ros import topics
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.percepts import detailed_parcel
from robomem.ros.hri.faces import ExternalFaces, NoFaceModel
from robomem.ros.nodes.camera_report import CameraReport
from robomem.ros.nodes.external_detector import (
    DetectionMatcher,
    ExternalDetector,
    ModelsWithExternals,
    read_boxes,
)
from robomem.ros.nodes.privacy_gate import PrivacyGate
from robomem.ros.nodes.vision_outputs import ViewOutputs
from robomem.ros.parameters import declare, declare_frames, declare_settings
from robomem.ros.transport.memory_link import MemoryLink
from robomem.ros.transport.stamp_conversion import SensorClock
from robomem.ros.transport.subscriptions import Input, follow_transforms
from robomem.sources.messages.assembler import FrameAssembler
from robomem.sources.messages.fields import stamp_ns
from robomem.sources.messages.pixel_mapping import PixelMapping
from robomem.sources.messages.transforms import TransformBuffer
from robomem.sources.messages.video import VIDEO_TYPES, VideoDecoder
from robomem.sources.options import CameraOptions

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_COLOUR_TYPES = (*_IMAGE_TYPES, *VIDEO_TYPES)
_DEPTH_TYPES = (*_IMAGE_TYPES, "sensor_msgs/msg/PointCloud2")
_INFO_TYPES = ("sensor_msgs/msg/CameraInfo",)
_DETECTION_TYPES = ("vision_msgs/msg/Detection2DArray",)
_SLOWDOWN_TO_WARN_OF = 2.0
#: The roll that leaves it to tf.
_FROM_TF = -1.0
_MAX_RECENT_IMAGES = 8


class VisionNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("vision")
        self._settings = declare_settings(
            self,
            "detector",
            "detector_classes",
            "look_rate_hz",
            "min_object_score",
            "lip_reading",
            "map_id",
        )
        # Track ids are per camera name, so each vision node needs a name of its own.
        default = "camera" if self.get_name() == "vision" else self.get_name()
        self._camera = declare(self, "camera", default, "This camera's name in the memory")
        optical_frame = declare(
            self, "optical_frame", "", "The camera's optical frame. Empty, it is found in tf"
        )
        roll_deg = declare(
            self,
            "camera_roll_deg",
            _FROM_TF,
            "How far to turn the pictures clockwise, from 0 to 360. With -1, tf decides",
            minimum=_FROM_TF,
        )
        self._period_s = 1 / declare(
            self, "frame_rate_hz", 10.0, "How many frames a second at most to decode", minimum=0.01
        )
        max_wait_s = declare(
            self, "sync_wait_s", 0.3, "How long an image waits for its depth and transforms"
        )
        self._external = declare(
            self, "external_detector", False, "Take objects from the topic detections"
        )
        hri_faces = declare(self, "hri_faces", False, "Take faces and person ids from ROS4HRI")
        self._faces = ExternalFaces(self) if hri_faces else None
        self._class_names = listed(
            declare(self, "class_names", "", "Comma-separated names of its classes 0, 1, 2...")
        )
        transforms = TransformBuffer(declare_frames(self, self._settings.map_id))
        options = CameraOptions(optical_frame, roll_deg if roll_deg >= 0 else None)
        assembler = self._assembler = FrameAssembler(transforms, self._camera, options)
        self._video = VideoDecoder()
        # Queue enough images for a 30 Hz camera to wait `sync_wait_s`, up to the depth buffer's
        # length.
        max_items = min(max(16, round(32 * max_wait_s)), 48)
        #: Each item holds an image, its arrival time, and the external detector's boxes for it.
        self._images: KeepLatestQueue[tuple[Any, int, list[Box]]] = KeepLatestQueue(
            lambda arrival: assembler.ready(*arrival[:2]), max_wait_s, max_items
        )
        self._matcher = DetectionMatcher()
        self._external_detector = ExternalDetector()
        self._sensor_clock = SensorClock()
        self._seen_until_ns = 0
        self._pace = Throttle()
        self.budget_link.listen()
        self._link = MemoryLink(self, msg.ViewPercept, topics.VIEWS, detailed=hri_faces)
        self._screen = PrivacyGate(self, transforms, self._send)
        self.create_subscription(
            msg.SpeechPercept, topics.SPEECH, self._screen.overhear, topics.PERCEPT_QOS
        )
        self._frame_id = ""
        #: The stamp and image of recent views, to annotate once they pass the `PrivacyGate`.
        self._recent_images: deque[tuple[int, np.ndarray, PixelMapping]] = deque(
            maxlen=_MAX_RECENT_IMAGES
        )
        self._outputs = ViewOutputs(self, self._settings.min_object_score)

        tf = follow_transforms(self, transforms)
        # Inputs are polled in this order, so that an image's transforms and depth precede it.
        self.poller.period_s = min(self.poller.period_s, self._period_s)
        depth = Input(self, "depth", _DEPTH_TYPES, assembler.add_depth, depth=16, raw_images=True)
        # The queue is deep, since a lost packet of video spoils every picture until a keyframe.
        self._image = Input(
            self, "image", _COLOUR_TYPES, self._on_image, depth=16, needed=True, raw_images=True
        )
        info = self._follow_info("camera_info", self._image, assembler.set_info)
        self._follow_info("depth_camera_info", depth, assembler.set_depth_info)
        self._camera_report = CameraReport(self, assembler, depth, info, tf)
        if self._external:
            Input(self, "detections", _DETECTION_TYPES, self._on_detections, depth=8, needed=True)

    def gauges(self) -> dict[str, int]:
        return {
            "frames_dropped": self._images.dropped,
            "seen_until_ns": self._seen_until_ns,
            "slowdown_percent": round(100 * (self._pace.slowdown - 1)),
            "lips_shed": int(not self._pace.lips),
            **self._screen.gauges(),
            **self._link.gauges(),
        }

    def problems(self) -> list[str]:
        problems = self._camera_report.problems()
        if self._pace.slowdown >= _SLOWDOWN_TO_WARN_OF:
            problems = [
                *problems,
                f"looking less often, to keep to cpu_budget {self._settings.cpu_budget:g}",
            ]
        return [*problems, *self._screen.problems(), *self._link.problems()]

    def work(self) -> None:
        pipeline = self._load_pipeline()
        budget = CpuBudget(self._settings.cpu_budget)
        self.budget_link.report(budget)
        self.announce_ready()
        next_at = 0.0
        while not self.stopping.wait(next_at - time.monotonic()):
            self._screen.release_ready()
            arrival = self._images.take(timeout_s=0.1)
            if arrival is None or not self.active.is_set():
                continue
            # Wait slightly less than a period, or a camera at exactly this rate would lose frames
            # to jitter.
            next_at = time.monotonic() + 0.9 * self._period_s
            self._pace = budget.pace()
            with self.skipping_errors(f"an image on {self._image.topic}"):
                self._process_image(pipeline, *arrival)
        self._screen.finish()
        self._link.finish()

    def _follow_info(self, topic: str, images: Input, take: Any) -> Input:
        sibling = images.sibling_topic("camera_info")
        # If colour and depth share a topic namespace, its `camera_info` is the colour camera's.
        is_its_own = images is self._image or sibling != self._image.sibling_topic("camera_info")
        return Input(
            self,
            topic,
            _INFO_TYPES,
            lambda info, _: take(info, images.topic),
            depth=1,
            latched=True,
            fallback_topic=sibling if is_its_own else None,
        )

    def _on_image(self, message: Any, received_ns: int) -> None:
        for image in self._video.pictures(message):
            if not self._external:
                self._images.put((image, received_ns, []))
            elif pair := self._matcher.add_image(image, received_ns):
                self._images.put(pair)

    def _on_detections(self, message: Any, _: int) -> None:
        unmatched = self._matcher.unmatched
        boxes = read_boxes(message, self._class_names)
        if pair := self._matcher.add_boxes(boxes, stamp_ns(message, 0)):
            self._images.put(pair)
        elif self._matcher.unmatched > unmatched:
            self.count("detections_unmatched")
            self.warn("detections", f"detections have the stamp of no image on {self._image.topic}")

    def _load_pipeline(self) -> VisionPipeline:
        pinned = self._link.wait_for_models()
        models = ModelsWithExternals.like(self._settings, pinned)
        assert isinstance(models, ModelsWithExternals)
        models.externals = {
            "objects": self._external_detector if self._external else None,
            "faces": NoFaceModel() if self._faces else None,
        }
        return PipelineFactory(self._settings, models).vision(self._camera)

    def _process_image(
        self, pipeline: VisionPipeline, image: Any, received_ns: int, boxes: list[Box]
    ) -> None:
        taken_ns = time.monotonic_ns()
        arrivals = (taken_ns - max(0, self.now_ns() - received_ns), taken_ns)
        frame = self._assembler.assemble(image, received_ns)
        frame = replace(frame, stamp_ns=self._sensor_clock.to_ros(frame.stamp_ns, received_ns))
        self._frame_id, mapping = self._assembler.optical_frame, self._assembler.mapping
        assert mapping is not None
        if self._external:
            self._external_detector.set_boxes(boxes, mapping)
        if view := pipeline.see(frame, self._pace):
            if self._faces:
                faces = self._faces.seen_in(frame, stamp_ns(image, received_ns), mapping)
                view = structs.replace(view, faces=faces)
            self._recent_images.append((view.stamp_ns, frame.rgb, mapping))
            self._screen.put(view, arrivals)
        self._camera_report.update()
        self._seen_until_ns = frame.stamp_ns
        self.count("frames_seen")
        if self._pace.slowdown > 1:
            self.count("frames_over_budget")

    def _send(self, view: Percept, made_ns: int) -> None:
        assert isinstance(view, ViewPercept)
        packed = detailed_parcel(view, self._frame_id)
        self._link.send(packed, made_ns)
        for taken_at_ns, rgb, mapping in reversed(self._recent_images):
            if taken_at_ns == view.stamp_ns:
                self._outputs.show(view, rgb, packed.parcel.view[0].header, mapping)
                break
