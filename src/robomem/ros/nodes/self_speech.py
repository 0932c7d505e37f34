"""Silences the microphone while the robot itself speaks."""

import math
import threading
from collections import deque
from dataclasses import replace

import numpy as np

from robomem.records.sensor_data import SAMPLE_RATE_HZ, Sound
from robomem.records.times import NS_PER_S

#: The `speaking` flag may arrive a little after the robot's first sound.
_LEAD_NS = NS_PER_S // 10


class SelfSpeechMuter:
    """Mutes audio by time stamp, so that the right samples are muted even after queueing."""

    def __init__(self, tail_s: float) -> None:
        self._tail_ns = round(tail_s * NS_PER_S)
        self._spans: deque[tuple[int, float]] = deque(maxlen=10_000)
        self._lock = threading.Lock()

    @property
    def speaking_since_ns(self) -> int | None:
        with self._lock:
            return self._spans[-1][0] if self._is_speaking() else None

    def set_speaking(self, speaking: bool, stamp_ns: int) -> None:
        with self._lock:
            if self._spans and stamp_ns < self._spans[-1][0]:  # a simulation has restarted
                self._spans.clear()
            if speaking and not self._is_speaking():
                self._spans.append((stamp_ns - _LEAD_NS, math.inf))
            elif not speaking and self._is_speaking():
                self._spans[-1] = (self._spans[-1][0], stamp_ns + self._tail_ns)

    def was_speaking(self, stamp_ns: int) -> bool:
        with self._lock:
            return any(from_ns <= stamp_ns < until_ns for from_ns, until_ns in self._spans)

    def silence(self, sound: Sound, began_ns: int) -> Sound:
        """Return the sound with the robot's own speech zeroed. Sounds must be passed in order.

        `began_ns` is the sound's start, on the same clock as the stamps given to `set_speaking`.
        """
        with self._lock:
            while self._spans and self._spans[0][1] < began_ns:
                self._spans.popleft()
            spans = list(self._spans)
        if not spans:
            return sound
        offsets_ns = np.arange(len(sound.samples)) * (NS_PER_S / SAMPLE_RATE_HZ)
        samples = sound.samples.copy()
        for from_ns, until_ns in spans:
            samples[(offsets_ns >= from_ns - began_ns) & (offsets_ns < until_ns - began_ns)] = 0
        return replace(sound, samples=samples)

    def _is_speaking(self) -> bool:
        return bool(self._spans) and self._spans[-1][1] == math.inf
