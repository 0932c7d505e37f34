"""Finds and names the things in one keyframe, and checks the fast detector's boxes there."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from robomem.perception.vision.measuring import locate
from robomem.perception.vision.naming import SAME_THING_IOU, Namer, Opinions, as_scanned, logits_at
from robomem.perception.vision.objects import appearance_crop, described
from robomem.perception.vision.screens import ScreenFilter
from robomem.records.boxes import fraction_inside, iou, scaled
from robomem.records.geometry import Xyxy
from robomem.records.perception_models import Box, ImageEmbedder
from robomem.records.percepts import SeenObject
from robomem.records.scans import MIN_FIND_PROBABILITY, ScannedBox
from robomem.records.sensor_data import Frame

_MAX_KEPT_BOXES, _MAX_KEPT_IOU = 48, 0.6
#: Looking at crops takes most of a scan's time, so only the likeliest boxes get a look.
_MAX_CROPS, _MIN_QUICK_PROBABILITY = 12, 0.1
#: Each zoomed look runs the detector once more.
_MAX_ZOOMS = 4
_PART_FRACTION = 0.8
#: A thing that lies this much inside a person's box is worn or held, and has no place of its own.
_ON_PERSON_FRACTION = 0.7


@dataclass(frozen=True)
class ScanResult:
    boxes: list[ScannedBox]
    #: The fast detector's boxes under their own track ids, and new ones under negative ids. Each
    #: has the label that the models agree on, and the probability of that as its score.
    finds: list[SeenObject]


class KeyframeScanner:
    def __init__(self, namer: Namer, appearance: ImageEmbedder):
        self._namer = namer
        self._appearance = appearance
        self._zooms_left = 0

    def scan(
        self,
        frame: Frame,
        fast: Sequence[SeenObject],
        words: Sequence[str] = (),
        settled: Collection[int] = (),
    ) -> ScanResult:
        """Scan a frame in which the fast detector saw `fast`.

        The tracks in `settled` show objects whose label needs no further votes.
        """
        height, width = frame.rgb.shape[:2]
        self._zooms_left = _MAX_ZOOMS
        proposals = self._namer.detector().propose(frame.rgb)
        logits = self._namer.detector_logits(proposals, words)
        regions = [scaled(box, width, height) for box in proposals.boxes.tolist()]
        is_object = np.array([term.is_object for term in self._namer.terms(words)])
        quick = Opinions(logits).probabilities()[:, is_object].max(axis=1)
        kept = _distinct(regions, logits.max(axis=1))

        # A class that is not listed comes from a user's own detector, which knows it best.
        judged = [s for s in fast if s.track not in settled and self._namer.label_of(s.label)]
        finds = []
        for seen in sorted(judged, key=lambda seen: -seen.score)[:_MAX_CROPS]:
            finds.append(self._name(frame, seen, logits_at(seen.xyxy, regions, logits), words))

        taken = [seen.xyxy for seen in fast]
        people = [seen.xyxy for seen in fast if seen.label == "person"]
        looks = max(_MAX_CROPS - len(finds), _MAX_CROPS // 2)
        for index in sorted(kept, key=lambda index: -quick[index]):
            region = regions[index]
            if quick[index] < _MIN_QUICK_PROBABILITY or looks == 0:
                break
            if any(iou(region, box) > SAME_THING_IOU for box in taken) or any(
                fraction_inside(region, body) > _ON_PERSON_FRACTION for body in people
            ):
                continue
            looks -= 1
            camera_xyz, size_m = locate(frame, region)
            unnamed = SeenObject(
                track=-1 - index, label="", score=0, xyxy=region, camera_xyz=camera_xyz
            )
            find = self._name(frame, replace(unnamed, size_m=size_m), logits[index], words)
            if find.score >= MIN_FIND_PROBABILITY and not _is_part(find, [*fast, *finds]):
                finds.append(find)
                taken.append(region)

        boxes = []
        for index in kept:
            camera_xyz, size_m = locate(frame, regions[index])
            boxes.append(
                replace(as_scanned(proposals, index), camera_xyz=camera_xyz, size_m=size_m)
            )
        return ScanResult(
            boxes, [self._describe(frame, f) for f in _off_screens(frame, fast, finds)]
        )

    def _name(
        self, frame: Frame, seen: SeenObject, logits: np.ndarray, words: Sequence[str]
    ) -> SeenObject:
        """Return the box under its likeliest label, or under its own if it shows no object."""
        namer, (height, width) = self._namer, frame.rgb.shape[:2]
        own = namer.column(seen.label)[0] if seen.label else None
        fast = np.zeros_like(logits)
        if own is not None:
            fast[own] = seen.score
        box = scaled(seen.xyxy, 1 / width, 1 / height)
        crop = namer.look_at(frame.rgb, box, words)
        probabilities = Opinions(logits, crop, fast).probabilities()
        if self._zooms_left:
            zoomed = namer.zoomed_logits(frame.rgb, box, float(probabilities.max()), words)
            if zoomed is not None:
                self._zooms_left -= 1
                probabilities = Opinions(zoomed, crop, fast).probabilities()
        best = int(probabilities.argmax())
        term = namer.terms(words)[best]
        if term.is_object and best != own:
            return replace(seen, label=term.label, score=float(probabilities[best]))
        return replace(seen, score=0.0 if own is None else float(probabilities[own]))

    def _describe(self, frame: Frame, find: SeenObject) -> SeenObject:
        crop = appearance_crop(frame, find.xyxy)
        return described(find, frame, crop, self._appearance.embed_images([crop])[0])


def _distinct(regions: Sequence[Xyxy], scores: np.ndarray) -> list[int]:
    """Return the indices of the best regions, after non-maximum suppression."""
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable").tolist():
        left, top, right, bottom = region = regions[index]
        if min(right - left, bottom - top) >= 2 and all(
            iou(region, regions[other]) <= _MAX_KEPT_IOU for other in kept
        ):
            kept.append(index)
        if len(kept) == _MAX_KEPT_BOXES:
            break
    return kept


def _is_part(find: SeenObject, others: Sequence[SeenObject]) -> bool:
    """Return whether a find is a part of another of its label, or a group that holds one."""
    return any(
        other.label == find.label
        and max(fraction_inside(find.xyxy, other.xyxy), fraction_inside(other.xyxy, find.xyxy))
        > _PART_FRACTION
        for other in others
    )


def _off_screens(
    frame: Frame, fast: Sequence[SeenObject], finds: Sequence[SeenObject]
) -> list[SeenObject]:
    """Return the finds that are not merely shown on a screen."""
    boxes = {seen.track: Box(seen.label, seen.score, seen.xyxy) for seen in (*fast, *finds)}
    screens = ScreenFilter(frame, list(boxes.values()))
    return [find for find in finds if find.track >= 0 or not screens.show_object(boxes[find.track])]
