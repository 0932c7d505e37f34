"""Interfaces of the voice activity, speech-to-text and text-to-speech models.

Audio has shape (n,), float32, at 16 kHz.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

#: Voice activity is judged in frames of this many samples (32 ms).
FRAME_SAMPLES = 512
ENGLISH = "en"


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


class SpeakerActivityModel(Protocol):
    name: str

    def speaker_activity(self, samples: np.ndarray) -> np.ndarray:
        """Return the probability that each speaker talks, of shape (frames, speakers).

        A frame has `FRAME_SAMPLES` samples. The speakers' order holds only within one call.
        """


class Transcriber(Protocol):
    name: str
    #: The longest audio that `transcribe` accepts, in seconds.
    window_s: float
    #: The codes of the languages that it knows, such as "de".
    languages: Sequence[str]

    def language_probabilities(self, samples: np.ndarray) -> dict[str, float]:
        """Return the probability that the speech is in each of `languages`."""

    def transcribe(
        self, samples: np.ndarray, hints: Sequence[str] = (), language: str = ENGLISH
    ) -> list[TimedWord]:
        """Return the spoken words in order, if any. `hints` are words that are likely to occur."""

    def translate(self, samples: np.ndarray, hints: Sequence[str], language: str) -> str:
        """Return speech in `language` as English text, or "" if that fails."""


class Synthesiser(Protocol):
    #: The voices that `speak` takes.
    voices: Sequence[str]

    def speak(self, text: str, voice: str) -> np.ndarray:
        """Return the text as audio. The same arguments always give the same samples."""
