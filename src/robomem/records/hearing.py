"""The models that find, transcribe and make speech.

Sound has shape (n,), float32, at 16 kHz.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

#: Voice activity is judged in frames of this many samples (32 ms).
FRAME_SAMPLES = 512


@dataclass(frozen=True)
class TimedWord:
    #: With its punctuation, and the space before it in a language that has one.
    text: str
    #: Seconds from the first sample that the transcriber was given.
    start_s: float
    end_s: float
    probability: float


class ActivityStream(Protocol):
    def speech_probability(self, frame: np.ndarray) -> float:
        """How likely the next `FRAME_SAMPLES` of this stream hold speech."""


class VoiceActivityDetector(Protocol):
    name: str

    def open_stream(self) -> ActivityStream:
        """A stream with a state of its own, so that microphones can share one model."""


class Transcriber(Protocol):
    name: str
    #: The longest sound that `transcribe` takes.
    window_s: float

    def transcribe(self, samples: np.ndarray, hints: Sequence[str] = ()) -> list[TimedWord]:
        """The words in order; none for sound that is not speech. `hints` are likely words."""


class Synthesiser(Protocol):
    #: The voices that `speak` takes.
    voices: Sequence[str]

    def speak(self, text: str, voice: str) -> np.ndarray:
        """The same sound for the same arguments, every time."""
