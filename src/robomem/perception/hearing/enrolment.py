"""Voice vectors from a recording of one person."""

import numpy as np

from robomem.perception.hearing.percepts import MAX_CLIP_S, to_percept
from robomem.perception.hearing.vad_segmenter import VadSegmenter
from robomem.records.hearing import VoiceActivityDetector
from robomem.records.percepts import SpeechPercept
from robomem.records.sensing import VoiceModel
from robomem.records.signals import Sound


def embed_recording(
    samples: np.ndarray, voice_activity: VoiceActivityDetector, voice_model: VoiceModel
) -> list[SpeechPercept]:
    """A percept with a voice and no text for each stretch of speech, stamped from zero."""
    finder = VadSegmenter(voice_activity, MAX_CLIP_S)
    stretches = finder.push(Sound(0, samples)) + finder.flush()
    percepts = (to_percept(stretch, (), voice_model) for stretch in stretches)
    return [percept for percept in percepts if percept.voice is not None]
