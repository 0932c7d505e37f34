"""Resemblyzer speaker embeddings, computed without the Resemblyzer package."""

import math

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.lib.stride_tricks import sliding_window_view

from robomem.models.runtime import Runtime
from robomem.models.weights import Weights
from robomem.records.embedding import Embedding, unit
from robomem.records.sensor_data import SAMPLE_RATE_HZ

# These match the network's training: windows of 1.6 s, with the audio at -30 dBFS.
_FFT_SAMPLES = 400
_HOP_SAMPLES = 160
_BANDS = 40
_WINDOW_FRAMES = 160
_LEVEL_RMS = 10 ** (-30 / 20)


class Resemblyzer:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.name = weights.name
        self._session = runtime.session(weights["model.onnx"])
        # Whisper's filters are librosa's, which Resemblyzer uses too.
        self._filters = FeatureExtractor.get_mel_filters(SAMPLE_RATE_HZ, _FFT_SAMPLES, _BANDS)

    def embed(self, samples: np.ndarray) -> Embedding:
        """Return the mean embedding of windows that overlap by about half."""
        mel = self.mel_power(samples)
        size = min(len(mel), _WINDOW_FRAMES)
        count = 1 + math.ceil((len(mel) - size) / (_WINDOW_FRAMES / 2))
        starts = np.linspace(0, len(mel) - size, count).astype(int)
        windows = np.stack([mel[start : start + size] for start in starts])
        vectors = self._session.run(None, {"mel": windows})[0]
        return Embedding.from_values(self.name, unit(vectors).mean(axis=0))

    def mel_power(self, samples: np.ndarray) -> np.ndarray:
        """Return the mel power spectrum, of shape (frames, 40).

        It is linear, not logarithmic, so the audio's level is normalised first.
        """
        rms = math.sqrt(float(np.sum(np.square(samples))) / max(len(samples), 1))
        padded = np.pad(samples * (_LEVEL_RMS / max(rms, 1e-6)), _FFT_SAMPLES // 2)
        frames = sliding_window_view(padded, _FFT_SAMPLES)[::_HOP_SAMPLES]
        power = np.abs(np.fft.rfft(frames * np.hanning(_FFT_SAMPLES + 1)[:-1])) ** 2
        return (power @ self._filters.T).astype(np.float32)
