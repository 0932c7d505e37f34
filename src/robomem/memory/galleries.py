"""Galleries: small, varied sets of embeddings by which people and objects are re-identified."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from robomem.memory import job_kinds
from robomem.records.embedding import Embedding, Thresholds, unit
from robomem.records.entities import Modality, Sample
from robomem.records.episodes import Evidence
from robomem.records.erasures import is_person
from robomem.records.ids import make_id
from robomem.store.store import Store

GALLERY_SIZES: dict[Modality, int] = {"face": 12, "voice": 12, "appearance": 8}
#: A new sample is a near duplicate if its similarity to a stored one is at least this fraction of
#: the way from the `same` threshold to 1.
_REDUNDANT_FRACTION = 0.7
_MIN_QUALITY_GAIN = 0.1

ThresholdsFor = Callable[[str], Thresholds]


class Match(NamedTuple):
    #: The entity that owns the gallery. It may since have been merged into another.
    entity_id: str
    score: float


@dataclass(frozen=True)
class GallerySample:
    """An embedding that may be added to a gallery, with the crop or clip that it came from."""

    modality: Modality
    embedding: Embedding
    quality: float
    time: datetime
    data: bytes | None = None


def sample_from(entity_id: str, gallery_sample: GallerySample, enrolled: bool) -> Sample:
    sample_id = make_id(
        "sample", entity_id, gallery_sample.embedding.model, gallery_sample.embedding.data.hex()
    )
    return Sample(
        id=sample_id,
        time=gallery_sample.time,
        entity_id=entity_id,
        modality=gallery_sample.modality,
        embedding=gallery_sample.embedding,
        quality=gallery_sample.quality,
        evidence_id=make_id("evidence", sample_id) if gallery_sample.data else None,
        enrolled=enrolled,
    )


class _ModelGalleries:
    """Holds the galleries of all entities for one embedding model."""

    def __init__(self) -> None:
        self.samples: dict[str, dict[str, Sample]] = defaultdict(dict)
        self._vectors: dict[str, np.ndarray] = {}
        self._centroids: dict[str, np.ndarray] = {}

    def recompute(self, entity_id: str) -> None:
        if samples := self.samples[entity_id]:
            vectors = np.stack([sample.embedding.values for sample in samples.values()])
            self._vectors[entity_id], self._centroids[entity_id] = vectors, unit(vectors.mean(0))
        else:
            del self.samples[entity_id]
            self._vectors.pop(entity_id, None)
            self._centroids.pop(entity_id, None)

    def score(self, entity_id: str, query: np.ndarray) -> float:
        # Average two scores: the nearest sample recognises unusual poses, and the centroid limits
        # the effect of an outlier.
        nearest = (self._vectors[entity_id] @ query).max()
        return float(nearest + self._centroids[entity_id] @ query) / 2

    def centre(self, entity_id: str) -> np.ndarray:
        return self._centroids[entity_id]


class Galleries:
    """Matches embeddings against the stored galleries, and keeps each gallery bounded."""

    def __init__(self, store: Store, thresholds: ThresholdsFor, *, keep_images: bool = True):
        self._store = store
        self.thresholds = thresholds
        self.keep_images = keep_images
        #: If true, only enrolled people are matched, and no new person is created.
        self.enrolled_only = False
        self._mirror = store.mirror(Sample)
        self._by_model: dict[str, _ModelGalleries] = defaultdict(_ModelGalleries)

    def restricted_to_enrolled(self) -> "Galleries":
        galleries = Galleries(self._store, self.thresholds, keep_images=self.keep_images)
        galleries.enrolled_only = True
        return galleries

    def _enrolled(self) -> set[str]:
        entity_index = self._store.entity_index
        return {
            entity_index.canonical(s.entity_id) for s in self._mirror.records.values() if s.enrolled
        }

    def _galleries_for(self, model: str) -> _ModelGalleries:
        touched = set()
        for before, after in self._mirror.refresh():
            if before is not None:
                del self._by_model[before.embedding.model].samples[before.entity_id][before.id]
            if after is not None:
                self._by_model[after.embedding.model].samples[after.entity_id][after.id] = after
            touched |= {(s.embedding.model, s.entity_id) for s in (before, after) if s is not None}
        for touched_model, entity_id in touched:
            self._by_model[touched_model].recompute(entity_id)
        return self._by_model[model]

    def match(self, embedding: Embedding, among: Collection[str] | None = None) -> list[Match]:
        """Return the best-matching gallery of each group of merged entities, best first."""
        galleries, query, entity_index = (
            self._galleries_for(embedding.model),
            embedding.values,
            self._store.entity_index,
        )
        owners = (
            galleries.samples if among is None else [e for e in among if e in galleries.samples]
        )
        if self.enrolled_only and (people := set(filter(is_person, owners))):
            enrolled = self._enrolled()
            owners = [e for e in owners if e not in people or entity_index.canonical(e) in enrolled]
        matches = [Match(owner, galleries.score(owner, query)) for owner in owners]
        best: dict[str, Match] = {}
        for match in sorted(matches, key=lambda match: (-match.score, match.entity_id)):
            best.setdefault(entity_index.canonical(match.entity_id), match)
        return list(best.values())

    def size(self, entity_id: str, model: str) -> int:
        """Return the number of samples held by the entity and all entities merged with it."""
        samples = self._galleries_for(model).samples
        return sum(len(samples.get(m, ())) for m in self._store.entity_index.members(entity_id))

    def centre(self, entity_id: str, model: str) -> Embedding | None:
        galleries = self._galleries_for(model)
        if entity_id not in galleries.samples:
            return None
        return Embedding.from_values(model, galleries.centre(entity_id))

    def add_if_useful(
        self, entity_id: str, gallery_sample: GallerySample, *, enrolled: bool = False
    ) -> bool:
        """Store a sample if it adds variety or beats a near duplicate. Return True if stored."""
        if not self.keep_images and gallery_sample.modality != "voice":
            gallery_sample = replace(gallery_sample, data=None)
        sample = sample_from(entity_id, gallery_sample, enrolled)
        stored = list(
            self._galleries_for(gallery_sample.embedding.model).samples.get(entity_id, {}).values()
        )
        if self._store.get(sample.id):
            return False
        stored = [other for other in stored if other.origin == self._store.robot]
        evicted = self._choose_eviction(stored, sample)
        if evicted is sample:
            return False
        with self._store.transaction():
            if evicted is not None:
                self._store.delete(*filter(None, (evicted.id, evicted.evidence_id)))
            if sample.evidence_id and gallery_sample.data:
                self._store_evidence(sample.evidence_id, sample, gallery_sample.data)
            self._store.put(sample)
            if sample.modality == "appearance" and self.has_taught_objects():
                self._store.jobs.add(job_kinds.RECOGNISE, entity_id)
        return True

    def has_taught_objects(self) -> bool:
        # The transaction keeps a recorder's thread from changing the mirror meanwhile.
        with self._store.transaction():
            self._galleries_for("")
            samples = self._mirror.records.values()
            return any(sample.enrolled and sample.modality == "appearance" for sample in samples)

    def _choose_eviction(self, stored: list[Sample], new: Sample) -> Sample | None:
        """Return the sample to discard, which may be the new one, or None if all can stay.

        If the new sample nearly duplicates a stored one, the worse of the two is discarded.
        Otherwise a full gallery discards the worse of its two most similar samples.
        """
        if not stored:
            return None
        candidates = [*stored, new]
        vectors = np.stack([sample.embedding.values for sample in candidates])
        cosines = vectors @ vectors.T - 2 * np.eye(len(candidates))
        same = self.thresholds(new.embedding.model).same
        if not new.enrolled and cosines[-1].max() >= same + _REDUNDANT_FRACTION * (1 - same):
            duplicate = stored[cosines[-1].argmax()]
            better = new.quality > duplicate.quality + _MIN_QUALITY_GAIN and not duplicate.enrolled
            return duplicate if better else new
        if len(stored) < GALLERY_SIZES[new.modality]:
            return None
        evictable = [i for i, s in enumerate(candidates) if not s.enrolled] or list(
            range(len(stored))
        )
        return candidates[
            max(evictable, key=lambda i: (round(cosines[i].max(), 3), -candidates[i].quality))
        ]

    def _store_evidence(self, evidence_id: str, sample: Sample, data: bytes) -> None:
        evidence = Evidence(
            id=evidence_id,
            time=sample.time,
            kind="crop" if sample.modality == "appearance" else sample.modality,
            entity_ids=(sample.entity_id,),
        )
        self._store.files.write(evidence, data)
        self._store.put(evidence)
        if evidence.kind == "crop":
            self._store.jobs.add(job_kinds.IMAGE_VECTOR, evidence.id)
