"""Tracks and embeds faces, and measures their mouth opening for active speaker detection."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from robomem.perception.vision.measuring import locate
from robomem.perception.vision.tracking import Track, Tracker
from robomem.records.boxes import area, grown, iou, pixels
from robomem.records.embedding import Embedding
from robomem.records.geometry import Xyxy
from robomem.records.images import encode_jpeg, shrink
from robomem.records.perception_models import Box, Face, FaceModel
from robomem.records.percepts import SeenFace
from robomem.records.sensor_data import Frame

_MAX_FACES = 8
#: A face crop is this many times the size of the face's box, so that another model can detect and
#: align the face again.
_CROP_MARGIN = 1.8
_CROP_SIDE_PX = 256
#: The lips of a smaller face move by less than a pixel.
_MIN_LIP_READING_PX = 28


def face_crop_jpeg(rgb: np.ndarray, box: Xyxy) -> bytes:
    return encode_jpeg(shrink(rgb[pixels(grown(box, _CROP_MARGIN), rgb.shape)], _CROP_SIDE_PX))


def largest_first(faces: Sequence[Face]) -> list[Face]:
    return sorted(faces, key=lambda face: -area(face.xyxy))


class FaceTracker:
    def __init__(self, model: FaceModel, track_ids: Iterator[int]):
        self.tracker = Tracker(track_ids)
        self._model = model
        self._mouths: dict[Track, list[tuple[int, float]]] = defaultdict(list)
        self._embedded: dict[Track, tuple[Embedding, float]] = {}

    @property
    def has_unconfirmed(self) -> bool:
        """Whether some face has been detected only once, perhaps from a poor angle."""
        return any(track.hits == 1 and not track.misses for track in self.tracker.tracks)

    def follow_lips(self, frame: Frame) -> None:
        height, width = frame.rgb.shape[:2]
        for track in self.tracker.tracks:
            is_large = track.xyxy[3] - track.xyxy[1] >= _MIN_LIP_READING_PX
            if is_large and track.misses == 0 and iou(track.xyxy, (0, 0, width, height)) > 0:
                opening = self._model.mouth_opening(frame.rgb, track.xyxy)
                self._mouths[track].append((frame.stamp_ns, opening))

    def update(
        self, frame: Frame, faces: Sequence[Face], reused: bool, lips: bool
    ) -> tuple[SeenFace, ...]:
        """Match a frame's faces to tracks. With `reused` detections, embeddings are reused too."""
        faces = largest_first(faces)[:_MAX_FACES]
        tracks = self.tracker.update([Box("face", face.score, face.xyxy) for face in faces])
        if lips:
            self.follow_lips(frame)
        earlier = self._embedded if reused else {}
        self._embedded = {
            track: earlier.get(track) or self._model.embed(frame.rgb, face)
            for track, face in zip(tracks, faces, strict=True)
        }
        mouths, self._mouths = self._mouths, defaultdict(list)
        return tuple(
            SeenFace(
                track=track.id,
                score=track.score,
                xyxy=track.xyxy,
                embedding=embedding,
                quality=quality,
                crop_jpeg=None if track in earlier else face_crop_jpeg(frame.rgb, track.xyxy),
                camera_xyz=locate(frame, track.xyxy)[0],
                mouth=tuple(mouths[track]),
            )
            for track, (embedding, quality) in self._embedded.items()
        )
