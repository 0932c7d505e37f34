"""Compares the current frame with a keyframe, to find changes when a camera sees the same view."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from robomem.memory.view_context import ViewContext
from robomem.records.boxes import grown, pixels, scaled
from robomem.records.episodes import Evidence
from robomem.records.geometry import Xyxy
from robomem.records.images import decode_jpeg
from robomem.store.store import Store

_SIZE_PX = (160, 120)
_CHANGED_LEVELS = 22
#: The fraction of a keyframe's edge pixels that must be unmoved for the view to count as the same.
_MIN_EDGE_OVERLAP = 0.6
_MIN_CHANGED_FRACTION = 0.3
_MAX_SURROUND_CHANGE = 0.08
#: A changed patch must hold a square of this side, in the thumbnail. Shifted edges are thinner.
_MIN_PATCH_PX = 3


def _thumbnail(jpeg: bytes) -> np.ndarray:
    small = cv2.resize(decode_jpeg(jpeg), _SIZE_PX, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (3, 3), 0)


class ViewComparer:
    def __init__(self, store: Store):
        self._store = store
        self._keyframe = lru_cache(maxsize=128)(self._read_keyframe)
        self._frame = lru_cache(maxsize=4)(_thumbnail)
        # Each entry holds on to a frame, and only the current frame's are asked for again.
        self._changes = lru_cache(maxsize=64)(self._compare)

    def _read_keyframe(self, keyframe_id: str) -> tuple[np.ndarray, np.ndarray] | None:
        keyframe = self._store.get(keyframe_id, Evidence)
        jpeg = self._store.files.read(keyframe) if keyframe else None
        if jpeg is None:
            return None
        small = _thumbnail(jpeg)
        return small, cv2.Canny(small, 30, 60) > 0

    def _compare(self, keyframe_id: str, jpeg: bytes) -> np.ndarray | None:
        """Return a mask of the changed pixels, or None if the frame shows a different view."""
        if (keyframe := self._keyframe(keyframe_id)) is None:
            return None
        then, edges = keyframe
        now = self._frame(jpeg)
        # Blank walls look the same from anywhere, so views are matched by their edges.
        edges_now = cv2.dilate(cv2.Canny(now, 20, 40), np.ones((2, 2), np.uint8)) > 0
        if edges.sum() < 50 or edges_now[edges].mean() < _MIN_EDGE_OVERLAP:
            return None
        gain = np.median((then[::4, ::4] + 8.0) / (now[::4, ::4] + 8.0), axis=(0, 1))
        changed = np.abs(then - now * gain).max(axis=2) > _CHANGED_LEVELS
        return changed if changed.mean() < 0.4 else None

    def _changed(self, context: ViewContext, keyframe_id: str | None) -> np.ndarray | None:
        if keyframe_id is None or context.frame_jpeg is None:
            return None
        return self._changes(keyframe_id, context.frame_jpeg)

    def is_same_view(self, context: ViewContext, keyframe_id: str | None) -> bool:
        return self._changed(context, keyframe_id) is not None

    def has_new_patch(
        self, context: ViewContext, keyframe_id: str, ignored: Sequence[Xyxy]
    ) -> bool:
        """Return whether the same view has changed somewhere outside the `ignored` boxes."""
        if (changed := self._changed(context, keyframe_id)) is None:
            return False
        mask = changed.astype(np.uint8)
        for box in ignored:
            mask[pixels(grown(scaled(box, *_SIZE_PX), 1.2), mask.shape)] = 0
        return bool(cv2.erode(mask, np.ones((_MIN_PATCH_PX, _MIN_PATCH_PX), np.uint8)).any())

    def is_emptied(self, context: ViewContext, keyframe_id: str | None, box: Xyxy) -> bool | None:
        """Return whether a box changed while its surroundings did not, or None if it is unclear.

        An occluder is larger than the object that it hides, so it changes the surroundings too.
        """
        if (changed := self._changed(context, keyframe_id)) is None:
            return None
        box = scaled(box, *_SIZE_PX)
        if changed[pixels(box, changed.shape)].mean() < _MIN_CHANGED_FRACTION:
            return False
        near = box[0] - 2, box[1] - 2, box[2] + 2, box[3] + 2
        ring = np.zeros_like(changed)
        ring[pixels(grown(near, 1.4), changed.shape)] = True
        ring[pixels(near, changed.shape)] = False
        return True if ring.any() and changed[ring].mean() < _MAX_SURROUND_CHANGE else None
