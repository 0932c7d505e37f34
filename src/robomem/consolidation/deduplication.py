"""Merges entities that were kept apart while unsure, once more has been seen of them."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from robomem.memory.galleries import ThresholdsFor
from robomem.memory.merge_links import link, may_link
from robomem.memory.objects.association import colours_clash
from robomem.records.embedding import Thresholds, unit
from robomem.records.entities import Link, Modality, Sample
from robomem.records.errors import BadInput
from robomem.records.observations import Absence, Sighting
from robomem.records.summaries import Summary
from robomem.store.entity_index import name_key
from robomem.store.peers import belongs_to_a_peer
from robomem.store.store import Store

#: A gallery's centre is less noisy than one sample, so it has to clear `same` by this share.
_STRICTER = 0.15
#: The next likest must be this much less alike, or it could as well be that one.
_MARGIN = 0.05
_SAME_SPOT_M = 0.5
_COMPARED = 500


def merge_duplicates(store: Store, thresholds: ThresholdsFor) -> Iterator[Link | None]:
    """Likeness alone never merges objects, as many are made alike."""
    galleries: dict[tuple[Modality, str], dict[str, list[Sample]]] = defaultdict(
        lambda: defaultdict(list)
    )
    entity_index = store.entity_index
    for sample in store.scan(Sample):
        if entity_index.get(owner := entity_index.canonical(sample.entity_id)):
            galleries[sample.modality, sample.embedding.model][owner].append(sample)
    faces = {i for (modality, _), owners in galleries.items() if modality == "face" for i in owners}
    for (modality, model), owners in galleries.items():
        if len(owners) < 2:
            continue
        try:
            limits = thresholds(model)
        except BadInput:  # a model of a robot that runs another release
            continue
        for one, other, cosine in _mutual_best(owners, limits.different):
            made = None
            with store.transaction():
                entity_index = store.entity_index
                if entity_index.get(one) and entity_index.get(other):
                    older, newer = sorted((one, other), key=lambda i: (entity_index[i].time, i))
                    if modality == "voice" and newer in faces:
                        older, newer = newer, older
                    two_faces = modality == "voice" and {one, other} <= faces
                    if not two_faces and _suffices(store, older, newer, cosine, limits):
                        time = _last_evidence(store, [*owners[one], *owners[other]])
                        made = link(store, newer, older, "likeness", time)
            yield made


def _mutual_best(owners: dict[str, list[Sample]], least: float) -> list[tuple[str, str, float]]:
    ids = sorted(owners)
    centres = unit(np.stack([np.mean([s.embedding.values for s in owners[i]], 0) for i in ids]))
    best: list[tuple[int, float, float]] = []
    for index, centre in enumerate(centres):
        cosines = np.append(centres @ centre, -1.0)
        cosines[index] = -1.0
        second, first = np.argsort(cosines)[-2:]
        best.append((int(first), float(cosines[first]), float(cosines[second])))
    return [
        (ids[index], ids[other], cosine)
        for index, (other, cosine, second) in enumerate(best)
        if index < other < len(ids) and best[other][0] == index and cosine > least
        if cosine - max(second, best[other][2]) >= _MARGIN
    ]


def _suffices(store: Store, older: str, newer: str, cosine: float, limits: Thresholds) -> bool:
    entity_index = store.entity_index
    one, other = entity_index[older], entity_index[newer]
    if one.origin == other.origin and belongs_to_a_peer(store, one):
        return False  # Only that robot knows whether it saw them side by side.
    if one.kind != other.kind or not may_link(store, newer, older):
        return False
    ours, theirs = _seen(store, older), _seen(store, newer)
    if _together(ours, theirs):
        return False
    names = [{name_key(name.name) for name in entity_index.names(i)} for i in (older, newer)]
    if names[0] & names[1]:
        return cosine >= (limits.same + limits.different) / 2
    if one.kind == "person":
        return cosine >= limits.same + _STRICTER * (1 - limits.same)
    if one.label != other.label or colours_clash(one.colour, other.colour) or cosine < limits.same:
        return False
    return _took_over(ours, theirs)


def _seen(store: Store, entity_id: str) -> list[Sighting | Absence]:
    """Oldest first, with what is folded."""
    about = store.entity_index.members(entity_id)
    found = store.select(Sighting, Absence, about=about, newest_first=True, limit=_COMPARED)
    for summary in store.select(Summary, about=about):
        found += (r for r in summary.stand_ins() if isinstance(r, Sighting | Absence))
    return sorted(
        (r for r in found if isinstance(r, Sighting | Absence)), key=lambda record: record.time
    )


def _together(ours: list[Sighting | Absence], theirs: list[Sighting | Absence]) -> bool:
    spans = sorted(
        (seen.time, seen.end, side)
        for side, records in enumerate((ours, theirs))
        for seen in records
        if isinstance(seen, Sighting)
    )
    ends: dict[int, datetime] = {}
    for start, end, side in spans:
        if 1 - side in ends and start <= ends[1 - side]:
            return True
        ends[side] = max(end, ends.get(side, end))
    return False


def _took_over(older: list[Sighting | Absence], newer: list[Sighting | Absence]) -> bool:
    """The newer has been seen again and again where the older was, or since that one left."""
    before, after = ([r for r in side if isinstance(r, Sighting)] for side in (older, newer))
    if not before or len(after) < 2 or before[-1].end > after[0].time:
        return False
    if isinstance(older[-1], Absence):
        return True
    spot = before[-1].position
    distances_m = (spot.distance_m(s.position) for s in after if spot and s.position)
    return any(distance_m is not None and distance_m <= _SAME_SPOT_M for distance_m in distances_m)


def _last_evidence(store: Store, samples: list[Sample]) -> datetime:
    about = {sample.entity_id for sample in samples}
    seen = store.select(Sighting, Absence, about=about, newest_first=True, limit=1)
    return max(record.time for record in (*samples, *seen))
