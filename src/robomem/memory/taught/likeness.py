"""Scores how much an object looks like a taught one, by its appearance embedding and its colours.

The embedding alone hardly tells a blue cup from a yellow one of the same shape.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from robomem.memory.galleries import GallerySample
from robomem.records.boxes import grown, pixels
from robomem.records.embedding import Embedding
from robomem.records.images import decode_jpeg

#: The most alike object of the taught one's class is taken for it from `LIKELY`, and from
#: `PLAUSIBLE` if it is ahead of the next by `LEAD`. `benchmarks/taught_objects.py` fits these.
PLAUSIBLE, LIKELY, LEAD = 0.6, 0.62, 0.1
#: A match lasts down to this likeness.
KEPT = 0.5
#: This is needed of an object of another class, and of any but the most alike.
SURE = 0.74
#: Pairs of a likeness and the share of such matches that were right, on the same data.
_PROBABILITIES = ((0.68, 0.35), (0.72, 0.85), (0.76, 0.95))
_COLOUR_WEIGHT = 1 / 3
#: Stands for the colours' overlap if a crop was not kept. It is halfway between two views of one
#: thing and two things.
_UNKNOWN_OVERLAP = 0.73
_HUE_BINS, _SIDE_PX = 12, 24
#: Only this central share of a crop is measured, since the rest is often background.
_CORE_SCALE = 0.6


class Look(NamedTuple):
    """One view of an object."""

    embedding: Embedding
    #: See `colour_histogram`. None if the crop was not kept.
    colours: np.ndarray | None


def look_of(sample: GallerySample) -> Look:
    return Look(sample.embedding, colours_in(sample.data))


def colours_in(crop_jpeg: bytes | None) -> np.ndarray | None:
    return colour_histogram(decode_jpeg(crop_jpeg)) if crop_jpeg else None


def colour_histogram(crop: np.ndarray) -> np.ndarray:
    """Return the square roots of a crop's shares of 12 hues and 3 greys, a unit vector."""
    height, width = crop.shape[:2]
    core = crop[pixels(grown((0, 0, width, height), _CORE_SCALE), crop.shape)]
    small = cv2.resize(core, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA)
    hsv = cv2.cvtColor(small.astype(np.float32) / 255, cv2.COLOR_RGB2HSV)
    hue, saturation, value = hsv.reshape(-1, 3).T[:, :, None]
    # Each pixel is shared between neighbouring bins, so that a change of light moves it gradually.
    # The hue of a pale or dark pixel is noise, so such a pixel counts as a grey.
    chroma = np.clip((saturation - 0.12) / 0.3, 0, 1) * np.clip((value - 0.06) / 0.12, 0, 1)
    step = 360 / _HUE_BINS
    off_hue = np.abs((hue - step * np.arange(_HUE_BINS) + 180) % 360 - 180) / step
    off_grey = 2 * np.abs(value - np.array([0, 0.5, 1]))
    bins = np.hstack([chroma * (1 - off_hue).clip(0), (1 - chroma) * (1 - off_grey).clip(0)])
    return np.sqrt(bins.mean(axis=0))


def likeness(taught: Sequence[Look], seen: Sequence[Look]) -> float:
    """Return a score of at most 1 for an object's views, or -1 if none can be compared."""
    scores = [
        max(pairs)
        for view in seen
        if (pairs := [_pair(p, view) for p in taught if p.embedding.model == view.embedding.model])
    ]
    # The best view knows the thing from one side, and the mean keeps one lucky view from deciding.
    return (max(scores) + sum(scores) / len(scores)) / 2 if scores else -1.0


def upper_bound(cosine: float) -> float:
    """Return the likeness of embeddings this close whose colours match perfectly."""
    return (1 - _COLOUR_WEIGHT) * cosine + _COLOUR_WEIGHT


def probability(score: float) -> float:
    """Return how likely a match is to be right, if the thing is as often away as present."""
    scores, probabilities = zip(*_PROBABILITIES, strict=True)
    return float(np.interp(score, scores, probabilities))


def is_best_match(score: float, runner_up: float | None) -> bool:
    """Return whether the most alike object of a class is the taught one, given the next one."""
    stands_out = runner_up is not None and score - runner_up >= LEAD
    return score >= (PLAUSIBLE if stands_out else LIKELY)


def is_further_match(score: float, best: float) -> bool:
    """Return whether another object is the taught one too, as when it was seen in a new place."""
    return score >= max(SURE, best - LEAD)


def _pair(one: Look, other: Look) -> float:
    overlap = _UNKNOWN_OVERLAP
    if one.colours is not None and other.colours is not None:
        overlap = float(one.colours @ other.colours)
    return (1 - _COLOUR_WEIGHT) * one.embedding.cosine(other.embedding) + _COLOUR_WEIGHT * overlap
