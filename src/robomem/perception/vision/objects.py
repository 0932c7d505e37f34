"""Tracks objects, and computes an appearance embedding for each one that is new or has changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from robomem.perception.vision.measuring import colour_name, locate
from robomem.perception.vision.tracking import Track, Tracker
from robomem.records.boxes import area, grown, pixels, touches_border
from robomem.records.embedding import Embedding
from robomem.records.geometry import Xyxy
from robomem.records.images import encode_jpeg, shrink
from robomem.records.perception_models import Box, ImageEmbedder
from robomem.records.percepts import CONFIRM_SCORE, CONFIRM_SCORE_SUM, SeenObject
from robomem.records.sensor_data import Frame
from robomem.records.times import NS_PER_S

#: A track is embedded at its first detection only if that detection scores at least this far above
#: the minimum score.
_CONFIDENT_MARGIN = 0.25
#: A track this little under the minimum score may reach it in one of its first few detections.
_NEAR_MISS_MARGIN, _MAX_NEAR_MISSES = 0.1, 10
_FIRST_REFRESH_NS = 2 * NS_PER_S
_MAX_REFRESH_NS = 30 * NS_PER_S
_MAX_EMBEDDINGS_PER_FRAME = 12
#: Refreshing an old embedding delays the percept and is not urgent, so few are done per frame.
_MAX_REFRESHES_PER_FRAME = 2
_CROP_SIDE_PX = 224


def appearance_crop(frame: Frame, box: Xyxy) -> np.ndarray:
    return frame.rgb[pixels(grown(box, 1.1), frame.rgb.shape)]


def located(track: Track, frame: Frame) -> SeenObject:
    """Return a track's detection, with its position and size if the frame has depth."""
    camera_xyz, size_m = locate(frame, track.xyxy)
    return SeenObject(
        track=track.id,
        label=track.label,
        score=track.score,
        xyxy=track.xyxy,
        camera_xyz=camera_xyz,
        size_m=size_m,
    )


def described(seen: SeenObject, frame: Frame, crop: np.ndarray, vector: Embedding) -> SeenObject:
    """Return a detection with its colour, its crop and the crop's appearance embedding."""
    return replace(
        seen,
        colour=colour_name(frame, seen.xyxy),
        appearance=vector,
        crop_jpeg=encode_jpeg(shrink(crop, _CROP_SIDE_PX)),
    )


@dataclass
class _LastEmbedding:
    stamp_ns: int
    area_px: float
    wait_ns: int


class ObjectTracker:
    def __init__(self, appearance: ImageEmbedder, track_ids: Iterator[int], min_score: float):
        self.tracker = Tracker(track_ids)
        self._appearance = appearance
        self._min_score = min_score
        self._embedded: dict[Track, _LastEmbedding] = {}
        #: Whether the last sampled frame had a likely object that more detections must confirm.
        self.has_unconfirmed = False

    @property
    def has_near_miss(self) -> bool:
        """Whether a young track in view has scored almost enough to be remembered."""
        return any(
            0 < self._min_score - track.best_score <= _NEAR_MISS_MARGIN
            and track.label != "person"
            and not track.misses
            and track.hits < _MAX_NEAR_MISSES
            for track in self.tracker.tracks
        )

    def update(self, frame: Frame, boxes: Sequence[Box], reused: bool) -> tuple[SeenObject, ...]:
        """Match a frame's boxes to tracks. With `reused` detections, no embedding is refreshed."""
        tracks = self.tracker.update(boxes)
        self._embedded = {t: e for t, e in self._embedded.items() if t in self.tracker.tracks}
        self.has_unconfirmed = any(self._is_unconfirmed(track, frame) for track in tracks)
        due = [track for track in tracks if self._needs_embedding(track, frame.stamp_ns, reused)]
        due.sort(key=lambda track: (track in self._embedded, -track.score))
        new = sum(track not in self._embedded for track in due)
        crops = {
            track: appearance_crop(frame, track.xyxy)
            for track in due[: min(new + _MAX_REFRESHES_PER_FRAME, _MAX_EMBEDDINGS_PER_FRAME)]
        }
        vectors = self._appearance.embed_images(list(crops.values())) if crops else []
        appearances = dict(zip(crops, vectors, strict=True))
        for track in crops:
            last = self._embedded.get(track)
            wait_ns = min(2 * last.wait_ns, _MAX_REFRESH_NS) if last else _FIRST_REFRESH_NS
            self._embedded[track] = _LastEmbedding(frame.stamp_ns, area(track.xyxy), wait_ns)

        seen = []
        for track in tracks:
            box = located(track, frame)
            if track in crops:
                box = described(box, frame, crops[track], appearances[track])
            seen.append(box)
        return tuple(seen)

    def _is_unconfirmed(self, track: Track, frame: Frame) -> bool:
        if track.label == "person" or track.best_score < self._min_score:
            return False
        height, width = frame.rgb.shape[:2]
        if track.best_score >= CONFIRM_SCORE and not touches_border(track.xyxy, width, height):
            return False
        return sum(track.label_scores.values()) < CONFIRM_SCORE_SUM

    def _needs_embedding(self, track: Track, stamp_ns: int, reused: bool) -> bool:
        # People are identified by face and voice, not by appearance.
        if track.label == "person":
            return False
        last = self._embedded.get(track)
        if last is None:
            needed = self._min_score + (_CONFIDENT_MARGIN if track.hits == 1 else 0)
            return track.best_score >= needed
        if reused or track.score < self._min_score:
            return False
        resized = not 0.5 < area(track.xyxy) / max(last.area_px, 1) < 2
        return resized or stamp_ns - last.stamp_ns >= last.wait_ns
