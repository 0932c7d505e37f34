"""The plain pipeline that perception is measured against: the same models, with stock settings.

On every frame, 5 a second, in fp32: the detector; the face detector; a vector and the lips of each
face; DINOv2 at 224 px on the frame and on each object that scores enough to be remembered; and
SigLIP on the frame. Speech is cut by the same voice activity detector, and goes through
faster-whisper as it comes (a 30 s window, 5 beams), which finds its language and its word times.
Speakers are told apart by the same code.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
from msgspec.structs import replace
from pipeline import Pipeline

from robomem.app.ingestion.pipelines import PipelineFactory
from robomem.app.models import Models
from robomem.models.catalog import Catalog
from robomem.models.runtime import Runtime
from robomem.perception.vision.faces import face_crop_jpeg
from robomem.perception.vision.measuring import locate
from robomem.perception.vision.objects import appearance_crop, described, located
from robomem.perception.vision.screens import ScreenFilter
from robomem.perception.vision.tracking import Tracker
from robomem.records.images import encode_depth, encode_jpeg
from robomem.records.perception_models import Box
from robomem.records.percepts import SeenFace, ViewPercept
from robomem.records.sensor_data import SAMPLE_RATE_HZ
from robomem.records.speech_models import TimedWord

RATE_HZ = 5
_DINO_SIDE_PX = 224


@dataclass(frozen=True)
class StockRuntime(Runtime):
    def session(self, model, *_, **__):
        """The graph as its makers gave it, and never a faster twin."""
        return super().session(model)


class StockCatalog(Catalog):
    def entries(self, role):
        entries = super().entries(role)
        if role != "appearance":
            return entries
        stock = {"side_px": _DINO_SIDE_PX}
        return [replace(e, convert=replace(e.convert, arguments=stock)) for e in entries]


class StockWhisper:
    window_s = 30

    def __init__(self, weights):
        from faster_whisper import WhisperModel

        self.name = weights.name
        self._model = WhisperModel(
            str(weights.folder), "cpu", compute_type="float32", cpu_threads=1
        )
        self.languages = list(self.language_probabilities(np.zeros(SAMPLE_RATE_HZ, np.float32)))

    def language_probabilities(self, samples):
        return dict(self._model.detect_language(samples)[2])

    def translate(self, samples, hints, language):
        segments, _ = self._model.transcribe(samples, language, task="translate")
        return "".join(segment.text for segment in segments).strip()

    def transcribe(self, samples, hints=(), language="en"):
        segments, _ = self._model.transcribe(samples, language, word_timestamps=True)
        return [
            TimedWord(word.word, float(word.start), float(word.end), float(word.probability))
            for segment in segments
            for word in segment.words
        ]


class StockModels(Models):
    def __init__(self, settings):
        super().__init__(settings)
        self.library.runtime = StockRuntime(threads=1, device=settings.device)
        self.library.catalog = StockCatalog()

    @cached_property
    def _whisper(self):
        return StockWhisper(self.library.fetch("speech", self.name("speech")))

    def get(self, role):
        return self._whisper if role == "speech" else super().get(role)


class PlainWatcher:
    """Boxes are tracked by overlap alone, only because memory needs track numbers."""

    def __init__(self, models, min_score):
        self._detector, self._faces, self._appearance = map(
            models.get, ("objects", "faces", "appearance")
        )
        self._min_score = min_score
        track_ids = count()
        self._object_tracker, self._face_tracker = Tracker(track_ids), Tracker(track_ids)
        self._last = None

    def see(self, frame):
        # Only the quality runs hold one photo before the camera, and they are not timed.
        if self._last is None or self._last[0] is not frame.rgb:
            self._last = frame.rgb, self._look(frame)
        return replace(self._last[1], stamp_ns=frame.stamp_ns)

    def _look(self, frame):
        boxes = self._detector.detect(frame.rgb)
        screens = ScreenFilter(frame, boxes)
        boxes = [box for box in boxes if not screens.show_object(box)]
        faces = [f for f in self._faces.detect(frame.rgb) if not screens.show_face(f.xyxy)]
        face_tracks = self._face_tracker.update([Box("face", f.score, f.xyxy) for f in faces])
        return ViewPercept(
            stamp_ns=frame.stamp_ns,
            camera=frame.camera,
            width=frame.rgb.shape[1],
            height=frame.rgb.shape[0],
            objects=tuple(self._object(frame, t) for t in self._object_tracker.update(boxes)),
            faces=tuple(self._face(frame, *pair) for pair in zip(faces, face_tracks, strict=True)),
            scene=self._appearance.embed_images([frame.rgb])[0],
            frame_jpeg=encode_jpeg(frame.rgb),
            depth_png=None if frame.depth_m is None else encode_depth(frame.depth_m),
            intrinsics=frame.intrinsics,
            viewpoint=frame.viewpoint,
        )

    def _object(self, frame, track):
        seen = located(track, frame)
        if track.label == "person" or track.score < self._min_score:
            return seen
        crop = appearance_crop(frame, track.xyxy)
        return described(seen, frame, crop, self._appearance.embed_images([crop])[0])

    def _face(self, frame, face, track):
        embedding, quality = self._faces.embed(frame.rgb, face)
        return SeenFace(
            track=track.id,
            score=face.score,
            xyxy=face.xyxy,
            embedding=embedding,
            quality=quality,
            crop_jpeg=face_crop_jpeg(frame.rgb, face.xyxy),
            camera_xyz=locate(frame, face.xyxy)[0],
            mouth=((frame.stamp_ns, self._faces.mouth_opening(frame.rgb, face.xyxy)),),
        )


class PlainSenses(PipelineFactory):
    def vision(self, camera="camera"):
        if camera not in self._vision_by_camera:
            self._vision_by_camera[camera] = PlainWatcher(
                self.models, self._settings.min_object_score
            )
        return self._vision_by_camera[camera]


class PlainPipeline(Pipeline):
    models_type, senses_type = StockModels, PlainSenses
