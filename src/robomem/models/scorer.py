"""A small binary classifier over named features: logistic regression, or a perceptron."""

from collections.abc import Mapping, Sequence
from zipfile import BadZipFile

import numpy as np

from robomem.models.runtime import Runtime
from robomem.models.weights import Weights
from robomem.records.errors import ModelUnavailable


def feature_matrix(rows: Sequence[Mapping[str, float]], names: Sequence[str]) -> np.ndarray:
    values = [[row.get(name, 0.0) for name in names] for row in rows]
    return np.array(values, dtype=np.float32).reshape(len(rows), len(names))


class FeatureScorer:
    """Linear layers with ReLU between them. The file holds `features`, `weight0`, `bias0`, ..."""

    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.name = weights.name
        try:
            with np.load(weights["weights.npz"]) as arrays:
                self._features = arrays["features"].tolist()
                depth = len(arrays.files) // 2
                self._layers = [(arrays[f"weight{n}"], arrays[f"bias{n}"]) for n in range(depth)]
        except (OSError, EOFError, ValueError, KeyError, BadZipFile) as error:
            raise ModelUnavailable(f"{self.name} does not load: {error}") from error

    def probabilities(self, rows: Sequence[Mapping[str, float]]) -> list[float]:
        values = feature_matrix(rows, self._features)
        for index, (weight, bias) in enumerate(self._layers):
            values = (np.maximum(values, 0) if index else values) @ weight.T + bias
        return (0.5 + 0.5 * np.tanh(values[:, 0] / 2)).tolist()
