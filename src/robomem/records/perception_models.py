"""Interfaces of the detection, embedding and vision-language models.

Images have shape (height, width, 3), RGB, uint8. Audio has shape (n,), float32, at 16 kHz. `name`
is the model's name in the catalogue, and each of its embeddings carries that name.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from robomem.records.embedding import Embedding
from robomem.records.geometry import Xyxy


@dataclass(frozen=True)
class Box:
    label: str
    score: float
    xyxy: Xyxy


@dataclass(frozen=True, eq=False)
class Face:
    score: float
    xyxy: Xyxy
    #: Shape (5, 2), pixels: the eyes, the nose tip, the mouth corners; image-left first.
    landmarks: np.ndarray


@dataclass(frozen=True, eq=False)
class Proposals:
    """Boxes without labels. A phrase's logit for each is `scales * (vectors @ phrase + shifts)`."""

    #: Shape (n, 4): left, top, right and bottom, as fractions of the image's size.
    boxes: np.ndarray
    #: Shape (n, dimensions), of unit length.
    vectors: np.ndarray
    shifts: np.ndarray
    scales: np.ndarray

    def logits(self, phrases: np.ndarray) -> np.ndarray:
        """Return the logits, of shape (n, phrases), for unit vectors in the rows of `phrases`."""
        return (self.vectors @ phrases.T + self.shifts[:, None]) * self.scales[:, None]


class PhraseEmbedder(Protocol):
    name: str

    def embed_queries(self, texts: Sequence[str]) -> list[Embedding]: ...


class OpenVocabularyDetector(PhraseEmbedder, Protocol):
    def propose(self, rgb: np.ndarray) -> Proposals: ...


class ObjectDetector(Protocol):
    name: str

    def detect(self, rgb: np.ndarray) -> list[Box]: ...


class FaceModel(Protocol):
    name: str

    def detect(self, rgb: np.ndarray) -> list[Face]: ...

    def embed(self, rgb: np.ndarray, face: Face) -> tuple[Embedding, float]:
        """Return the face's embedding and its quality in [0, 1]. Enrolment needs 0.5 or more."""

    def mouth_opening(self, rgb: np.ndarray, xyxy: Xyxy) -> float:
        """Return the gap between the lips, in face heights. The box may be a few frames old."""


class ImageEmbedder(Protocol):
    name: str

    def embed_images(self, images: Sequence[np.ndarray]) -> list[Embedding]: ...


class ImageTextEmbedder(ImageEmbedder, Protocol):
    def embed_queries(self, texts: Sequence[str]) -> list[Embedding]: ...

    def match_probability(self, cosine: float) -> float:
        """Return the probability that an image matches a text query, given their cosine."""


class VisionLanguageModel(Protocol):
    @property
    def name(self) -> str: ...

    def look(self, jpegs: Sequence[bytes], prompt: str, max_tokens: int = 64) -> str: ...


class TextEmbedder(Protocol):
    name: str

    def embed_texts(self, texts: Sequence[str]) -> list[Embedding]: ...


class VoiceModel(Protocol):
    name: str

    def embed(self, samples: np.ndarray) -> Embedding: ...
