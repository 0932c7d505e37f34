"""Creates entities, names them, and finds their names in text."""

import re
import unicodedata
from datetime import datetime

from msgspec.structs import replace

from robomem.records.entities import Entity, Kind, Name, NameSource
from robomem.records.errors import BadInput
from robomem.records.ids import make_id
from robomem.store.entity_index import EntityIndex, name_key
from robomem.store.store import Store

MAX_NAME_LENGTH = 200


def checked_name(name: str) -> str:
    """Return a name in normal form. Raise `BadInput` if it is blank, too long or unprintable."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not name:
        raise BadInput("a name cannot be blank")
    if len(name) > MAX_NAME_LENGTH:
        raise BadInput(f"a name may have {MAX_NAME_LENGTH} characters, and this has {len(name)}")
    # Allow the zero-width joiner and non-joiner, which Persian, Indic scripts and emoji need.
    if not re.sub(r"(?<=\S)[\u200c\u200d]", "", name).isprintable():
        raise BadInput(f"the name {name!r} holds characters that cannot be shown")
    return name


def name_id(entity_id: str, key: str, source: NameSource) -> str:
    return make_id("name", entity_id, key, source)


def give_name(
    store: Store,
    entity_id: str,
    name: str,
    source: NameSource,
    time: datetime,
    observation_id: str | None = None,
) -> None:
    """Record a name for an entity.

    A name that is given again keeps its earliest time. If a user gives it, it takes the new time.
    """
    record_id = store.fresh_id(name_id(entity_id, name_key(name), source))
    known = store.get(record_id, Name)
    # Only a record's origin robot may change it, so this robot stores its own copy.
    if known is not None and known.origin != store.robot:
        if source != "user" and time >= known.time:
            return
        record_id = store.fresh_id(make_id("name", entity_id, name_key(name), source, store.robot))
        known = store.get(record_id, Name)
    if known is None or time < known.time or source == "user":
        store.put(
            Name(
                id=record_id,
                time=time,
                entity_id=entity_id,
                name=name,
                source=source,
                observation_id=observation_id,
            )
        )


def new_entity(store: Store, kind: Kind, label: str, time: datetime, *cause: object) -> Entity:
    """Return the entity whose id is the hash of `cause`, creating it if it does not exist."""
    # `fresh_id` avoids the id of an erased entity, so that a forgotten person comes back as a new
    # one.
    entity_id = store.fresh_id(make_id(kind, *cause))
    if known := store.get(entity_id, Entity):
        return known
    entity = Entity(id=entity_id, time=time, kind=kind, label=label)
    store.put(entity)
    return entity


def backdate(store: Store, entity_id: str | None, time: datetime) -> None:
    """Move an entity's first-seen time back to `time`, as recordings can arrive in any order."""
    entity = store.entity_index.get(entity_id) if entity_id else None
    if entity is not None and time < entity.time and entity.origin == store.robot:
        store.put(replace(entity, time=time))


def parts_of_speech(word: str) -> set[str]:
    """Return a word's dictionary parts of speech. The set is empty for most names."""
    from lemminflect import getAllLemmas

    return set(getAllLemmas(word.lower()))


def named_in(entity_index: EntityIndex, text: str) -> tuple[str, ...]:
    """Return the ids of the entities named in a text. "It will rain" does not name Will."""
    capitalised = {name_key(word) for word in re.findall(r"\w+", text) if not word.islower()}

    def is_meant(entity_id: str) -> bool:
        words = name_key(text).split()
        keys = {name_key(name.name) for name in entity_index.names(entity_id)}
        single = [key for key in keys if key in words]
        return (
            entity_index[entity_id].kind != "person"
            or not single
            or any(key in capitalised or not parts_of_speech(key) for key in single)
        )

    return tuple(filter(is_meant, entity_index.named_in(text)))
