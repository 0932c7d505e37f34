"""The vision pipeline, which turns one camera's frames into view percepts."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from robomem.perception.vision import optical_flow
from robomem.perception.vision.faces import FaceTracker
from robomem.perception.vision.frame_difference import FrameDifference, change_between
from robomem.perception.vision.objects import ObjectTracker
from robomem.perception.vision.schedule import DetectionSchedule
from robomem.perception.vision.screens import ScreenFilter
from robomem.records.boxes import clipped, grown
from robomem.records.embedding import Embedding
from robomem.records.images import encode_depth, encode_jpeg
from robomem.records.perception_models import Box, Face, FaceModel, ImageEmbedder, ObjectDetector
from robomem.records.percepts import ViewPercept
from robomem.records.sensor_data import Frame
from robomem.records.throttle import NO_THROTTLE, Throttle
from robomem.records.times import NS_PER_S

#: Tracks are reset after a gap between frames longer than this.
_MAX_GAP_NS = 5 * NS_PER_S
#: A static image is analysed again after this long, so that a late subscriber gets a frame.
_MAX_REUSE_NS = 10 * NS_PER_S
#: Detections are propagated by optical flow for at most this long before the detector runs again.
_MAX_PROPAGATION_NS = int(1.9 * NS_PER_S)
#: The detector runs again if a changed patch covers `_MIN_NEW_PATCH` of the image (a 12 px square
#: at 640x480), or if camera motion has brought `_MIN_UNCOVERED` of the image into view since it
#: ran. A thinner strip seldom holds a whole object.
_MIN_NEW_PATCH, _MIN_UNCOVERED = 0.0005, 0.1
#: The face detector runs this often even with no person detected, since the object detector may
#: have no person class.
_FACE_SEARCH_NS = int(1.9 * NS_PER_S)
#: Boxes of people and faces are enlarged by this factor, and change inside them is ignored.
_PERSON_BOX_SCALE = 1.3


@dataclass(frozen=True, eq=False)
class _Analysis:
    stamp_ns: int
    grey: np.ndarray
    boxes: list[Box]
    faces: list[Face]
    scene: Embedding
    #: The share of the image that has come into view since the networks ran.
    uncovered: float = 0.0


class VisionPipeline:
    """Samples frames at `look_rate_hz`, or sooner when something appears, and reports each one.

    The networks run on a sampled frame only if it shows something new. The frames in between are
    used to move tracks by optical flow and to measure lip movement.
    """

    def __init__(
        self,
        detector: ObjectDetector,
        face_model: FaceModel,
        appearance: ImageEmbedder,
        *,
        look_rate_hz: float = 2.0,
        min_object_score: float = 0.4,
        lip_reading: bool = True,
    ):
        self._detector = detector
        self._face_model = face_model
        self._appearance = appearance
        self._look_rate_hz = look_rate_hz
        self._min_object_score = min_object_score
        self._lip_reading = lip_reading
        self._last: tuple[int, tuple[int, ...], np.ndarray] | None = None
        self._reset(0)

    def _reset(self, stamp_ns: int) -> None:
        # Track ids start from the time stamp, so that a restarted node does not reuse a live
        # track's id.
        track_ids = count(stamp_ns // 1_000_000 % 2**30)
        self._objects = ObjectTracker(self._appearance, track_ids, self._min_object_score)
        self._faces = FaceTracker(self._face_model, track_ids)
        self._schedule = DetectionSchedule(self._look_rate_hz)
        self._analysis: _Analysis | None = None
        #: The downscaled copy of the last frame that was sent in a percept.
        self._sent: np.ndarray | None = None
        self._face_search_ns = stamp_ns

    def see(self, frame: Frame, throttle: Throttle = NO_THROTTLE) -> ViewPercept | None:
        """Process the next frame, and return a percept if the frame is sampled.

        Ten frames a second are enough to follow lip movement.
        """
        grey = optical_flow.small_grey(frame.rgb)
        self._track_motion(frame, grey)
        lips = self._lip_reading and throttle.lips
        if self._schedule.should_sample(frame.stamp_ns, throttle, self._objects.has_unconfirmed):
            return self._make_percept(frame, grey, lips)
        if lips:
            self._faces.follow_lips(frame)
        return None

    def _track_motion(self, frame: Frame, grey: np.ndarray) -> None:
        last, self._last = self._last, (frame.stamp_ns, frame.rgb.shape, grey)
        if (
            last is None
            or last[1] != frame.rgb.shape
            or not 0 <= frame.stamp_ns - last[0] <= _MAX_GAP_NS
        ):
            self._reset(frame.stamp_ns)
        elif optical_flow.is_still(last[2], grey):
            self._schedule.record_change(frame.stamp_ns, FrameDifference(uncovered=0, patch=0))
        else:
            width = frame.rgb.shape[1]
            flow = optical_flow.flow_between(last[2], grey, width)
            self._objects.tracker.follow(flow)
            self._faces.tracker.follow(flow)
            people = [t.xyxy for t in self._objects.tracker.tracks if t.label == "person"]
            people += [track.xyxy for track in self._faces.tracker.tracks]
            moving = [grown(box, _PERSON_BOX_SCALE) for box in people]
            change = change_between(last[2], grey, flow, width, moving)
            self._schedule.record_change(frame.stamp_ns, change)

    def _make_percept(self, frame: Frame, grey: np.ndarray, lips: bool) -> ViewPercept:
        propagated = self._propagate(frame, grey)
        if propagated is None:
            self._analysis = self._analyse(frame, grey)
        analysis = propagated or self._analysis
        assert analysis is not None
        repeats = propagated is not None and self._sent is analysis.grey
        self._sent = analysis.grey
        height, width = frame.rgb.shape[:2]
        return ViewPercept(
            stamp_ns=frame.stamp_ns,
            camera=frame.camera,
            width=width,
            height=height,
            objects=self._objects.update(frame, analysis.boxes, propagated is not None),
            faces=self._faces.update(frame, analysis.faces, propagated is not None, lips),
            scene=analysis.scene,
            frame_jpeg=None if repeats else encode_jpeg(frame.rgb),
            depth_png=None if frame.depth_m is None else encode_depth(frame.depth_m),
            intrinsics=frame.intrinsics,
            viewpoint=frame.viewpoint,
        )

    def _propagate(self, frame: Frame, grey: np.ndarray) -> _Analysis | None:
        """Return the last detections moved to this frame, or None if the networks must run."""
        earlier = self._analysis
        if earlier is None:
            return None
        age_ns = frame.stamp_ns - earlier.stamp_ns
        if optical_flow.is_still(earlier.grey, grey):
            return earlier if age_ns < _MAX_REUSE_NS else None
        # Only a fresh detection can confirm an unconfirmed track.
        if (
            age_ns >= _MAX_PROPAGATION_NS
            or self._objects.has_unconfirmed
            or self._objects.has_near_miss
            or self._faces.has_unconfirmed
        ):
            return None
        height, width = frame.rgb.shape[:2]
        flow = optical_flow.flow_between(earlier.grey, grey, width)
        faces = [_moved(face, flow, width, height) for face in earlier.faces]
        heads = [grown(face.xyxy, _PERSON_BOX_SCALE) for face in faces]
        change = change_between(earlier.grey, grey, flow, width, heads)
        uncovered = earlier.uncovered + change.uncovered
        if change.patch >= _MIN_NEW_PATCH or uncovered >= _MIN_UNCOVERED:
            return None
        boxes = [replace(b, xyxy=clipped(flow.move(b.xyxy), width, height)) for b in earlier.boxes]
        return replace(earlier, grey=grey, boxes=boxes, faces=faces, uncovered=uncovered)

    def _analyse(self, frame: Frame, grey: np.ndarray) -> _Analysis:
        boxes = self._detector.detect(frame.rgb)
        screens = ScreenFilter(frame, boxes)
        faces = []
        if (
            frame.stamp_ns >= self._face_search_ns
            or self._faces.tracker.tracks
            or any(box.label == "person" for box in boxes)
        ):
            self._face_search_ns = frame.stamp_ns + _FACE_SEARCH_NS
            faces = self._face_model.detect(frame.rgb)
        return _Analysis(
            frame.stamp_ns,
            grey,
            [box for box in boxes if not screens.show_object(box)],
            [face for face in faces if not screens.show_face(face.xyxy)],
            self._appearance.embed_images([frame.rgb])[0],
        )


def _moved(face: Face, flow: optical_flow.Flow, width: int, height: int) -> Face:
    xyxy = flow.move(face.xyxy)
    shift = np.subtract(xyxy[:2], face.xyxy[:2])
    return Face(face.score, clipped(xyxy, width, height), face.landmarks + shift)
