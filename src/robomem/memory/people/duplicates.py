"""Joins two people whose galleries have grown to look like one."""

from robomem.memory.galleries import Galleries, GallerySample
from robomem.memory.merge_links import link, may_link
from robomem.records.entities import Sample
from robomem.store.store import Store

#: A gallery's centre is less noisy than one sample, so it has to clear `same` by this share.
_STRICTER = 0.15


def has_face(store: Store, entity_id: str) -> bool:
    samples = store.select(Sample, about=store.entity_index.members(entity_id))
    return any(sample.modality == "face" for sample in samples)


def link_twin(store: Store, galleries: Galleries, entity_id: str, newest: GallerySample) -> None:
    model = newest.embedding.model
    centre = galleries.centre(entity_id, model)
    if centre is None:
        return
    entity_index, same = store.entity_index, galleries.thresholds(model).same
    own = entity_index.canonical(entity_id)
    twin = next(
        (m for m in galleries.match(centre) if entity_index.canonical(m.entity_id) != own), None
    )
    if twin is None or twin.score < same + _STRICTER * (1 - same):
        return
    pair = [entity_id, twin.entity_id]
    faces = [has_face(store, one) for one in pair]
    if newest.modality == "voice" and all(faces):
        return  # alike voices never overrule two different faces
    if may_link(store, *pair):
        keep, other = sorted(
            pair, key=lambda one: (not faces[pair.index(one)], entity_index[one].time)
        )
        link(store, other, keep, "likeness", newest.time)
