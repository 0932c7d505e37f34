"""Enrols a person from face and voice samples that a user provides."""

from collections.abc import Sequence

from robomem.memory.galleries import Galleries, GallerySample
from robomem.memory.merge_links import link, may_link
from robomem.memory.naming import checked_name, give_name, new_entity
from robomem.records.errors import BadInput
from robomem.records.times import now
from robomem.store.entity_index import EntityIndex
from robomem.store.store import Store


def enrol(
    store: Store,
    galleries: Galleries,
    name_or_id: str,
    gallery_samples: Sequence[GallerySample],
    new: bool,
) -> str:
    """Add samples to a person's galleries, and return the person's id.

    Unnamed people who match the samples are merged into this person.
    """
    name, time = checked_name(name_or_id), now()
    with store.transaction():
        entity_index = store.entity_index
        by_id = entity_index.get(name)
        if by_id is not None and by_id.kind != "person":
            raise BadInput(f"{name} is not a person")
        named_ids = [name] if by_id else [] if new else entity_index.named(name, "person")
        recognised = _recognised(galleries, gallery_samples)
        if len(named_ids) > 1:
            named_ids = [
                b for b in named_ids if b in map(entity_index.canonical, recognised)
            ] or named_ids
        if len(named_ids) > 1:
            raise BadInput(f"{name!r} could be {' or '.join(named_ids)}; give the id, or --new")
        others = [
            one
            for one in recognised
            if entity_index.canonical(one) not in map(entity_index.canonical, named_ids)
        ]
        trusted = [one for one in others if _has_trusted_name(entity_index, one)]
        if trusted and not new:
            known = entity_index.display(trusted[0])
            raise BadInput(f"that is {known}; use `robomem rename`, or --new for someone else")
        # Unless `new` is set, also merge matching people whose name was learnt only from speech,
        # since that name may have been misheard.
        strangers = [one for one in others if entity_index.name(one) is None or not new]
        cause = [gallery_sample.embedding.data.hex() for gallery_sample in gallery_samples]
        person_id = next(iter(named_ids + strangers), None)
        person_id = person_id or new_entity(store, "person", "person", time, name, cause).id
        if by_id is None:
            give_name(store, person_id, name, "user", time)
        for stranger in strangers:
            if entity_index.name(stranger) or may_link(store, stranger, person_id):
                link(store, stranger, person_id, "user", time)
        for gallery_sample in gallery_samples:
            galleries.add_if_useful(person_id, gallery_sample, enrolled=True)
    return person_id


def _has_trusted_name(entity_index: EntityIndex, entity_id: str) -> bool:
    return any(name.source in ("user", "log") for name in entity_index.names(entity_id))


def _recognised(galleries: Galleries, gallery_samples: Sequence[GallerySample]) -> list[str]:
    best = [
        match.entity_id
        for gallery_sample in gallery_samples
        for match in galleries.match(gallery_sample.embedding)[:1]
        if match.score >= galleries.thresholds(gallery_sample.embedding.model).same
    ]
    return list(dict.fromkeys(best))
