"""pyannote's segmentation network, which tells up to three speakers apart, two at a time."""

import numpy as np

from robomem.models.runtime import Runtime
from robomem.models.weights import Weights
from robomem.records.sensor_data import SAMPLE_RATE_HZ
from robomem.records.speech_models import FRAME_SAMPLES

#: The speakers in each of the network's classes: nobody, each one alone, and each pair.
_SPEAKERS_OF_CLASS = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], dtype=np.float32
)
#: The network's output frames: the samples between them, and the centre of the first.
_STEP_SAMPLES, _FIRST_CENTRE = 270, 495


class PyannoteSegmentation:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.name = weights.name
        self._session = runtime.session(weights["model.onnx"])
        self._input = self._session.get_inputs()[0].name

    def speaker_activity(self, samples: np.ndarray) -> np.ndarray:
        padded = np.pad(samples, (0, max(SAMPLE_RATE_HZ - len(samples), 0)))
        (log_probabilities,) = self._session.run(None, {self._input: padded[None, None]})[0]
        centres = (np.arange(len(samples) // FRAME_SAMPLES) + 0.5) * FRAME_SAMPLES
        nearest = np.round((centres - _FIRST_CENTRE) / _STEP_SAMPLES).astype(int)
        return np.exp(log_probabilities.take(nearest, axis=0, mode="clip")) @ _SPEAKERS_OF_CLASS
