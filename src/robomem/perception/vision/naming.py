"""Judges what a box shows, from two models that each weigh a name against all its rivals."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from robomem.perception.vision.vocabulary import Term, Vocabulary, plain
from robomem.records.boxes import area, grown, iou, pixels, scaled
from robomem.records.embedding import unit
from robomem.records.geometry import Xyxy
from robomem.records.perception_models import (
    Box,
    ImageTextEmbedder,
    OpenVocabularyDetector,
    PhraseEmbedder,
    Proposals,
)
from robomem.records.scans import ScannedBox

#: Returns the vectors of texts that hold nothing private, and so may be cached on disk.
PhraseVectors = Callable[[PhraseEmbedder, Sequence[str]], np.ndarray]

_DETECTOR_PROMPTS, _CROP_PROMPTS = ("a photo of a {}", "{}"), ("a photo of a {}.",)
#: Turns the cosine between a crop and a name into a logit.
_CROP_SCALE = 100.0
#: Logistic regressions that `benchmarks/any_object_fit.py` prints. There is a weight for each
#: feature, and the last is the intercept.
_QUICK_WEIGHTS = (1.08, 0.71, 1.89)
_CONFIRMED_WEIGHTS = (1.03, 0.06, 4.62, 1.48, 0.71, 1.23, -0.91)
_LIKENESS_WEIGHTS = (2.45, 0.62, -1.3)
#: One wrong model must not outweigh the others without limit.
_MIN_LOG_SHARE, _MAX_FAST_SCORE = -8.0, 0.6
#: "Gamepad" is above this with "game controller", and "violin" is below it with "guitar".
_MIN_SYNONYM_COSINE = 0.945
SAME_THING_IOU = 0.5
_CROP_MARGIN, _PADDING_GREY = 1.15, (127, 127, 127)
#: A box that is shorter than this share of the picture spans only a few of the detector's patches.
_SMALL_SHARE = 1 / 6
#: A zoomed look shows this many times a box's length, and at least this share of the picture.
_ZOOM_CONTEXT, _MIN_ZOOM_SHARE = 4.0, 1 / 4
#: Outside these probabilities, a zoomed look seldom changes a verdict.
_UNDECIDED = 0.12, 0.65


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def _logistic(weights: Sequence[float], features: Sequence[np.ndarray]) -> np.ndarray:
    return sigmoid(np.tensordot(weights[:-1], np.array(features), axes=1) + weights[-1])


def _log_shares(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    shares = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return np.maximum(shares, _MIN_LOG_SHARE)


@dataclass(frozen=True, eq=False)
class Crop:
    """What the image-text model says of a box."""

    logits: np.ndarray
    #: From 0 for a box of 16 pixels a side, which is a blur, to 1 from 128 pixels up.
    clarity: float


@dataclass(frozen=True, eq=False)
class Opinions:
    """What the models say of some boxes. The last axis of each array is over the terms."""

    detector: np.ndarray
    crop: Crop | None = None
    #: The fast detector's score, for the term that it gave the box.
    fast: np.ndarray | None = None

    def features(self) -> list[np.ndarray]:
        if self.crop is None:
            return [self.detector, _log_shares(self.detector)]
        shares = _log_shares(self.crop.logits)
        clarity = np.full_like(shares, self.crop.clarity)
        fast = np.zeros_like(shares) if self.fast is None else self.fast.clip(max=_MAX_FAST_SCORE)
        return [self.detector, self.crop.logits, fast, clarity, clarity * shares, np.exp(shares)]

    def probabilities(self) -> np.ndarray:
        weights = _QUICK_WEIGHTS if self.crop is None else _CONFIRMED_WEIGHTS
        return _logistic(weights, self.features())


def logits_at(box: Xyxy, regions: Sequence[Xyxy], logits: np.ndarray) -> np.ndarray:
    """Return each term's best logit among the regions that match a box, or else the nearest's."""
    overlaps = np.array([iou(region, box) for region in regions])
    return logits[overlaps >= min(SAME_THING_IOU, overlaps.max())].max(axis=0)


def as_proposals(boxes: Sequence[ScannedBox]) -> Proposals:
    codes = np.frombuffer(b"".join(box.vector for box in boxes), np.int8).reshape(len(boxes), -1)
    return Proposals(
        np.array([box.box for box in boxes]),
        unit(codes),
        np.array([box.shift for box in boxes], np.float32),
        np.array([box.scale for box in boxes], np.float32),
    )


def as_scanned(proposals: Proposals, index: int) -> ScannedBox:
    vector = proposals.vectors[index]
    left, top, right, bottom = (round(side, 4) for side in proposals.boxes[index].tolist())
    return ScannedBox(
        box=(left, top, right, bottom),
        vector=np.round(127 * vector / np.abs(vector).max()).astype(np.int8).tobytes(),
        shift=round(float(proposals.shifts[index]), 5),
        scale=round(float(proposals.scales[index]), 3),
    )


class _NameVectors:
    """One model's vectors for the names of the vocabulary, and for other words."""

    def __init__(
        self,
        model: Callable[[], PhraseEmbedder],
        prompts: Sequence[str],
        vocabulary: Vocabulary,
        cached: PhraseVectors,
    ):
        self._model, self._prompts, self._cached = model, prompts, cached
        self._terms = vocabulary.terms
        self._of_word = lru_cache(maxsize=1024)(self._embed)

    @cached_property
    def _listed(self) -> np.ndarray:
        names = [name for term in self._terms for name in term.names]
        texts = [prompt.format(name) for prompt in self._prompts for name in names]
        vectors = self._cached(self._model(), texts)
        return unit(vectors.reshape(len(self._prompts), len(names), -1).sum(axis=0))

    def _embed(self, word: str) -> np.ndarray:
        embeddings = self._model().embed_queries([p.format(word) for p in self._prompts])
        return unit(np.sum([embedding.values for embedding in embeddings], axis=0))

    def best(self, score: Callable[[np.ndarray], np.ndarray], words: Sequence[str]) -> np.ndarray:
        """Return each term's best `score` over its names, and then each of the words'."""
        counts = [len(term.names) for term in self._terms] + [1] * len(words)
        scores = score(np.vstack([self._listed, *map(self._of_word, words)]))
        return np.maximum.reduceat(scores, np.cumsum([0, *counts[:-1]]), axis=-1)


class Namer:
    """Implements `BoxJudge`. `words` are further terms, which follow the vocabulary's."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        detector: Callable[[], OpenVocabularyDetector],
        image_text: Callable[[], ImageTextEmbedder],
        cached: PhraseVectors,
    ):
        self.vocabulary = vocabulary
        self.detector = detector
        self._image_text = image_text
        self._detector_names = _NameVectors(detector, _DETECTOR_PROMPTS, vocabulary, cached)
        self._crop_names = _NameVectors(image_text, _CROP_PROMPTS, vocabulary, cached)

    @cached_property
    def model(self) -> str:
        return self.detector().name

    def label_of(self, phrase: str) -> str | None:
        """Return the label that objects of this name get, or None if the name is not listed."""
        term = self.vocabulary.term(phrase)
        return term.label if term and term.is_object else None

    def terms(self, words: Sequence[str] = ()) -> list[Term]:
        return [*self.vocabulary.terms, *(Term((word,)) for word in words)]

    def detector_logits(self, proposals: Proposals, words: Sequence[str] = ()) -> np.ndarray:
        return self._detector_names.best(proposals.logits, words)

    def look_at(self, rgb: np.ndarray, box: Xyxy, words: Sequence[str] = ()) -> Crop:
        """`box` is in fractions of the image's size."""
        in_pixels = scaled(box, rgb.shape[1], rgb.shape[0])
        crop = rgb[pixels(grown(in_pixels, _CROP_MARGIN), rgb.shape)]
        # The crop is padded to a square, since a long thing is hard to name once it is stretched.
        down, across = ((max(crop.shape[:2]) - side) // 2 for side in crop.shape[:2])
        square = cv2.copyMakeBorder(
            crop, down, down, across, across, cv2.BORDER_CONSTANT, value=_PADDING_GREY
        )
        vector = self._image_text().embed_images([square])[0].values
        logits = self._crop_names.best(lambda names: _CROP_SCALE * names @ vector, words)
        return Crop(logits, min(math.log2(max(math.sqrt(area(in_pixels)) / 16, 1)) / 3, 1))

    def zoomed_logits(
        self, rgb: np.ndarray, box: Xyxy, probability: float, words: Sequence[str] = ()
    ) -> np.ndarray | None:
        """Run the detector again on the surroundings of a small box whose label is undecided.

        Returns None for any other box. `box` is in fractions of the image's size.
        """
        size = np.array(rgb.shape[1::-1])
        corners = np.reshape(box, (2, 2)) * size
        length = np.ptp(corners, axis=0).max()
        if length > _SMALL_SHARE * size.max() or not _UNDECIDED[0] <= probability <= _UNDECIDED[1]:
            return None
        side = int(min(max(_ZOOM_CONTEXT * length, _MIN_ZOOM_SHARE * size.max()), size.min()))
        left, top = np.clip(corners.mean(axis=0) - side / 2, 0, size - side).astype(int)
        proposals = self.detector().propose(rgb[top : top + side, left : left + side])
        within = ((corners - (left, top)) / side).ravel().tolist()
        return logits_at(within, proposals.boxes.tolist(), self.detector_logits(proposals, words))

    def column(self, phrase: str) -> tuple[int, list[str]]:
        """Return the index of a phrase's term, and the `words` that must be added to have it."""
        terms = self.vocabulary.terms
        term = self.vocabulary.term(phrase) or self._synonym(plain(phrase))
        return (terms.index(term), []) if term else (len(terms), [plain(phrase)])

    def _synonym(self, phrase: str) -> Term | None:
        """Return the term that an unlisted phrase is another word for, as it must be no rival."""
        cosines = self._crop_names.best(lambda names: names @ names[-1], [phrase])[:-1]
        term = self.vocabulary.terms[cosines.argmax()]
        # "Red cup" says more than "cup", which is then its closest rival.
        is_narrower = any(f" {name} " in f" {phrase} " for name in term.names)
        return term if cosines.max() >= _MIN_SYNONYM_COSINE and not is_narrower else None

    def shortlist(self, phrase: str, boxes: Sequence[ScannedBox]) -> np.ndarray:
        column, words = self.column(phrase)
        return Opinions(self.detector_logits(as_proposals(boxes), words)).probabilities()[:, column]

    def confirm(self, phrase: str, box: ScannedBox, rgb: np.ndarray) -> float:
        column, words = self.column(phrase)
        detector = self.detector_logits(as_proposals([box]), words)[0]
        crop = self.look_at(rgb, box.box, words)
        probability = float(Opinions(detector, crop).probabilities()[column])
        if (zoomed := self.zoomed_logits(rgb, box.box, probability, words)) is None:
            return probability
        return float(Opinions(zoomed, crop).probabilities()[column])

    def likeness(self, example: np.ndarray, boxes: Sequence[ScannedBox]) -> np.ndarray:
        return _logistic(_LIKENESS_WEIGHTS, self.likeness_features(example, boxes))

    def likeness_features(
        self, example: np.ndarray, boxes: Sequence[ScannedBox]
    ) -> list[np.ndarray]:
        """Return how like the example's each box's vector is, and how well it fits its names."""
        proposals, index, names = self._most_prominent(example)
        others = as_proposals(boxes)
        # All of the detector's vectors share a large part, which would swamp their differences.
        mean = proposals.vectors.mean(axis=0)
        cosines = unit(others.vectors - mean) @ unit(proposals.vectors[index] - mean)
        fits = Opinions(self.detector_logits(others)).probabilities() @ (names / names.sum())
        return [cosines, np.log(fits + 1e-6)]

    def main_thing(self, rgb: np.ndarray) -> Box | None:
        """Return the most prominent thing in a photo, or None if it is no object."""
        proposals, index, probabilities = self._most_prominent(rgb)
        box = as_scanned(proposals, index).box
        term = self.vocabulary.terms[probabilities.argmax()]
        if not term.is_object:
            return None
        return Box(term.label, float(probabilities.max()), scaled(box, rgb.shape[1], rgb.shape[0]))

    def _most_prominent(self, rgb: np.ndarray) -> tuple[Proposals, int, np.ndarray]:
        """Return the proposals, the index of a clear and central one, and its probabilities."""
        proposals = self.detector().propose(rgb)
        logits, boxes = self.detector_logits(proposals), proposals.boxes
        is_object = np.array([term.is_object for term in self.vocabulary.terms])
        size = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
        off_centre = np.linalg.norm((boxes[:, 2:] + boxes[:, :2]) / 2 - 0.5, axis=1)
        prominence = sigmoid(logits[:, is_object].max(axis=1)) * size * (1 - off_centre)
        index = int(prominence.argmax())
        crop = self.look_at(rgb, as_scanned(proposals, index).box)
        return proposals, index, Opinions(logits[index], crop).probabilities()
