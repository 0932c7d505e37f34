"""Computes voice embeddings from a recording of one person, for enrolment."""

import numpy as np

from robomem.perception.hearing.percepts import MAX_CLIP_S, to_percept
from robomem.perception.hearing.vad_segmenter import VadSegmenter
from robomem.records.perception_models import VoiceModel
from robomem.records.percepts import SpeechPercept
from robomem.records.sensor_data import Sound
from robomem.records.speech_models import VoiceActivityDetector


def embed_recording(
    samples: np.ndarray, voice_activity: VoiceActivityDetector, voice_model: VoiceModel
) -> list[SpeechPercept]:
    """Return a percept with a voice embedding, and no text, for each speech segment.

    Time stamps count from the start of the recording.
    """
    segmenter = VadSegmenter(voice_activity, MAX_CLIP_S)
    segments = [*segmenter.segments(Sound(0, samples)), *segmenter.flush()]
    percepts = (to_percept(segment, segment.trimmed(), voice_model) for segment in segments)
    return [percept for percept in percepts if percept.voice is not None]
