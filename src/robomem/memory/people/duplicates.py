"""Merges two people when their face or voice galleries have become similar enough."""

from robomem.memory.galleries import Galleries, GallerySample
from robomem.memory.merge_links import link, may_link
from robomem.records.entities import Sample
from robomem.store.store import Store

#: A gallery's centroid is less noisy than one sample, so it must exceed the `same` threshold by
#: this fraction of the way to 1.
_CENTROID_MARGIN = 0.15


def has_face(store: Store, entity_id: str) -> bool:
    samples = store.select(Sample, about=store.entity_index.members(entity_id))
    return any(sample.modality == "face" for sample in samples)


def merge_if_duplicate(
    store: Store, galleries: Galleries, entity_id: str, newest: GallerySample
) -> None:
    """Merge a person with the most similar other person, if their galleries clearly match."""
    model = newest.embedding.model
    centre = galleries.centre(entity_id, model)
    if centre is None:
        return
    entity_index, same = store.entity_index, galleries.thresholds(model).same
    own = entity_index.canonical(entity_id)
    nearest = next(
        (m for m in galleries.match(centre) if entity_index.canonical(m.entity_id) != own), None
    )
    if nearest is None or nearest.score < same + _CENTROID_MARGIN * (1 - same):
        return
    pair = [entity_id, nearest.entity_id]
    faces = [has_face(store, one) for one in pair]
    if newest.modality == "voice" and all(faces):
        # Similar voices are not enough to merge two people who each have their own face.
        return
    if may_link(store, *pair):
        keep, other = sorted(
            pair, key=lambda one: (not faces[pair.index(one)], entity_index[one].time)
        )
        link(store, other, keep, "likeness", newest.time)
