"""A stream of sound, cut into stretches of speech that fit a transcriber's window."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robomem.records.hearing import FRAME_SAMPLES, ActivityStream, VoiceActivityDetector
from robomem.records.signals import SAMPLE_RATE_HZ, Sound
from robomem.records.times import NS_PER_S

FRAME_S = FRAME_SAMPLES / SAMPLE_RATE_HZ
FRAME_NS = FRAME_SAMPLES * NS_PER_S // SAMPLE_RATE_HZ

# Silero's own hysteresis: speech starts above one probability and lasts until below the other.
_ONSET = 0.5
_RELEASE = 0.35
#: A pause this long (0.8 s) ends a stretch. Most pauses inside a sentence are shorter.
_CLOSING_FRAMES = 25
#: Half as long a pause (0.38 s) is more often the end than not.
_LIKELY_CLOSING_FRAMES = 12
#: Sound kept on each side (0.26 s), for the soft consonants that the detector misses.
_MARGIN_FRAMES = 8
#: Less speech than this (0.16 s) is a click, not a syllable.
_MIN_SPEECH_FRAMES = 5
#: Live stamps jitter. One further than this from the count of samples is a break in the sound.
_MAX_SKEW_NS = 200_000_000
#: Clocks also drift. More skew than this is taken up while nobody speaks.
_DRIFT_NS = 60_000_000


def to_frames(seconds: float) -> int:
    return round(seconds / FRAME_S)


@dataclass(frozen=True, eq=False)
class SpeechSegment:
    """Speech with its short pauses and a margin of what surrounds it."""

    stamp_ns: int
    #: Shape (n, FRAME_SAMPLES).
    frames: np.ndarray
    #: Shape (n,): how likely each frame holds speech.
    activity: np.ndarray

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def samples(self) -> np.ndarray:
        return self.frames.reshape(-1)

    @cached_property
    def is_speech(self) -> np.ndarray:
        """Shape (n,), bool."""
        return self.activity >= _RELEASE

    @property
    def voiced_s(self) -> float:
        return int(self.is_speech.sum()) * FRAME_S

    @property
    def voiced_samples(self) -> np.ndarray:
        """The speech without its pauses."""
        return self.frames[self.is_speech].reshape(-1)

    @cached_property
    def quietness(self) -> np.ndarray:
        """Shape (n,): highest in the middle of the longest pause, or else between two words."""
        level = np.sqrt(np.mean(np.square(self.frames), axis=1))
        relative_level = np.minimum(level / max(float(np.mean(level)), 1e-9), 2.0)
        return -_smooth(2 * self.activity, 9) - _smooth(relative_level, 3)

    def is_same_as(self, other: SpeechSegment) -> bool:
        return self.stamp_ns == other.stamp_ns and np.array_equal(self.frames, other.frames)

    def part(self, start: int, stop: int) -> SpeechSegment:
        """The frames from `start` up to `stop`."""
        return SpeechSegment(
            self.stamp_ns + start * FRAME_NS, self.frames[start:stop], self.activity[start:stop]
        )

    def trimmed(self) -> SpeechSegment:
        """From the first frame of speech to the last; the whole, if it has none."""
        spoken = np.flatnonzero(self.is_speech)
        return self.part(int(spoken[0]), int(spoken[-1]) + 1) if len(spoken) else self


def _holds_speech(stretch: SpeechSegment) -> bool:
    return bool(np.sum(stretch.activity >= _ONSET) >= _MIN_SPEECH_FRAMES)


def _smooth(values: np.ndarray, width: int) -> np.ndarray:
    padded = np.pad(values, width // 2, mode="edge")
    return np.convolve(padded, np.ones(width) / width, mode="valid")


class VadSegmenter:
    """Holds at most `max_s` of sound. How the sound is chunked does not change the result."""

    def __init__(self, detector: VoiceActivityDetector, max_s: float) -> None:
        self._detector = detector
        self._max_frames = int(max_s / FRAME_S)
        self._stream: ActivityStream | None = None
        #: The time of the first frame held.
        self._stamp_ns = 0
        self._frames: list[np.ndarray] = []
        self._activity: list[float] = []
        self._leftover = np.zeros(0, dtype=np.float32)
        self._speaking = False
        self._quiet_frames = 0
        self._has_heard = False

    @property
    def settled_ns(self) -> int | None:
        """No stretch still to come starts before this, unless the stamps jump back."""
        return self._stamp_ns if self._has_heard else None

    def push(self, sound: Sound) -> list[SpeechSegment]:
        if not len(sound.samples):
            return []
        skew_ns = sound.stamp_ns - self._next_ns
        stretches = self.flush() if abs(skew_ns) > _MAX_SKEW_NS else []
        if self._stream is None:
            self._stream = self._detector.open_stream()
            follows_on = self._has_heard and 0 < self._stamp_ns - sound.stamp_ns <= _MAX_SKEW_NS
            if not follows_on:
                self._stamp_ns = sound.stamp_ns
            self._has_heard = True
        elif abs(skew_ns) > _DRIFT_NS and not self._speaking:
            self._take_up(skew_ns)

        # One NaN would stay in the detector's state and deafen it for good.
        clean = np.clip(np.nan_to_num(sound.samples), -1, 1).astype(np.float32, copy=False)
        samples = np.concatenate([self._leftover, clean])
        whole = len(samples) - len(samples) % FRAME_SAMPLES
        self._leftover = samples[whole:].copy()
        for frame in samples[:whole].reshape(-1, FRAME_SAMPLES):
            stretches += self._add(frame.copy(), self._stream.speech_probability(frame))
        return stretches

    def closing(self) -> SpeechSegment | None:
        """The stretch that will come next, unless the speaker carries on from this pause."""
        if not self._speaking or self._quiet_frames < _LIKELY_CLOSING_FRAMES:
            return None
        stretch = self._held(len(self._frames) - self._quiet_frames + _MARGIN_FRAMES)
        return stretch if _holds_speech(stretch) else None

    def flush(self) -> list[SpeechSegment]:
        """End the open stretch. The next sound starts a new stream."""
        stretches = self._release(len(self._frames))
        self._leftover = self._leftover[:0]
        self._stream = None
        self._speaking = False
        return stretches

    @property
    def _next_ns(self) -> int:
        held = len(self._frames) * FRAME_SAMPLES + len(self._leftover)
        return self._stamp_ns + held * NS_PER_S // SAMPLE_RATE_HZ

    def _take_up(self, skew_ns: int) -> None:
        """Restamp the margin, without the frames that would then precede `settled_ns`."""
        too_early = max(math.ceil(-skew_ns / FRAME_NS), 0)
        if too_early <= len(self._frames):
            self._drop(too_early)
            self._stamp_ns += skew_ns

    def _add(self, frame: np.ndarray, probability: float) -> list[SpeechSegment]:
        self._frames.append(frame)
        self._activity.append(probability)
        self._speaking = self._speaking or probability >= _ONSET
        self._quiet_frames = 0 if probability >= _RELEASE else self._quiet_frames + 1
        held = len(self._frames)
        if not self._speaking:
            self._drop(max(held - _MARGIN_FRAMES, 0))
            return []
        is_full = held >= self._max_frames
        if self._quiet_frames >= (_MARGIN_FRAMES if is_full else _CLOSING_FRAMES):
            stretches = self._release(held - self._quiet_frames + _MARGIN_FRAMES)
            self._speaking = False
            return stretches
        if is_full:
            # The later half only, so that each run of the transcriber is well used.
            first, last = held // 2, held - _MARGIN_FRAMES
            return self._release(first + int(np.argmax(self._held(held).quietness[first:last])))
        return []

    def _held(self, count: int) -> SpeechSegment:
        return SpeechSegment(
            self._stamp_ns, np.array(self._frames[:count]), np.array(self._activity[:count])
        )

    def _release(self, count: int) -> list[SpeechSegment]:
        """Give up the first `count` frames, as a stretch if they hold enough speech."""
        stretch = self._held(count)
        self._drop(count)
        return [stretch] if _holds_speech(stretch) else []

    def _drop(self, count: int) -> None:
        del self._frames[:count], self._activity[:count]
        self._stamp_ns += count * FRAME_NS
