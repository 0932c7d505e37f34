"""CAM++ speaker embeddings."""

import kaldi_native_fbank
import numpy as np

from robomem.models.runtime import Runtime
from robomem.models.weights import Weights
from robomem.records.embedding import Embedding
from robomem.records.sensor_data import SAMPLE_RATE_HZ

_BANDS = 80
#: The network's pooling needs a few frames; shorter sound is repeated.
_MIN_SAMPLES = SAMPLE_RATE_HZ // 4
#: Audio is scaled to this level, so that quiet speech stays above the filterbank's floor.
_LEVEL_RMS = 0.05


class CamPlusPlus:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.name = weights.name
        self._session = runtime.session(weights["model.onnx"])
        self._input = self._session.get_inputs()[0].name

    def embed(self, samples: np.ndarray) -> Embedding:
        samples = np.resize(samples, max(len(samples), _MIN_SAMPLES))
        rms = float(np.sqrt(np.mean(np.square(samples))))
        bands = _filterbanks(samples * (_LEVEL_RMS / max(rms, 1e-6)))
        vectors = self._session.run(None, {self._input: (bands - bands.mean(axis=0))[None]})[0]
        return Embedding.from_values(self.name, vectors[0])


def _filterbanks(samples: np.ndarray) -> np.ndarray:
    """Return Kaldi's log mel energies, of shape (frames, 80)."""
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.samp_freq = SAMPLE_RATE_HZ
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = _BANDS
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(SAMPLE_RATE_HZ, samples.tolist())
    bank.input_finished()
    return np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)], dtype=np.float32)
