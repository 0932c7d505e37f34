"""Interfaces of the voice activity, speech-to-text and text-to-speech models.

Audio has shape (n,), float32, at 16 kHz.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

#: Voice activity is judged in frames of this many samples (32 ms).
FRAME_SAMPLES = 512


@dataclass(frozen=True)
class TimedWord:
    #: The word with its punctuation, and with its leading space in languages that use spaces.
    text: str
    #: Seconds from the first sample that the transcriber was given.
    start_s: float
    end_s: float
    probability: float


class ActivityStream(Protocol):
    def speech_probability(self, frame: np.ndarray) -> float:
        """Return the probability that the stream's next `FRAME_SAMPLES` samples hold speech."""


class VoiceActivityDetector(Protocol):
    name: str

    def open_stream(self) -> ActivityStream:
        """Return a stream with its own state, so that several microphones can share one model."""


class Transcriber(Protocol):
    name: str
    #: The longest audio that `transcribe` accepts, in seconds.
    window_s: float

    def transcribe(self, samples: np.ndarray, hints: Sequence[str] = ()) -> list[TimedWord]:
        """Return the spoken words in order, if any. `hints` are words that are likely to occur."""


class Synthesiser(Protocol):
    #: The voices that `speak` takes.
    voices: Sequence[str]

    def speak(self, text: str, voice: str) -> np.ndarray:
        """Return the text as audio. The same arguments always give the same samples."""
