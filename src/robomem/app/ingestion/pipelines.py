"""Builds the vision and hearing pipelines, and feeds them from a file."""

from collections import deque
from collections.abc import Iterator, Mapping
from functools import cached_property

import cv2

from robomem.app.models import Models
from robomem.app.settings import Settings, listed
from robomem.models.thresholds import thresholds_for
from robomem.perception.hearing.pipeline import HearingPipeline
from robomem.perception.vision.pipeline import VisionPipeline
from robomem.records.percepts import Percept, SpeechPercept
from robomem.records.sensor_data import Frame, RobotPose, Signal, Sound
from robomem.records.times import NS_PER_S

#: Speech is held back this long, so that the frames of the lip movement are stored first.
_SPEECH_HOLD_NS = int(1.2 * NS_PER_S)


class PipelineFactory:
    """Builds pipelines. `pinned` is the memory's `Models`, or the result of their `pinned()`."""

    def __init__(self, settings: Settings, pinned: Mapping[str, str] | Models):
        self._settings = settings
        self.models = pinned if isinstance(pinned, Models) else Models.like(settings, pinned)
        # OpenCV's thread pool would only compete with the models' threads.
        cv2.setNumThreads(1)
        self._vision_by_camera: dict[str, VisionPipeline] = {}

    def vision(self, camera: str = "camera") -> VisionPipeline:
        if camera not in self._vision_by_camera:
            self._vision_by_camera[camera] = VisionPipeline(
                self.models.get("objects"),
                self.models.get("faces"),
                self.models.get("appearance"),
                look_rate_hz=self._settings.look_rate_hz,
                min_object_score=self._settings.min_object_score,
                lip_reading=self._settings.lip_reading,
            )
        return self._vision_by_camera[camera]

    def hearing(self) -> HearingPipeline:
        voices = self.models.get("voices")
        pipeline = HearingPipeline(
            self.models.get("voice_activity"),
            self.models.get("speech"),
            voices,
            thresholds_for(voices.name),
            self.models.get("speaker_activity"),
            languages=listed(self._settings.language),
            keep_doubtful=self._settings.second_hearing,
        )
        pipeline.hints = listed(self._settings.vocabulary)
        return pipeline


class Perceiver:
    """Turns time-ordered frames and sound into percepts. Each pipeline loads at first use."""

    def __init__(self, pipelines: PipelineFactory):
        self._pipelines = pipelines
        self._held: deque[SpeechPercept] = deque()
        self._has_heard = False

    @cached_property
    def _hearing(self) -> HearingPipeline:
        self._has_heard = True
        return self._pipelines.hearing()

    def take(self, signal: Signal) -> Iterator[Percept | RobotPose]:
        if isinstance(signal, Sound):
            self._held.extend(self._hearing.hear(signal))
        elif not isinstance(signal, Frame):
            yield signal
        elif view := self._pipelines.vision(signal.camera).see(signal):
            yield view
        while self._held and self._held[0].end_ns + _SPEECH_HOLD_NS <= signal.stamp_ns:
            yield self._held.popleft()

    def finish(self) -> list[SpeechPercept]:
        return [*self._held, *(self._hearing.flush() if self._has_heard else [])]
