"""Stores what a user shows of an object: its pictures, its name, and who owns it."""

import dataclasses
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.galleries import Galleries, GallerySample
from robomem.memory.indexing import Indexer
from robomem.memory.merge_links import link
from robomem.memory.naming import backdate, give_name, new_entity
from robomem.records.entities import Entity
from robomem.records.errors import BadInput
from robomem.records.ids import make_id
from robomem.records.observations import Note, Utterance
from robomem.records.times import now
from robomem.store.store import Store


def enrol_object(
    store: Store,
    galleries: Galleries,
    name_or_id: str,
    label: str,
    seen_as: Sequence[str],
    photos: Sequence[GallerySample],
    new: bool,
) -> str:
    """Add a user's photos to the object with this name or id, or to a new one. Return its id.

    `seen_as` are the classes that the detector takes it for, where they differ from `label`.
    """
    time = photos[0].time
    with store.transaction():
        entity_index = store.entity_index
        by_id = entity_index.get(name_or_id)
        if by_id is not None and by_id.kind != "object":
            raise BadInput(f"{name_or_id} is not an object")
        known = [name_or_id] if by_id else [] if new else entity_index.named(name_or_id, "object")
        if len(known) > 1:
            raise BadInput(f"{name_or_id!r} could be {' or '.join(known)}; give the id, or --new")
        cause = [photo.embedding.data.hex() for photo in photos]
        object_id = known[0] if known else _new_object(store, label, time, name_or_id, cause).id
        if by_id is None:
            give_name(store, object_id, name_or_id, "user", time)
        entity = store.entity_index[entity_index.canonical(object_id)]
        if entity.origin == store.robot:
            classes = tuple(dict.fromkeys((*entity.detected_as, *seen_as)))
            store.put(replace(entity, detected_as=classes, dismissed=False))
        _add_photos(store, galleries, entity.id, photos)
    return object_id


def confirm_seen(store: Store, object_id: str, seen_id: str | None, time: datetime) -> None:
    """Record a user's word that a taught object was in view at `time`.

    `seen_id` is the object that a detector took it for, if any. One with a name stays as it is,
    since a wrong merge is worse than a missed one.
    """
    backdate(store, object_id, time)
    if seen_id is not None and not store.entity_index.names(seen_id):
        link(store, seen_id, object_id, "user", now())


def enrol_shown(
    store: Store,
    galleries: Galleries,
    said: Utterance,
    name: str,
    label: str,
    photo: GallerySample,
    seen_id: str | None,
) -> str:
    """Teach what was shown as `name` while speaking, and return its id.

    `seen_id` is the object that a detector took it for, if any.
    """
    with store.transaction():
        known = store.entity_index.named(name, "object")
        if len(known) == 1:
            object_id = known[0]
        else:
            object_id = _new_object(store, label, said.time, name, said.id).id
            # Like any name that is only heard, it goes when its sentence or its owner is erased.
            give_name(store, object_id, name, "guessed", said.time, said.id)
        if seen_id is not None:
            link(store, seen_id, object_id, "name", said.time)
        _add_photos(store, galleries, object_id, [dataclasses.replace(photo, time=said.time)])
    return object_id


def note_owner(
    store: Store, indexer: Indexer, owner_id: str, object_id: str, words: str, time: datetime
) -> Note:
    """Store a user's word on who owns an object, so that the fact has an observation to cite."""
    note = Note(
        id=make_id("note", owner_id, object_id, time),
        time=time,
        end=time,
        text=f"The {words} belongs to {store.entity_index.display(owner_id)}.",
        named_ids=(owner_id, object_id),
    )
    indexer.save(note)
    return note


def _new_object(store: Store, label: str, time: datetime, *cause: object) -> Entity:
    entity = new_entity(store, "object", label, time, *cause)
    store.put(replace(entity, label_fixed=True, dismissed=False))
    return entity


def _add_photos(
    store: Store, galleries: Galleries, object_id: str, photos: Sequence[GallerySample]
) -> None:
    for photo in photos:
        galleries.add_if_useful(object_id, photo, enrolled=True)
    store.jobs.add(job_kinds.RECOGNISE, object_id)
