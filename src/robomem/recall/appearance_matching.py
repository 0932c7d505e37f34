"""Checks a description against the pictures of one thing, with an image-text model."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from robomem.recall.presence import RECENT_SIGHTINGS, latest_presences
from robomem.recall.snapshot import Snapshot
from robomem.records.boxes import area, grown, pixels, scaled
from robomem.records.embedding import Embedding
from robomem.records.episodes import Evidence
from robomem.records.geometry import Xyxy
from robomem.records.observations import Sighting
from robomem.records.perception_models import ImageTextEmbedder
from robomem.records.scans import Scan

_SUPPORTS = ("the wall", "the floor", "the ceiling", "a table", "a shelf", "a counter", "a sofa")
#: How much of its surroundings a crop takes in, as a multiple of the box.
_CLOSE_CROP, _WIDE_CROP = 1.15, 2.0
_MAX_VIEWS, _MAX_SCANS = 3, 12
#: Turns a difference of cosines into a logit. It is about SigLIP's own temperature.
_LOGIT_SCALE = 117.0


class View(NamedTuple):
    keyframe: Evidence
    #: In fractions of the keyframe's size.
    box: Xyxy


def views_of(snapshot: Snapshot, entity_id: str) -> list[View]:
    """Return the keyframes that show the entity where it last was, the largest view first."""
    sightings = latest_presences(snapshot, entity_id, None, RECENT_SIGHTINGS)
    located = [each for each in sightings if isinstance(each, Sighting) and each.box]
    since = max((each.time for each in located if each.moved_from), default=None)
    members = snapshot.members(entity_id)
    scans = snapshot.store.select(
        Scan, about=members, since=since, until=snapshot.at, newest_first=True, limit=_MAX_SCANS
    )
    boxes = {s.keyframe_id: b.box for s in scans for b in s.boxes if b.entity_id in members}
    for each in located:
        if each.keyframe_id and each.box and each.time >= (since or each.time):
            boxes[each.keyframe_id] = each.box
    views = [View(e, boxes[e.id]) for e in snapshot.get(boxes) if isinstance(e, Evidence)]
    return sorted(views, key=lambda view: -area(view.box))


class AppearanceMatcher:
    """One cosine does not tell present from absent, so each phrase is scored against rivals."""

    def __init__(self, snapshot: Snapshot, image_text: Callable[[], ImageTextEmbedder]):
        self._snapshot = snapshot
        self._image_text = image_text
        self._phrases: dict[str, Embedding] = {}

    def has_looks(self, views: Sequence[View], phrase: str, noun: str) -> float | None:
        """Return the probability of "cup with flowers" against "cup". None without a picture."""
        return self._share(views, _CLOSE_CROP, [phrase, noun])

    def is_on_wall(self, views: Sequence[View], noun: str) -> float | None:
        """Return the wall's share among the usual supports. A wall is never an object."""
        return self._share(views, _WIDE_CROP, [f"{noun} on {each}" for each in _SUPPORTS])

    def _share(self, views: Sequence[View], scale: float, phrases: Sequence[str]) -> float | None:
        """Return the first phrase's share of a softmax over all, from the mean over the views."""
        crops = [crop for view in views[:_MAX_VIEWS] if (crop := self._crop(view, scale)).size]
        if not crops:
            return None
        images = self._image_text().embed_images(crops)
        cosines = [fmean(map(self._embedded(phrase).cosine, images)) for phrase in phrases]
        return 1 / sum(math.exp(_LOGIT_SCALE * (cosine - cosines[0])) for cosine in cosines)

    def _crop(self, view: View, scale: float) -> np.ndarray:
        from robomem.records.images import decode_jpeg  # OpenCV is slow to import.

        self._snapshot.check()
        if not (jpeg := self._snapshot.store.files.read(view.keyframe)):
            return np.empty(0)
        rgb = decode_jpeg(jpeg)
        return rgb[pixels(grown(scaled(view.box, rgb.shape[1], rgb.shape[0]), scale), rgb.shape)]

    def _embedded(self, phrase: str) -> Embedding:
        if phrase not in self._phrases:
            (self._phrases[phrase],) = self._image_text().embed_queries([f"a photo of a {phrase}"])
        return self._phrases[phrase]
