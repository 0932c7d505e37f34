"""One camera's frames to view percepts."""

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
from robomem.records.percepts import ViewPercept
from robomem.records.sensing import Box, Face, FaceModel, ImageEmbedder, ObjectDetector
from robomem.records.signals import Frame
from robomem.records.throttle import FULL_PACE, Throttle
from robomem.records.times import NS_PER_S

#: After a longer pause, tracks cannot be trusted.
_LONGEST_GAP_NS = 5 * NS_PER_S
#: Even a still picture is analysed this often, so that a reader who joins late gets a frame.
_LONGEST_REUSE_NS = 10 * NS_PER_S
#: One that moves but shows nothing new, this often.
_LONGEST_CARRY_NS = int(1.9 * NS_PER_S)
#: Shares of the picture. At 640x480, the patch is a square of 12 px.
_NEW_PATCH, _NEW_MARGIN = 0.0005, 0.04
#: Where the detector finds nobody, faces are still sought this often: it may know no people.
_FACE_SEARCH_NS = int(1.9 * NS_PER_S)
_HEAD = 1.3


@dataclass(frozen=True, eq=False)
class _Analysis:
    stamp_ns: int
    grey: np.ndarray
    boxes: list[Box]
    faces: list[Face]
    scene: Embedding


class VisionPipeline:
    """Looks at `look_rate_hz`, and sooner when something appears.

    A look runs the networks only if the picture shows something new. The frames between looks
    carry tracks and lips along.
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
        self._start_afresh(0)

    def _start_afresh(self, stamp_ns: int) -> None:
        # Numbered from the time, so that a restarted node does not reuse a live track's number.
        track_ids = count(stamp_ns // 1_000_000 % 2**30)
        self._objects = ObjectTracker(self._appearance, track_ids, self._min_object_score)
        self._faces = FaceTracker(self._face_model, track_ids)
        self._schedule = DetectionSchedule(self._look_rate_hz)
        self._analysis: _Analysis | None = None
        #: The small copy of the last frame that was sent.
        self._sent: np.ndarray | None = None
        self._face_search_ns = stamp_ns

    def see(self, frame: Frame, pace: Throttle = FULL_PACE) -> ViewPercept | None:
        """Take the next frame. Ten a second are enough to follow lips."""
        grey = optical_flow.small_grey(frame.rgb)
        self._follow(frame, grey)
        lips = self._lip_reading and pace.lips
        if self._schedule.take(frame.stamp_ns, pace, self._objects.is_unsure):
            return self._look(frame, grey, lips)
        if lips:
            self._faces.follow_lips(frame)
        return None

    def _follow(self, frame: Frame, grey: np.ndarray) -> None:
        last, self._last = self._last, (frame.stamp_ns, frame.rgb.shape, grey)
        if (
            last is None
            or last[1] != frame.rgb.shape
            or not 0 <= frame.stamp_ns - last[0] <= _LONGEST_GAP_NS
        ):
            self._start_afresh(frame.stamp_ns)
        elif optical_flow.is_still(last[2], grey):
            self._schedule.notice(frame.stamp_ns, FrameDifference(uncovered=0, patch=0))
        else:
            width = frame.rgb.shape[1]
            flow = optical_flow.flow_between(last[2], grey, width)
            self._objects.tracker.follow(flow)
            self._faces.tracker.follow(flow)
            people = [t.xyxy for t in self._objects.tracker.tracks if t.label == "person"]
            people += [track.xyxy for track in self._faces.tracker.tracks]
            moving = [grown(box, _HEAD) for box in people]
            change = change_between(last[2], grey, flow, width, moving)
            self._schedule.notice(frame.stamp_ns, change)

    def _look(self, frame: Frame, grey: np.ndarray, lips: bool) -> ViewPercept:
        carried = self._carry(frame, grey)
        if carried is None:
            self._analysis = self._analyse(frame, grey)
        analysis = carried or self._analysis
        assert analysis is not None
        repeats = carried is not None and self._sent is analysis.grey
        self._sent = analysis.grey
        height, width = frame.rgb.shape[:2]
        return ViewPercept(
            stamp_ns=frame.stamp_ns,
            camera=frame.camera,
            width=width,
            height=height,
            objects=self._objects.look(frame, analysis.boxes, carried is not None),
            faces=self._faces.look(frame, analysis.faces, carried is not None, lips),
            scene=analysis.scene,
            frame_jpeg=None if repeats else encode_jpeg(frame.rgb),
            depth_png=None if frame.depth_m is None else encode_depth(frame.depth_m),
            intrinsics=frame.intrinsics,
            viewpoint=frame.viewpoint,
        )

    def _carry(self, frame: Frame, grey: np.ndarray) -> _Analysis | None:
        """The last analysis, moved along to this frame; None if the networks have to run."""
        earlier = self._analysis
        if earlier is None:
            return None
        age_ns = frame.stamp_ns - earlier.stamp_ns
        if optical_flow.is_still(earlier.grey, grey):
            return earlier if age_ns < _LONGEST_REUSE_NS else None
        # A carried detection is no second opinion.
        if age_ns >= _LONGEST_CARRY_NS or self._objects.is_unsure or self._faces.is_unsure:
            return None
        height, width = frame.rgb.shape[:2]
        flow = optical_flow.flow_between(earlier.grey, grey, width)
        faces = [_moved(face, flow, width, height) for face in earlier.faces]
        heads = [grown(face.xyxy, _HEAD) for face in faces]
        change = change_between(earlier.grey, grey, flow, width, heads)
        if change.patch >= _NEW_PATCH or change.uncovered >= _NEW_MARGIN:
            return None
        boxes = [replace(b, xyxy=clipped(flow.move(b.xyxy), width, height)) for b in earlier.boxes]
        return replace(earlier, grey=grey, boxes=boxes, faces=faces)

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
