"""Builds the watchers and the listener."""

from collections.abc import Mapping

import cv2

from robomem.app.models import Models
from robomem.app.settings import Settings, listed
from robomem.models.thresholds import thresholds_for
from robomem.perception.hearing.pipeline import HearingPipeline
from robomem.perception.vision.pipeline import VisionPipeline


class PipelineFactory:
    """`pinned` is `Memory.pinned_models()`, so that vectors fit the memory they will reach."""

    def __init__(self, settings: Settings, pinned: Mapping[str, str] | Models):
        self._settings = settings
        self.models = pinned if isinstance(pinned, Models) else Models.like(settings, pinned)
        cv2.setNumThreads(1)  # its own pool would only compete with the networks'
        self._watchers: dict[str, VisionPipeline] = {}

    def watcher(self, camera: str = "camera") -> VisionPipeline:
        if camera not in self._watchers:
            self._watchers[camera] = VisionPipeline(
                self.models.get("objects"),
                self.models.get("faces"),
                self.models.get("appearance"),
                look_rate_hz=self._settings.look_rate_hz,
                min_object_score=self._settings.min_object_score,
                lip_reading=self._settings.lip_reading,
            )
        return self._watchers[camera]

    def listener(self) -> HearingPipeline:
        voices = self.models.get("voices")
        listener = HearingPipeline(
            self.models.get("voice_activity"),
            self.models.get("speech").in_language(self._settings.language),
            voices,
            thresholds_for(voices.name),
        )
        listener.hints = listed(self._settings.vocabulary)
        return listener
