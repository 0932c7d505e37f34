"""Merges duplicate entities, once there are enough samples to be sure that they are the same."""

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

#: To merge two people, the cosine of their galleries' centroids must exceed the `same` threshold by
#: this share of the gap from that threshold to 1. The bar is higher than for single samples because
#: centroids are less noisy.
_CENTROID_MARGIN = 0.15
#: The best match must beat the second best by this cosine, or the pair is ambiguous.
_RUNNER_UP_MARGIN = 0.05
_SAME_SPOT_M = 0.5
_MAX_COMPARED_SIGHTINGS = 500


def merge_duplicates(store: Store, thresholds: ThresholdsFor) -> Iterator[Link | None]:
    """Yield the new link, or None, for each pair of entities that are each other's best match.

    Appearance alone never merges objects, because many objects are identical products.
    """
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
        except BadInput:
            # Skip a model that is unknown here. Its samples come from a robot on another release.
            continue
        for one, other, cosine in _mutual_best(owners, limits.different):
            new_link = None
            with store.transaction():
                entity_index = store.entity_index
                if entity_index.get(one) and entity_index.get(other):
                    older, newer = sorted((one, other), key=lambda i: (entity_index[i].time, i))
                    if modality == "voice" and newer in faces:
                        older, newer = newer, older
                    two_faces = modality == "voice" and {one, other} <= faces
                    if not two_faces and _should_merge(store, older, newer, cosine, limits):
                        time = _last_evidence(store, [*owners[one], *owners[other]])
                        new_link = link(store, newer, older, "likeness", time)
            yield new_link


def _mutual_best(
    owners: dict[str, list[Sample]], min_cosine: float
) -> list[tuple[str, str, float]]:
    ids = sorted(owners)
    centroids = unit(np.stack([np.mean([s.embedding.values for s in owners[i]], 0) for i in ids]))
    best: list[tuple[int, float, float]] = []
    for index, centroid in enumerate(centroids):
        cosines = np.append(centroids @ centroid, -1.0)
        cosines[index] = -1.0
        second, first = np.argsort(cosines)[-2:]
        best.append((int(first), float(cosines[first]), float(cosines[second])))
    return [
        (ids[index], ids[other], cosine)
        for index, (other, cosine, second) in enumerate(best)
        if index < other < len(ids) and best[other][0] == index and cosine > min_cosine
        if cosine - max(second, best[other][2]) >= _RUNNER_UP_MARGIN
    ]


def _should_merge(store: Store, older: str, newer: str, cosine: float, limits: Thresholds) -> bool:
    entity_index = store.entity_index
    one, other = entity_index[older], entity_index[newer]
    if one.origin == other.origin and belongs_to_a_peer(store, one):
        # Leave the pair to the robot that created both: only it knows if it saw them side by side.
        return False
    if one.kind != other.kind or not may_link(store, newer, older):
        return False
    ours, theirs = _sightings_and_absences(store, older), _sightings_and_absences(store, newer)
    if _were_seen_together(ours, theirs):
        return False
    names = [{name_key(name.name) for name in entity_index.names(i)} for i in (older, newer)]
    if names[0] & names[1]:
        return cosine >= (limits.same + limits.different) / 2
    if one.kind == "person":
        return cosine >= limits.same + _CENTROID_MARGIN * (1 - limits.same)
    if one.label != other.label or colours_clash(one.colour, other.colour) or cosine < limits.same:
        return False
    return _is_continuation(ours, theirs)


def _sightings_and_absences(store: Store, entity_id: str) -> list[Sighting | Absence]:
    """Return the entity's sightings and absences, oldest first, including summarised ones."""
    about = store.entity_index.members(entity_id)
    found = store.select(
        Sighting, Absence, about=about, newest_first=True, limit=_MAX_COMPARED_SIGHTINGS
    )
    for summary in store.select(Summary, about=about):
        found += (r for r in summary.stand_ins() if isinstance(r, Sighting | Absence))
    return sorted(
        (r for r in found if isinstance(r, Sighting | Absence)), key=lambda record: record.time
    )


def _were_seen_together(ours: list[Sighting | Absence], theirs: list[Sighting | Absence]) -> bool:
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


def _is_continuation(older: list[Sighting | Absence], newer: list[Sighting | Absence]) -> bool:
    """Return whether the newer object's sightings continue the older object's history.

    The newer must have been seen at least twice, and only after the older's last sighting. Also,
    the older must have been found gone, or the newer seen in the older's last spot.
    """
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
