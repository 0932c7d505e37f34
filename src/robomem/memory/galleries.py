"""Bounded, varied sets of vectors by which entities are known again."""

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
#: A sample nearer than this share of the way from `same` to 1 adds nothing new.
_REDUNDANT_SHARE = 0.7
_CLEARLY_BETTER = 0.1

ThresholdsFor = Callable[[str], Thresholds]


class Match(NamedTuple):
    #: The gallery's owner, which may have been merged into another entity.
    entity_id: str
    score: float


@dataclass(frozen=True)
class GallerySample:
    """A vector on offer to a gallery, with the crop or clip that it came from."""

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


class _Space:
    """All galleries of one model."""

    def __init__(self) -> None:
        self.samples: dict[str, dict[str, Sample]] = defaultdict(dict)
        self._vectors: dict[str, np.ndarray] = {}
        self._centres: dict[str, np.ndarray] = {}

    def changed(self, entity_id: str) -> None:
        if samples := self.samples[entity_id]:
            vectors = np.stack([sample.embedding.values for sample in samples.values()])
            self._vectors[entity_id], self._centres[entity_id] = vectors, unit(vectors.mean(0))
        else:
            del self.samples[entity_id]
            self._vectors.pop(entity_id, None)
            self._centres.pop(entity_id, None)

    def score(self, entity_id: str, query: np.ndarray) -> float:
        # The nearest sample knows an odd pose; the centre keeps one stray sample from ruling.
        nearest = (self._vectors[entity_id] @ query).max()
        return float(nearest + self._centres[entity_id] @ query) / 2

    def centre(self, entity_id: str) -> np.ndarray:
        return self._centres[entity_id]


class Galleries:
    def __init__(self, store: Store, thresholds: ThresholdsFor, *, keep_images: bool = True):
        self._store = store
        self.thresholds = thresholds
        self.keep_images = keep_images
        #: Only enrolled people match, and nobody new may be started.
        self.enrolled_only = False
        self._mirror = store.mirror(Sample)
        self._spaces: dict[str, _Space] = defaultdict(_Space)

    def of_the_enrolled(self) -> "Galleries":
        galleries = Galleries(self._store, self.thresholds, keep_images=self.keep_images)
        galleries.enrolled_only = True
        return galleries

    def _enrolled(self) -> set[str]:
        entity_index = self._store.entity_index
        return {
            entity_index.canonical(s.entity_id) for s in self._mirror.records.values() if s.enrolled
        }

    def _space(self, model: str) -> _Space:
        touched = set()
        for before, after in self._mirror.refresh():
            if before is not None:
                del self._spaces[before.embedding.model].samples[before.entity_id][before.id]
            if after is not None:
                self._spaces[after.embedding.model].samples[after.entity_id][after.id] = after
            touched |= {(s.embedding.model, s.entity_id) for s in (before, after) if s is not None}
        for touched_model, entity_id in touched:
            self._spaces[touched_model].changed(entity_id)
        return self._spaces[model]

    def match(self, embedding: Embedding, among: Collection[str] | None = None) -> list[Match]:
        """The best gallery of each merged group, best first."""
        space, query, entity_index = (
            self._space(embedding.model),
            embedding.values,
            self._store.entity_index,
        )
        owners = space.samples if among is None else [e for e in among if e in space.samples]
        if self.enrolled_only and (people := set(filter(is_person, owners))):
            enrolled = self._enrolled()
            owners = [e for e in owners if e not in people or entity_index.canonical(e) in enrolled]
        matches = [Match(owner, space.score(owner, query)) for owner in owners]
        best: dict[str, Match] = {}
        for match in sorted(matches, key=lambda match: (-match.score, match.entity_id)):
            best.setdefault(entity_index.canonical(match.entity_id), match)
        return list(best.values())

    def size(self, entity_id: str, model: str) -> int:
        """How many samples the entity's merged group holds."""
        samples = self._space(model).samples
        return sum(len(samples.get(m, ())) for m in self._store.entity_index.members(entity_id))

    def centre(self, entity_id: str, model: str) -> Embedding | None:
        space = self._space(model)
        if entity_id not in space.samples:
            return None
        return Embedding.from_values(model, space.centre(entity_id))

    def offer(
        self, entity_id: str, gallery_sample: GallerySample, *, enrolled: bool = False
    ) -> bool:
        """Keep the specimen if it adds variety or betters its twin. Returns whether it was kept."""
        if not self.keep_images and gallery_sample.modality != "voice":
            gallery_sample = replace(gallery_sample, data=None)
        sample = sample_from(entity_id, gallery_sample, enrolled)
        held = list(self._space(gallery_sample.embedding.model).samples.get(entity_id, {}).values())
        if self._store.get(sample.id):
            return False
        held = [other for other in held if other.origin == self._store.robot]
        loser = self._least_useful(held, sample)
        if loser is sample:
            return False
        with self._store.transaction():
            if loser is not None:
                self._store.delete(*filter(None, (loser.id, loser.evidence_id)))
            if sample.evidence_id and gallery_sample.data:
                self._keep_evidence(sample.evidence_id, sample, gallery_sample.data)
            self._store.put(sample)
        return True

    def _least_useful(self, held: list[Sample], new: Sample) -> Sample | None:
        """The worse of the two most alike samples, when one has to go."""
        if not held:
            return None
        everyone = [*held, new]
        vectors = np.stack([sample.embedding.values for sample in everyone])
        cosines = vectors @ vectors.T - 2 * np.eye(len(everyone))
        same = self.thresholds(new.embedding.model).same
        if not new.enrolled and cosines[-1].max() >= same + _REDUNDANT_SHARE * (1 - same):
            twin = held[cosines[-1].argmax()]
            better = new.quality > twin.quality + _CLEARLY_BETTER and not twin.enrolled
            return twin if better else new
        if len(held) < GALLERY_SIZES[new.modality]:
            return None
        may_go = [i for i, s in enumerate(everyone) if not s.enrolled] or list(range(len(held)))
        return everyone[
            max(may_go, key=lambda i: (round(cosines[i].max(), 3), -everyone[i].quality))
        ]

    def _keep_evidence(self, evidence_id: str, sample: Sample, data: bytes) -> None:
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
