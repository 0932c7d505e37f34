"""Embedding vectors, each tagged with the name of the model that made it."""

from __future__ import annotations

import msgspec
import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each row (or the one vector) to length 1, as float32."""
    vectors = np.asarray(vectors, dtype=np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


class Embedding(msgspec.Struct, frozen=True):
    """A unit vector. `data` is little-endian float16, and base64 in JSON."""

    model: str
    data: bytes

    @classmethod
    def from_values(cls, model: str, values: np.ndarray) -> Embedding:
        return cls(model, unit(values).astype("<f2").tobytes())

    @property
    def values(self) -> np.ndarray:
        """The vector as a float32 array of shape (dimensions,)."""
        return np.frombuffer(self.data, dtype="<f2").astype(np.float32)

    def is_valid(self) -> bool:
        """Return whether the bytes hold a unit vector. Use it to check untrusted input."""
        return len(self.data) % 2 == 0 and bool(abs(np.linalg.norm(self.values) - 1) < 0.01)

    def cosine(self, other: Embedding) -> float:
        if self.model != other.model:
            raise ValueError(f"cannot compare a {self.model} vector with a {other.model} one")
        return float(self.values @ other.values)


class Thresholds(msgspec.Struct, frozen=True):
    """One model's cosine similarity thresholds for deciding identity.

    Two embeddings match above `same` and do not match below `different`. In between is undecided.
    """

    same: float
    different: float

    @property
    def midpoint(self) -> float:
        """The similarity that is enough when other evidence also suggests a match."""
        return (self.same + self.different) / 2
