"""Entities that may be one, but that the evidence did not suffice to merge."""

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

#: How many of a gallery's likest others are considered, and how many are compared at once.
_LIKEST, _BLOCK = 3, 512


class MergeCandidate(NamedTuple):
    one: str
    other: str
    reason: Modality | Literal["lips", "name"]
    #: For galleries, the cosine of their centres.
    likeness: float | None = None


class MergeCandidateFinder:
    """Safe to share between threads. Galleries are compared anew only when one has changed."""

    def __init__(self, store: Store, thresholds: ThresholdsFor):
        self._store = store
        self._thresholds = thresholds
        self._samples = store.mirror(Sample)
        self._alike: list[MergeCandidate] = []
        self._lock = threading.Lock()

    def open(self) -> Iterator[MergeCandidate]:
        """The likeliest first, each pair once, with the one that is best kept first."""
        store, entity_index = self._store, self._store.entity_index
        asked: set[frozenset[str]] = set()
        for doubt in (*_by_lips(store), *_by_name(entity_index), *self._by_likeness()):
            pair = frozenset(map(entity_index.canonical, doubt[:2]))
            if len(pair) < 2 or pair in asked or not all(map(entity_index.get, pair)):
                continue
            asked.add(pair)
            one, other = sorted(pair, key=lambda entity_id: _standing(entity_index, entity_id))
            if _may_be_one(store, one, other, doubt.reason):
                yield doubt._replace(one=one, other=other)

    def _by_likeness(self) -> list[MergeCandidate]:
        with self._lock:
            if self._samples.refresh():
                self._alike = sorted(self._compare(), key=lambda doubt: -(doubt.likeness or 0))
            return self._alike

    def _compare(self) -> Iterator[MergeCandidate]:
        spaces: dict[tuple[Modality, str], dict[str, list[Sample]]] = {}
        for sample in self._samples.records.values():
            galleries = spaces.setdefault((sample.modality, sample.embedding.model), {})
            galleries.setdefault(sample.entity_id, []).append(sample)
        for (modality, model), galleries in spaces.items():
            try:
                limits = self._thresholds(model)
            except BadInput:  # a model of a robot that runs another release
                continue
            # Many objects are made alike, so only those that would pass for each other count.
            least = limits.same if modality == "appearance" else limits.different
            ids = sorted(galleries)
            centres = unit(
                np.stack([np.mean([s.embedding.values for s in galleries[i]], 0) for i in ids])
            )
            for first in range(0, len(ids), _BLOCK):
                for own, cosines in enumerate(centres[first : first + _BLOCK] @ centres.T, first):
                    close = np.flatnonzero(cosines >= least)
                    for other in close[np.argsort(-cosines[close])[: _LIKEST + 1]]:
                        yield MergeCandidate(
                            ids[own], ids[other], modality, round(float(cosines[other]), 2)
                        )


def keep_apart(store: Store, one_id: str, other_id: str) -> None:
    """As after a split: no evidence will join the two."""
    with store.transaction():
        entity_index, time = store.entity_index, now()
        one, other = (entity_index[entity_index.canonical(each)] for each in (one_id, other_id))
        if one.id == other.id:
            raise BadInput(f"{entity_index.display(one.id)} is one entity; split it instead")
        store.put(
            Link(
                id=make_id("link", "apart", store.robot, sorted((one.id, other.id))),
                time=time,
                entity_id=other.id,
                into_id=one.id,
                reason="user",
                retracted=time,
                vetoed=True,
            )
        )
        for voice in (one, other):
            if voice.label == UNDECIDED_VOICE and voice.origin == store.robot:
                faces = (doubt.one for doubt in _by_lips(store) if doubt.other == voice.id)
                if not any(may_link(store, voice.id, face) for face in faces):
                    store.put(replace(voice, label="person"))


def _standing(entity_index: EntityIndex, entity_id: str) -> tuple[object, ...]:
    entity, name = entity_index[entity_id], entity_index.name(entity_id)
    return name is None, entity.label == UNDECIDED_VOICE, entity.time, entity.id


def _may_be_one(store: Store, one_id: str, other_id: str, reason: str) -> bool:
    entity_index = store.entity_index
    one, other = entity_index[one_id], entity_index[other_id]
    if reason == "name":  # `may_link` takes "Ana" and "Ana Silva" for two
        theirs = set(entity_index.members(other_id))
        links = (
            made for member in entity_index.members(one_id) for made in entity_index.links(member)
        )
        return not any(made.vetoed and {made.entity_id, made.into_id} & theirs for made in links)
    if one.kind == "object" and (
        one.label != other.label or colours_clash(one.colour, other.colour)
    ):
        return False
    return may_link(store, one_id, other_id)


def _by_lips(store: Store) -> list[MergeCandidate]:
    """Undecided voices, each with the faces that its words did not rule out."""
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
    """People with one name, or of whom one has only the other's first name."""
    bearers = defaultdict(list)
    for person in entity_index.entities("person"):
        if name := entity_index.name(person.id):
            bearers[name_key(name)].append(person.id)
    for key, people in bearers.items():
        first_name, _, rest = key.partition(" ")
        shorter = bearers.get(first_name, []) if rest else []
        for one, other in (*combinations(people, 2), *product(shorter, people)):
            yield MergeCandidate(one, other, "name")
