"""Builds the speech percept for one speaker turn."""

import numpy as np

from robomem.perception.hearing.clips import encode_wav, loudness
from robomem.perception.hearing.vad_segmenter import FRAME_NS, SpeechSegment
from robomem.records.perception_models import VoiceModel
from robomem.records.percepts import SpeechPercept
from robomem.records.sensor_data import SAMPLE_RATE_HZ

#: The least speech that gives a usable voice embedding: about one word.
MIN_VOICED_S = 0.4
#: The longest clip that is embedded. More speech hardly improves a voice embedding.
MAX_CLIP_S = 8.0


def to_percept(turn: SpeechSegment, span: SpeechSegment, voice_model: VoiceModel) -> SpeechPercept:
    """Return a percept without words. The voice comes from `turn`, and the times from `span`."""
    clip = voice_clip(turn)
    voiced_s = len(clip) / SAMPLE_RATE_HZ
    has_voice = voiced_s >= MIN_VOICED_S
    return SpeechPercept(
        stamp_ns=span.stamp_ns,
        end_ns=span.stamp_ns + len(span) * FRAME_NS,
        text="",
        voice=voice_model.embed(clip) if has_voice else None,
        voiced_s=voiced_s,
        clip_wav=encode_wav(clip) if has_voice else None,
        loudness=loudness(span.samples),
    )


def voice_clip(turn: SpeechSegment) -> np.ndarray:
    """Return the middle of the speech, since other voices overlap a turn mostly at its ends."""
    samples, count = turn.voiced_samples, int(MAX_CLIP_S * SAMPLE_RATE_HZ)
    start = max(len(samples) - count, 0) // 2
    return samples[start : start + count]
