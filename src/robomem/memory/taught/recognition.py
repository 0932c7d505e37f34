"""Merges the objects that the robot has seen into the taught objects that they look like.

Every such merge is a link of its own, which is retracted when a better match turns up.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from robomem.memory.merge_links import are_kept_apart, link, retract, seen_together
from robomem.memory.naming import backdate
from robomem.memory.relabelling import reindex_records_of
from robomem.memory.taught import likeness
from robomem.records.entities import Link, Sample
from robomem.records.episodes import Evidence
from robomem.store.entity_index import EntityIndex
from robomem.store.store import Store


@dataclass(eq=False)
class _Candidate:
    """An object as it would be without its merge into a taught one."""

    id: str
    members: list[str]
    #: Its present merge into a taught object.
    link: Link | None
    #: The taught object that it is most like, and how much.
    taught_id: str = ""
    score: float = -1.0


class TaughtObjectRecogniser:
    def __init__(self, store: Store):
        self._store = store
        self._mirror = store.mirror(Sample)
        self._colours = lru_cache(maxsize=4096)(self._read_colours)

    def recognise(self) -> None:
        """Match all seen objects to the taught ones. Doing it again changes nothing."""
        store = self._store
        if not (photos := self.photos()):
            return
        samples: dict[str, list[Sample]] = defaultdict(list)
        for sample in self._samples():
            samples[sample.entity_id].append(sample)
        # Crops are read and scored before the store is locked.
        candidates = _candidates(store.entity_index, samples, photos)
        for candidate in candidates:
            views = [each for member in candidate.members for each in samples.get(member, ())]
            scores = [(self._score(own, views), taught_id) for taught_id, own in photos.items()]
            candidate.score, candidate.taught_id = max(scores)
        with store.transaction():
            present = [each for each in candidates if store.entity_index.get(each.id)]
            for each in present:
                if each.link and store.entity_index.canonical(each.link.into_id) != each.taught_id:
                    self._unlink(each)
            for taught_id in filter(store.entity_index.get, photos):
                rivals = [each for each in present if each.taught_id == taught_id]
                self._assign(taught_id, photos[taught_id], sorted(rivals, key=lambda c: -c.score))

    def photos(self) -> dict[str, list[Sample]]:
        """Return the samples that users gave, by the id of their taught object."""
        entity_index, photos = self._store.entity_index, defaultdict(list)
        for sample in self._samples():
            if sample.enrolled and not entity_index.is_hidden(sample.entity_id):
                photos[entity_index.canonical(sample.entity_id)].append(sample)
        return photos

    def _samples(self) -> list[Sample]:
        self._mirror.refresh()
        entity_index, samples = self._store.entity_index, list(self._mirror.records.values())
        return [s for s in samples if s.modality == "appearance" and entity_index.get(s.entity_id)]

    def looks(self, samples: Iterable[Sample]) -> list[likeness.Look]:
        return [likeness.Look(each.embedding, self._colours(each.evidence_id)) for each in samples]

    def _read_colours(self, evidence_id: str | None) -> np.ndarray | None:
        crop = self._store.get(evidence_id, Evidence)
        return likeness.colours_in(self._store.files.read(crop) if crop else None)

    def _score(self, photos: Sequence[Sample], views: Sequence[Sample]) -> float:
        """Return the likeness, or an upper bound for one that is too low to be worth the crops."""
        cosines = [
            photo.embedding.cosine(view.embedding)
            for photo in photos
            for view in views
            if photo.embedding.model == view.embedding.model
        ]
        bound = likeness.upper_bound(max(cosines, default=-1.0))
        if bound < likeness.KEPT:
            return bound
        return likeness.likeness(self.looks(photos), self.looks(views))

    def _assign(self, taught_id: str, photos: list[Sample], ranked: list[_Candidate]) -> None:
        """Merge the matching candidates into a taught object, and take the others out of it."""
        store, entity_index = self._store, self._store.entity_index
        linked = {member for each in ranked if each.link for member in each.members}
        held = [member for member in entity_index.members(taught_id) if member not in linked]
        classes = _classes(entity_index, held)
        ranked = [
            each for each in ranked if each.link or not are_kept_apart(store, each.id, taught_id)
        ]
        of_class = [each for each in ranked if classes & _classes(entity_index, each.members)]
        best: float | None = None
        for each in ranked:
            runner_up = next((other.score for other in of_class if other is not each), None)
            if best is not None:
                is_match = each in of_class and likeness.is_further_match(each.score, best)
            elif each.link and each.score >= likeness.KEPT:
                is_match = True  # Later views from afar lower the score, and must not undo a match.
            elif each in of_class:
                is_match = likeness.is_best_match(each.score, runner_up)
            else:
                is_match = each.score >= likeness.SURE
            if is_match and not seen_together(store, each.members, held):
                best, held = best or each.score, held + each.members
                self._link(each, photos)
            elif each.link:
                self._unlink(each)

    def _link(self, candidate: _Candidate, photos: list[Sample]) -> None:
        store, taught_id = self._store, candidate.taught_id
        probability = round(likeness.probability(candidate.score), 1)
        if candidate.link is not None:
            # Read it again, since a user may have split the two meanwhile.
            current = store.get(candidate.link.id, Link)
            if current and probability > current.probability:
                store.put(replace(current, probability=probability))
            return
        # A user's enrolment holds at all times, and a spoken one from when it was said.
        time = store.entity_index[candidate.id].time
        if not any(name.source == "user" for name in store.entity_index.names(taught_id)):
            time = max(time, min(photo.time for photo in photos))
        if merge_link := link(store, candidate.id, taught_id, "likeness", time):
            store.put(replace(merge_link, probability=probability, taught=True))
            backdate(store, taught_id, time)
            reindex_records_of(store, taught_id)

    def _unlink(self, candidate: _Candidate) -> None:
        current = self._store.get(candidate.link.id, Link) if candidate.link else None
        if current is not None and current.retracted is None:
            retract(self._store, current, current.time)
            reindex_records_of(self._store, candidate.id)
        candidate.link = None


def _candidates(
    entity_index: EntityIndex, seen_ids: Iterable[str], taught_ids: Iterable[str]
) -> list[_Candidate]:
    """Group the seen objects as they are merged, but for their merges into taught objects."""
    taught, found = set(taught_ids), dict[str, _Candidate]()
    for seen_id in seen_ids:
        path, merge_link = [seen_id], None
        while merge_link := _onward(entity_index, path[-1]):
            if merge_link.taught or merge_link.into_id in path:
                break
            path.append(merge_link.into_id)
        if path[-1] not in taught and entity_index.belief(seen_id) > 0:
            taught_link = merge_link if merge_link and merge_link.taught else None
            members = found.setdefault(path[-1], _Candidate(path[-1], [], taught_link)).members
            members += [member for member in path if member not in members]
    return list(found.values())


def _classes(entity_index: EntityIndex, entity_ids: Iterable[str]) -> set[str]:
    entities = filter(None, map(entity_index.get, entity_ids))
    return {label for entity in entities for label in (entity.label, *entity.detected_as)}


def _onward(entity_index: EntityIndex, entity_id: str) -> Link | None:
    return next((k for k in entity_index.active_links(entity_id) if k.entity_id == entity_id), None)
