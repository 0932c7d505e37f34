"""Builds the speech percept for one speaker turn."""

from collections.abc import Sequence

import numpy as np

from robomem.perception.hearing.clips import encode_wav, loudness
from robomem.perception.hearing.vad_segmenter import FRAME_NS, SpeechSegment
from robomem.records.perception_models import VoiceModel
from robomem.records.percepts import SpeechPercept
from robomem.records.sensor_data import SAMPLE_RATE_HZ
from robomem.records.speech_models import TimedWord

#: The least speech that gives a usable voice embedding: about one word.
MIN_VOICED_S = 0.4
#: The longest clip that is embedded. More speech hardly improves a voice embedding.
MAX_CLIP_S = 8.0


def to_percept(
    turn: SpeechSegment, words: Sequence[TimedWord], voice_model: VoiceModel
) -> SpeechPercept:
    speech = turn.trimmed()
    clip = _middle(speech.voiced_samples, int(MAX_CLIP_S * SAMPLE_RATE_HZ))
    voiced_s = len(clip) / SAMPLE_RATE_HZ
    has_voice = voiced_s >= MIN_VOICED_S
    return SpeechPercept(
        stamp_ns=speech.stamp_ns,
        end_ns=speech.stamp_ns + len(speech) * FRAME_NS,
        text="".join(word.text for word in words).strip(),
        confidence=float(np.mean([word.probability for word in words])) if words else 1.0,
        voice=voice_model.embed(clip) if has_voice else None,
        voiced_s=voiced_s,
        clip_wav=encode_wav(clip) if has_voice else None,
        loudness=loudness(speech.samples),
    )


def _middle(samples: np.ndarray, count: int) -> np.ndarray:
    """Return the middle `count` samples, since other voices overlap a turn mostly at its ends."""
    start = max(len(samples) - count, 0) // 2
    return samples[start : start + count]
