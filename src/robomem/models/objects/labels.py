"""Turns a detector's raw candidates into labelled boxes."""

from collections.abc import Mapping, Sequence

import numpy as np

from robomem.models.boxes import clip, non_max_suppression
from robomem.records.errors import BadInput
from robomem.records.perception_models import Box

#: This is low so that a tracker can bridge weak frames. Starting a track needs a higher score.
MIN_SCORE = 0.25
_MAX_IOU = 0.6


class Labeller:
    """Filters a detector's candidates to the classes that the user wants, and names them."""

    def __init__(self, model: str, names: Mapping[int, str], wanted: Sequence[str]) -> None:
        self._names = dict(names)
        known = {name.casefold() for name in names.values()}
        if unknown := [name for name in wanted if name.casefold() not in known]:
            raise BadInput(f"the detector {model} has no class {', '.join(map(repr, unknown))}")
        reported = {name.casefold() for name in wanted} or known
        self._reported = [index for index, name in names.items() if name.casefold() in reported]

    def boxes(
        self, rgb: np.ndarray, xyxy: np.ndarray, scores: np.ndarray, classes: np.ndarray
    ) -> list[Box]:
        """Return the boxes that survive filtering, clipped to the image and best first.

        `xyxy` is in the image's pixels.
        """
        xyxy = clip(xyxy, rgb.shape[1], rgb.shape[0])
        has_area = (xyxy[:, 2:] - xyxy[:, :2] >= 1).all(axis=1)
        fit = has_area & (scores >= MIN_SCORE) & np.isin(classes, self._reported)
        xyxy, scores, classes = xyxy[fit], scores[fit], classes[fit]
        return [
            Box(self._names[int(classes[i])], float(scores[i]), tuple(xyxy[i].tolist()))
            for i in non_max_suppression(xyxy, scores, _MAX_IOU, classes)
        ]
