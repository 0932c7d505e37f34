"""Suggests pairs of entities that may be the same, but had too little evidence to be merged."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, product
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from robomem.memory.galleries import ThresholdsFor
from robomem.memory.merge_links import may_link
from robomem.memory.objects.association import colours_clash
from robomem.records.embedding import unit
from robomem.records.entities import UNDECIDED_VOICE, Link, Modality, Sample, Vote
from robomem.records.errors import BadInput
from robomem.records.ids import make_id
from robomem.records.times import now
from robomem.store.entity_index import EntityIndex, name_key
from robomem.store.store import Store

#: How many nearest neighbours of each gallery are considered, and how many galleries are compared
#: in one matrix product.
_MAX_NEIGHBOURS, _BLOCK_SIZE = 3, 512


class MergeCandidate(NamedTuple):
    one: str
    other: str
    reason: Modality | Literal["lips", "name"]
    #: For a pair found by its galleries, the cosine similarity of their centroids.
    likeness: float | None = None


class MergeCandidateFinder:
    """Finds merge candidates, and is thread-safe.

    Galleries are compared again only after one has changed.
    """

    def __init__(self, store: Store, thresholds: ThresholdsFor):
        self._store = store
        self._thresholds = thresholds
        self._samples = store.mirror(Sample)
        self._similar: list[MergeCandidate] = []
        self._lock = threading.Lock()

    def open(self, about: str | None = None) -> Iterator[MergeCandidate]:
        """Yield each undecided pair once, the likeliest first. `one` is the entity to keep.

        With `about`, a canonical id, yield only the pairs that have it.
        """
        store, entity_index = self._store, self._store.entity_index
        yielded: set[frozenset[str]] = set()
        for candidate in (*_by_lips(store), *_by_name(entity_index), *self._by_similarity()):
            pair = frozenset(map(entity_index.canonical, candidate[:2]))
            if len(pair) < 2 or pair in yielded or not all(map(entity_index.get, pair)):
                continue
            if about is not None and about not in pair:
                continue
            yielded.add(pair)
            one, other = sorted(pair, key=lambda entity_id: _keep_priority(entity_index, entity_id))
            if _may_be_same(store, one, other, candidate.reason):
                yield candidate._replace(one=one, other=other)

    def _by_similarity(self) -> list[MergeCandidate]:
        with self._lock:
            if self._samples.refresh():
                self._similar = sorted(
                    self._compare(), key=lambda candidate: -(candidate.likeness or 0)
                )
            return self._similar

    def _compare(self) -> Iterator[MergeCandidate]:
        spaces: dict[tuple[Modality, str], dict[str, list[Sample]]] = {}
        for sample in self._samples.records.values():
            galleries = spaces.setdefault((sample.modality, sample.embedding.model), {})
            galleries.setdefault(sample.entity_id, []).append(sample)
        for (modality, model), galleries in spaces.items():
            try:
                thresholds = self._thresholds(model)
            # Skip an embedding model that is unknown here, such as one from a robot that runs a
            # different release.
            except BadInput:
                continue
            # Mass-produced objects look alike, so they must reach the stricter `same` threshold.
            min_similarity = thresholds.same if modality == "appearance" else thresholds.different
            ids = sorted(galleries)
            centroids = unit(
                np.stack([np.mean([s.embedding.values for s in galleries[i]], 0) for i in ids])
            )
            for first in range(0, len(ids), _BLOCK_SIZE):
                for own, cosines in enumerate(
                    centroids[first : first + _BLOCK_SIZE] @ centroids.T, first
                ):
                    close = np.flatnonzero(cosines >= min_similarity)
                    for other in close[np.argsort(-cosines[close])[: _MAX_NEIGHBOURS + 1]]:
                        yield MergeCandidate(
                            ids[own], ids[other], modality, round(float(cosines[other]), 2)
                        )


def keep_apart(store: Store, one_id: str, other_id: str) -> None:
    """Record that two entities are different, so that they are never merged automatically."""
    with store.transaction():
        entity_index, time = store.entity_index, now()
        one, other = (entity_index[entity_index.canonical(each)] for each in (one_id, other_id))
        if one.id == other.id:
            raise BadInput(f"{entity_index.display(one.id)} is one entity; split it instead")
        if one.label == UNDECIDED_VOICE:
            one, other = other, one
        store.put(
            Link(
                id=_apart_id(store, one.id, other.id),
                time=time,
                entity_id=other.id,
                into_id=one.id,
                # `reopen` makes the voice of a "voice" link undecided again.
                reason="voice" if other.label == UNDECIDED_VOICE else "user",
                retracted=time,
                vetoed=True,
            )
        )
        for voice in (one, other):
            if voice.label == UNDECIDED_VOICE and voice.origin == store.robot:
                faces = (
                    candidate.one for candidate in _by_lips(store) if candidate.other == voice.id
                )
                if not any(may_link(store, voice.id, face) for face in faces):
                    store.put(replace(voice, label="person"))


def reopen(store: Store, one_id: str, other_id: str) -> None:
    """Take back a user's word that two entities are different, so that they may be one again."""
    with store.transaction():
        entity_index = store.entity_index
        if not (vetoes := _vetoes_between(entity_index, one_id, other_id)):
            shown = " and ".join(map(entity_index.display, (one_id, other_id)))
            raise BadInput(f"{shown} are not kept apart")
        for veto in vetoes:
            if veto.origin != store.robot:
                raise BadInput(f"the robot {veto.origin} keeps them apart; undo that there")
            # Retracted as it was made, so that no read as of a past time sees a merge.
            store.put(replace(veto, vetoed=False, retracted=veto.time))
            voice = entity_index[veto.entity_id]
            is_apart = veto.id == _apart_id(store, veto.entity_id, veto.into_id)
            if is_apart and veto.reason == "voice" and voice.origin == store.robot:
                store.put(replace(voice, label=UNDECIDED_VOICE))


def kept_apart(store: Store) -> list[tuple[str, str]]:
    """Return the pairs that a user split or called different, the latest first."""
    entity_index = store.entity_index
    pairs: dict[frozenset[str], tuple[str, str]] = {}
    vetoes = [each for each in store.select(Link) if each.vetoed]
    for veto in sorted(vetoes, key=lambda each: each.retracted or each.time, reverse=True):
        one, other = map(entity_index.canonical, (veto.into_id, veto.entity_id))
        if one != other and entity_index.get(one) and entity_index.get(other):
            pairs.setdefault(frozenset((one, other)), (one, other))
    return list(pairs.values())


def _apart_id(store: Store, one_id: str, other_id: str) -> str:
    return make_id("link", "apart", store.robot, sorted((one_id, other_id)))


def _vetoes_between(entity_index: EntityIndex, one_id: str, other_id: str) -> list[Link]:
    theirs = set(entity_index.members(other_id))
    return [
        merge_link
        for member in entity_index.members(one_id)
        for merge_link in entity_index.links(member)
        if merge_link.vetoed and {merge_link.entity_id, merge_link.into_id} & theirs
    ]


def _keep_priority(entity_index: EntityIndex, entity_id: str) -> tuple[object, ...]:
    """Return a sort key that puts the entity to keep first.

    Named entities come first, undecided voices come last, and the older entity wins a tie.
    """
    entity, name = entity_index[entity_id], entity_index.name(entity_id)
    return name is None, entity.label == UNDECIDED_VOICE, entity.time, entity.id


def _may_be_same(store: Store, one_id: str, other_id: str, reason: str) -> bool:
    entity_index = store.entity_index
    one, other = entity_index[one_id], entity_index[other_id]
    # `may_link` would reject "Ana" and "Ana Silva" as different names, so check only for a veto.
    if reason == "name":
        return not _vetoes_between(entity_index, one_id, other_id)
    if one.kind == "object" and (
        one.label != other.label or colours_clash(one.colour, other.colour)
    ):
        return False
    return may_link(store, one_id, other_id)


def _by_lips(store: Store) -> list[MergeCandidate]:
    """Pair each unlinked voice with the faces whose lip movement did not rule them out."""
    entity_index = store.entity_index
    tallies = sorted(store.select(Vote), key=lambda tally: -sum(tally.weights.values()))
    return [
        MergeCandidate(tally.face_id, tally.voice_id, "lips")
        for tally in tallies
        if sum(tally.weights.values()) >= 0
        and (voice := entity_index.get(tally.voice_id))
        and voice.label == UNDECIDED_VOICE
        and entity_index.canonical(voice.id) == voice.id
    ]


def _by_name(entity_index: EntityIndex) -> Iterator[MergeCandidate]:
    """Yield pairs of people with the same name, or where one has only the other's first name."""
    ids_by_name = defaultdict(list)
    for person in entity_index.entities("person"):
        if name := entity_index.name(person.id):
            ids_by_name[name_key(name)].append(person.id)
    for key, people in ids_by_name.items():
        first_name, _, rest = key.partition(" ")
        shorter = ids_by_name.get(first_name, []) if rest else []
        for one, other in (*combinations(people, 2), *product(shorter, people)):
            yield MergeCandidate(one, other, "name")
