"""Hearing models for unit tests, in a world where a word is a tone and a voice is its pitch."""

import re
from dataclasses import replace

import numpy as np

from robomem.perception.hearing.pipeline import HearingPipeline
from robomem.records.embedding import Embedding, Thresholds
from robomem.records.sensor_data import SAMPLE_RATE_HZ, Sound
from robomem.records.speech_models import TimedWord
from robomem.records.times import NS_PER_S

PITCH_HZ = {"low": 250, "high": 1000}
WORD_S = 0.4
_STEP_SAMPLES = 160


def silence(seconds):
    return np.zeros(round(seconds * SAMPLE_RATE_HZ), dtype=np.float32)


def say(voice, words):
    """Each word is a tone and a gap too short for the activity detector to notice."""
    time_s = np.arange(round((WORD_S - 0.02) * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
    tone = 0.3 * np.sin(2 * np.pi * PITCH_HZ[voice] * time_s)
    return np.tile(np.concatenate([tone, silence(0.02)]), words).astype(np.float32)


def _pitch_shares(samples):
    power = np.abs(np.fft.rfft(samples)) ** 2
    is_low = np.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE_HZ) < 600
    return np.array([power[is_low].sum(), power[~is_low].sum()])


class ToneDetector:
    name = "tones"

    def open_stream(self):
        return self

    def speech_probability(self, frame):
        assert np.isfinite(frame).all()
        return float(np.abs(frame).max() > 0.01)


class ToneVoices:
    name = "pitch"

    def embed(self, samples):
        return Embedding.from_values(self.name, _pitch_shares(samples))


class ToneTranscriber:
    """Writes "low" or "high" for each tone, and `stop` where the pitch changes."""

    name = "tones"
    window_s = 15.0
    languages = ("en",)

    def __init__(self, stop="."):
        self.stop = stop
        self.hints = []

    def transcribe(self, samples, hints=(), language="en"):
        assert len(samples) <= self.window_s * SAMPLE_RATE_HZ
        self.hints.append(hints)
        steps = np.maximum.reduceat(np.abs(samples), np.arange(0, len(samples), _STEP_SAMPLES))
        spans = np.flatnonzero(np.diff(np.pad(steps > 0.01, 1))).reshape(-1, 2) * _STEP_SAMPLES
        spans = [span for span in spans if span[1] - span[0] > SAMPLE_RATE_HZ * WORD_S / 2]
        texts = [list(PITCH_HZ)[_pitch_shares(samples[a:b]).argmax()] for a, b in spans]
        return [
            TimedWord(f" {text}{self.stop * (text != following)}", *(span / SAMPLE_RATE_HZ), 0.9)
            for text, following, span in zip(texts, [*texts[1:], None], spans, strict=False)
        ]


class BilingualTranscriber(ToneTranscriber):
    """The low voice speaks English and the high one German. It writes the language it is told."""

    languages = ("en", "de")

    def language_probabilities(self, samples):
        return dict(
            zip(self.languages, np.roll([0.99, 0.01], _pitch_shares(samples).argmax()), strict=True)
        )

    def transcribe(self, samples, hints=(), language="en"):
        names = {"low": "tief", "high": "hoch"} if language == "de" else {}
        return [
            replace(w, text=re.sub(r"\w+", lambda m: names.get(m[0], m[0]), w.text), probability=1)
            for w in super().transcribe(samples, hints)
        ]

    def translate(self, samples, hints, language):
        return "".join(word.text for word in self.transcribe(samples, hints)).strip()


def tone_pipeline(transcriber=None, **options):
    transcriber, thresholds = transcriber or ToneTranscriber(), Thresholds(0.6, 0.5)
    return HearingPipeline(ToneDetector(), transcriber, ToneVoices(), thresholds, **options)


def chunks(samples, size, stamp_ns=0):
    return [
        Sound(stamp_ns + start * NS_PER_S // SAMPLE_RATE_HZ, samples[start : start + size])
        for start in range(0, len(samples), size)
    ]


def hear_all(listener, sounds):
    return [percept for sound in sounds for percept in listener.hear(sound)] + listener.flush()
