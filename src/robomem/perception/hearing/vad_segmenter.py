"""Cuts a sound stream into speech segments that fit the transcriber's window."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robomem.records.sensor_data import SAMPLE_RATE_HZ, Sound
from robomem.records.speech_models import FRAME_SAMPLES, ActivityStream, VoiceActivityDetector
from robomem.records.times import NS_PER_S

FRAME_S = FRAME_SAMPLES / SAMPLE_RATE_HZ
FRAME_NS = FRAME_SAMPLES * NS_PER_S // SAMPLE_RATE_HZ

# Silero VAD's hysteresis: speech starts above the first probability and ends below the second.
_ONSET_THRESHOLD = 0.5
_OFFSET_THRESHOLD = 0.35
#: A pause this long (0.8 s) ends a segment whose sentence is finished.
_CLOSING_FRAMES = 25
#: A pause this long (1.4 s) ends a segment even in the middle of a sentence. A longer wait would
#: make the words searchable too late.
_LONGEST_PAUSE_FRAMES = 44
#: A pause this long (0.38 s) usually turns out to end the segment.
_LIKELY_CLOSING_FRAMES = 12
#: The padding on each side of a segment (0.26 s), for soft consonants that the detector misses.
_MARGIN_FRAMES = 8
#: Less speech than this (0.16 s) is a click, not a syllable.
_MIN_SPEECH_FRAMES = 5
#: Live time stamps jitter. A stamp further than this from the time implied by the sample count
#: marks a break in the stream.
_MAX_SKEW_NS = 200_000_000
#: Clock drift larger than this is corrected while nobody speaks.
_DRIFT_NS = 60_000_000


def to_frames(seconds: float) -> int:
    return round(seconds / FRAME_S)


@dataclass(frozen=True, eq=False)
class SpeechSegment:
    """A span of speech, with its short pauses and some padding on each side."""

    stamp_ns: int
    #: Shape (n, FRAME_SAMPLES).
    frames: np.ndarray
    #: Shape (n,): the probability that each frame holds speech.
    activity: np.ndarray

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def samples(self) -> np.ndarray:
        return self.frames.reshape(-1)

    @cached_property
    def is_speech(self) -> np.ndarray:
        """A boolean mask of the frames that hold speech, of shape (n,)."""
        return self.activity >= _OFFSET_THRESHOLD

    @property
    def voiced_s(self) -> float:
        return int(self.is_speech.sum()) * FRAME_S

    @property
    def voiced_samples(self) -> np.ndarray:
        """The samples of the speech frames, without the pauses."""
        return self.frames[self.is_speech].reshape(-1)

    @cached_property
    def quietness(self) -> np.ndarray:
        """A score for cutting at each frame: highest in a long pause, and next between words."""
        level = np.sqrt(np.mean(np.square(self.frames), axis=1))
        relative_level = np.minimum(level / max(float(np.mean(level)), 1e-9), 2.0)
        return -_smooth(2 * self.activity, 9) - _smooth(relative_level, 3)

    def is_same_as(self, other: SpeechSegment) -> bool:
        return self.stamp_ns == other.stamp_ns and np.array_equal(self.frames, other.frames)

    def part(self, start: int, stop: int) -> SpeechSegment:
        """Return the frames from `start` up to `stop` as a segment."""
        return SpeechSegment(
            self.stamp_ns + start * FRAME_NS, self.frames[start:stop], self.activity[start:stop]
        )

    def trimmed(self) -> SpeechSegment:
        """Return the segment without leading and trailing silence, or whole if it has no speech."""
        spoken = np.flatnonzero(self.is_speech)
        return self.part(int(spoken[0]), int(spoken[-1]) + 1) if len(spoken) else self


def whole_segment(samples: np.ndarray, detector: VoiceActivityDetector) -> SpeechSegment:
    """Return all of a clip as one segment."""
    frames = samples[: len(samples) - len(samples) % FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    stream = detector.open_stream()
    return SpeechSegment(0, frames, np.array([stream.speech_probability(f) for f in frames]))


def _holds_speech(segment: SpeechSegment) -> bool:
    return bool(np.sum(segment.activity >= _ONSET_THRESHOLD) >= _MIN_SPEECH_FRAMES)


def _smooth(values: np.ndarray, width: int) -> np.ndarray:
    padded = np.pad(values, width // 2, mode="edge")
    return np.convolve(padded, np.ones(width) / width, mode="valid")


class VadSegmenter:
    """Segments sound by voice activity detection (VAD), and buffers at most `max_s` of it.

    The segments do not depend on how the input is chunked. At a pause, `is_finished` says whether
    the speech so far ends a sentence. If it does not, the segment waits a little longer.
    """

    def __init__(
        self,
        detector: VoiceActivityDetector,
        max_s: float,
        is_finished: Callable[[SpeechSegment], bool] = lambda _: True,
    ) -> None:
        self._detector = detector
        self._is_finished = is_finished
        self._max_frames = int(max_s / FRAME_S)
        self._stream: ActivityStream | None = None
        #: The time stamp of the first buffered frame.
        self._stamp_ns = 0
        self._frames: list[np.ndarray] = []
        self._activity: list[float] = []
        self._leftover = np.zeros(0, dtype=np.float32)
        self._speaking = False
        self._quiet_frames = 0
        self._has_input = False

    @property
    def settled_ns(self) -> int | None:
        """The earliest start of any segment still to come, unless the time stamps jump back."""
        return self._stamp_ns if self._has_input else None

    def segments(self, sound: Sound) -> Iterator[SpeechSegment]:
        """Add sound, and yield each segment as soon as it ends. The caller must take them all."""
        if not len(sound.samples):
            return
        skew_ns = sound.stamp_ns - self._next_ns
        if abs(skew_ns) > _MAX_SKEW_NS:
            yield from self.flush()
        if self._stream is None:
            self._stream = self._detector.open_stream()
            follows_on = self._has_input and 0 < self._stamp_ns - sound.stamp_ns <= _MAX_SKEW_NS
            if not follows_on:
                self._stamp_ns = sound.stamp_ns
            self._has_input = True
        elif abs(skew_ns) > _DRIFT_NS and not self._speaking:
            self._correct_drift(skew_ns)

        # Replace NaNs. A single one would stay in the detector's recurrent state, and the detector
        # would never find speech again.
        clean = np.clip(np.nan_to_num(sound.samples), -1, 1).astype(np.float32, copy=False)
        samples = np.concatenate([self._leftover, clean])
        whole = len(samples) - len(samples) % FRAME_SAMPLES
        self._leftover = samples[whole:].copy()
        for frame in samples[:whole].reshape(-1, FRAME_SAMPLES):
            yield from self._add(frame.copy(), self._stream.speech_probability(frame))

    def pending_segment(self) -> SpeechSegment | None:
        """Return the segment that the current pause is likely to end, or None if there is none."""
        if not self._speaking or self._quiet_frames < _LIKELY_CLOSING_FRAMES:
            return None
        segment = self._buffered(len(self._frames) - self._quiet_frames + _MARGIN_FRAMES)
        return segment if _holds_speech(segment) else None

    def flush(self) -> list[SpeechSegment]:
        """End the open segment and return it. The next sound starts a new stream."""
        # Leave out a long pause at the end, as for a segment that the pause itself had ended.
        pause = self._quiet_frames - _MARGIN_FRAMES if self.pending_segment() else 0
        segments = self._pop_segment(len(self._frames) - pause)
        self._drop(len(self._frames))
        self._leftover = self._leftover[:0]
        self._stream = None
        self._speaking = False
        return segments

    @property
    def _next_ns(self) -> int:
        buffered = len(self._frames) * FRAME_SAMPLES + len(self._leftover)
        return self._stamp_ns + buffered * NS_PER_S // SAMPLE_RATE_HZ

    def _correct_drift(self, skew_ns: int) -> None:
        """Shift the buffer's time by `skew_ns`, dropping frames that would precede `settled_ns`."""
        too_early = max(math.ceil(-skew_ns / FRAME_NS), 0)
        if too_early <= len(self._frames):
            self._drop(too_early)
            self._stamp_ns += skew_ns

    def _add(self, frame: np.ndarray, probability: float) -> list[SpeechSegment]:
        self._frames.append(frame)
        self._activity.append(probability)
        self._speaking = self._speaking or probability >= _ONSET_THRESHOLD
        self._quiet_frames = 0 if probability >= _OFFSET_THRESHOLD else self._quiet_frames + 1
        buffered = len(self._frames)
        if not self._speaking:
            self._drop(max(buffered - _MARGIN_FRAMES, 0))
            return []
        is_full = buffered >= self._max_frames
        if (is_full and self._quiet_frames >= _MARGIN_FRAMES) or self._pause_ends_segment():
            segments = self._pop_segment(buffered - self._quiet_frames + _MARGIN_FRAMES)
            self._speaking = False
            return segments
        if is_full:
            # Cut in the later half of the full buffer, so that the transcriber's window is at least
            # half used.
            first, last = buffered // 2, buffered - _MARGIN_FRAMES
            return self._pop_segment(
                first + int(np.argmax(self._buffered(buffered).quietness[first:last]))
            )
        return []

    def _pause_ends_segment(self) -> bool:
        if self._quiet_frames == _CLOSING_FRAMES:
            segment = self.pending_segment()
            return segment is None or self._is_finished(segment)
        return self._quiet_frames >= _LONGEST_PAUSE_FRAMES

    def _buffered(self, count: int) -> SpeechSegment:
        return SpeechSegment(
            self._stamp_ns, np.array(self._frames[:count]), np.array(self._activity[:count])
        )

    def _pop_segment(self, count: int) -> list[SpeechSegment]:
        """Remove the first `count` frames, and return them as a segment if they hold speech."""
        segment = self._buffered(count)
        self._drop(count)
        return [segment] if _holds_speech(segment) else []

    def _drop(self, count: int) -> None:
        del self._frames[:count], self._activity[:count]
        self._stamp_ns += count * FRAME_NS
