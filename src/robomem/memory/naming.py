"""Makes entities and gives them names."""

import re
import unicodedata
from datetime import datetime

from msgspec.structs import replace

from robomem.records.entities import Entity, Kind, Name, NameSource
from robomem.records.errors import BadInput
from robomem.records.ids import make_id
from robomem.store.entity_index import EntityIndex, name_key
from robomem.store.store import Store

LONGEST_NAME = 200


def checked_name(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not name:
        raise BadInput("a name cannot be blank")
    if len(name) > LONGEST_NAME:
        raise BadInput(f"a name may have {LONGEST_NAME} characters, and this has {len(name)}")
    # Persian, Indic scripts and emoji are written with the two joiners.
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
    """Record a name. Hearing it again keeps the time when it was first learnt."""
    record_id = store.fresh_id(name_id(entity_id, name_key(name), source))
    known = store.get(record_id, Name)
    if known is not None and known.origin != store.robot:  # only its own robot changes it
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
    """Store an entity whose id follows from what brought it about."""
    entity_id = store.fresh_id(make_id(kind, *cause))  # after a forgotten one comes someone new
    if known := store.get(entity_id, Entity):
        return known
    entity = Entity(id=entity_id, time=time, kind=kind, label=label)
    store.put(entity)
    return entity


def backdate(store: Store, entity_id: str | None, time: datetime) -> None:
    """Recordings may be ingested in any order, and an entity is known from its earliest."""
    entity = store.entity_index.get(entity_id) if entity_id else None
    if entity is not None and time < entity.time and entity.origin == store.robot:
        store.put(replace(entity, time=time))


def parts_of_speech(word: str) -> set[str]:
    """Empty for a word that is not in the dictionary, as most names are not."""
    from lemminflect import getAllLemmas

    return set(getAllLemmas(word.lower()))


def named_in(entity_index: EntityIndex, text: str) -> tuple[str, ...]:
    """The entities that a text names. "It will rain" does not name Will."""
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
