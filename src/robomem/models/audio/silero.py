"""Silero's voice activity detector."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from robomem.models.runtime import Runtime
from robomem.models.weights import Weights
from robomem.records.sensor_data import SAMPLE_RATE_HZ

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

#: Each frame is prefixed with this many samples from the end of the previous one.
_CONTEXT_SAMPLES = 64


class SileroDetector:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.name = weights.name
        # A frame takes 0.2 ms, less than handing it to a GPU or a second thread would.
        self._session = Runtime(threads=1, device="cpu").session(weights["silero_vad.onnx"])

    def open_stream(self) -> _SileroStream:
        return _SileroStream(self._session)


class _SileroStream:
    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._state = np.zeros((2, 1, 128), dtype=np.float32)
        self._context = np.zeros(_CONTEXT_SAMPLES, dtype=np.float32)

    def speech_probability(self, frame: np.ndarray) -> float:
        samples = np.concatenate([self._context, frame], dtype=np.float32)
        rate = np.array(SAMPLE_RATE_HZ, dtype=np.int64)
        probability, self._state = self._session.run(
            None, {"input": samples[None], "state": self._state, "sr": rate}
        )
        self._context = samples[-_CONTEXT_SAMPLES:]
        return float(probability[0, 0])
