"""Assigns each face track to a known or new person."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np

from robomem.memory.galleries import Galleries, GallerySample
from robomem.memory.naming import new_entity
from robomem.memory.people.duplicates import merge_if_duplicate
from robomem.memory.view_context import ViewContext
from robomem.records.embedding import Embedding
from robomem.records.percepts import SeenFace
from robomem.store.store import Store

ENROL_QUALITY = 0.5
#: A good-quality face becomes a new person if its best match stays between the `different` and
#: `same` thresholds for this long.
_UNDECIDED_TIMEOUT = timedelta(seconds=1.5)
_TRACK_TIMEOUT = timedelta(seconds=5)
#: A face is added to a person's gallery only if it matches that person better than anyone else by
#: this margin.
_MIN_MARGIN = 0.05
_EMBEDDING_DECAY = 0.8


@dataclass(eq=False)
class FaceTrack:
    since: datetime
    seen: datetime
    #: The running sum of the track's embeddings, weighted by quality and recency.
    total: np.ndarray
    best: GallerySample | None = None
    entity_id: str | None = None
    #: Pairs of time stamp (ns) and mouth opening, for about the last minute.
    mouth: list[tuple[int, float]] = field(default_factory=list)


class FaceIdentifier:
    def __init__(self, store: Store, galleries: Galleries):
        self._store = store
        self._galleries = galleries
        self._tracks: dict[tuple[str, int], FaceTrack] = {}

    def update(self, context: ViewContext) -> list[tuple[SeenFace, FaceTrack]]:
        """Return the view's faces with their tracks. An unidentified track has no `entity_id`."""
        self._tracks = {
            key: track
            for key, track in self._tracks.items()
            if abs(context.time - track.seen) <= _TRACK_TIMEOUT
        }
        found = [
            (face, embedding, track)
            for face in context.view.faces
            if (embedding := face.embedding)
            and (track := self._update_track(context, face, embedding))
        ]
        # Two faces in one frame cannot be one person, so the most confident matches are assigned
        # first.
        found.sort(key=lambda item: (item[2].entity_id is None, -self._best_score(*item[1:])))
        taken: set[str] = set()
        for face, embedding, track in found:
            entity_index = self._store.entity_index
            if track.entity_id and (
                entity_index.get(track.entity_id) is None
                or entity_index.canonical(track.entity_id) in taken
            ):
                track.entity_id = None
            gallery_sample = GallerySample(
                "face", embedding, face.quality, context.time, face.crop_jpeg
            )
            if face.crop_jpeg and (track.best is None or face.quality > track.best.quality):
                track.best = gallery_sample
            if track.entity_id is None:
                self._identify(context, face, embedding.model, track, taken)
            if track.entity_id is not None:
                self._add_to_gallery(track.entity_id, gallery_sample)
                taken.add(self._store.entity_index.canonical(track.entity_id))
        return [(face, track) for face, _, track in found]

    def _update_track(
        self, context: ViewContext, face: SeenFace, embedding: Embedding
    ) -> FaceTrack | None:
        key = context.view.camera, face.track
        track = self._tracks.get(key)
        if track is not None:
            so_far = Embedding.from_values(embedding.model, track.total)
            if embedding.cosine(so_far) < self._galleries.thresholds(embedding.model).different:
                if face.quality < ENROL_QUALITY and track.entity_id is not None:
                    # A poor face that does not match its track may be turned away or someone else,
                    # so skip it.
                    return None
                track = None
        if track is None:
            track = FaceTrack(context.time, context.time, np.zeros_like(embedding.values))
            self._tracks[key] = track
        track.seen = context.time
        track.total = _EMBEDDING_DECAY * track.total + (face.quality + 0.05) * embedding.values
        return track

    def _best_score(self, embedding: Embedding, track: FaceTrack) -> float:
        matches = [] if track.entity_id else self._galleries.match(embedding)
        return matches[0].score if matches else 0.0

    def _identify(
        self, context: ViewContext, face: SeenFace, model: str, track: FaceTrack, taken: set[str]
    ) -> None:
        entity_index, thresholds = self._store.entity_index, self._galleries.thresholds(model)
        matches = self._galleries.match(Embedding.from_values(model, track.total))
        best = next((m for m in matches if entity_index.canonical(m.entity_id) not in taken), None)
        if best is not None and best.score >= thresholds.same:
            track.entity_id = best.entity_id
            return
        if self._galleries.enrolled_only or not track.best or track.best.quality < ENROL_QUALITY:
            return
        # A known face that appears twice in one frame is a reflection or a photo, not a new person.
        if matches and matches[0].score >= thresholds.same:
            return
        if (
            best is None
            or best.score < thresholds.different
            or (context.time - track.since >= _UNDECIDED_TIMEOUT)
        ):
            cause = context.cause("face", face.track)
            track.entity_id = new_entity(self._store, "person", "person", track.since, *cause).id
            self._galleries.add_if_useful(track.entity_id, track.best)

    def _add_to_gallery(self, entity_id: str, gallery_sample: GallerySample) -> None:
        if gallery_sample.quality < ENROL_QUALITY or gallery_sample.data is None:
            return
        entity_index = self._store.entity_index
        scores = {
            entity_index.canonical(match.entity_id): match.score
            for match in self._galleries.match(gallery_sample.embedding)
        }
        own = scores.pop(entity_index.canonical(entity_id), 0.0)
        thresholds = self._galleries.thresholds(gallery_sample.embedding.model)
        clear = own >= max(thresholds.different, max(scores.values(), default=0) + _MIN_MARGIN)
        if clear and self._galleries.add_if_useful(entity_id, gallery_sample):
            merge_if_duplicate(self._store, self._galleries, entity_id, gallery_sample)
