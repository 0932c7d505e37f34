"""Classifies sentence embeddings as sensitive or not. `training/sensitivity` trains it."""

from zipfile import BadZipFile

import numpy as np

from robomem.models.catalog import shipped_path
from robomem.records.embedding import Embedding
from robomem.records.errors import ModelUnavailable
from robomem.records.secrecy import Sensitivity

WEIGHTS_NAME = "sensitivity.npz"
_KERNEL_SHARPNESS = 2.0


def kernel(vectors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the Gaussian kernel between unit vectors.

    It decays to 0, so unfamiliar texts score low.
    """
    return np.exp(_KERNEL_SHARPNESS * (vectors @ centres.T - 1))


class SensitivityClassifier:
    """Kernel ridge regression, with an output for each field of `Sensitivity`."""

    def __init__(self) -> None:
        try:
            with np.load(shipped_path("models") / WEIGHTS_NAME) as arrays:
                self._text_model = str(arrays["text_model"])
                self._centres = arrays["centres"].astype(np.float32)
                self._judging, self._screening = arrays["judging"], arrays["screening"]
        except (OSError, EOFError, ValueError, KeyError, BadZipFile) as error:
            raise ModelUnavailable(f"cannot load the sensitivity classifier: {error}") from error

    def classify(self, vector: Embedding) -> Sensitivity:
        return self._scores(vector, self._judging)

    def screen(self, vector: Embedding) -> Sensitivity:
        return self._scores(vector, self._screening)

    def _scores(self, vector: Embedding, weights: np.ndarray) -> Sensitivity:
        if vector.model != self._text_model:
            raise ModelUnavailable(
                f"the sensitivity classifier reads {self._text_model} vectors, not {vector.model}"
            )
        return Sensitivity(*(kernel(vector.values, self._centres) @ weights).tolist())
