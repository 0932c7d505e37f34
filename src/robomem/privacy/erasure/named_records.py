"""Follows an erasure to the words, names and labels that speak of the erased people."""

from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from robomem.privacy.erasure.derived_records import without_false_tags
from robomem.privacy.erasure.erased_records import ErasedRecords
from robomem.privacy.erasure.name_matching import is_possessive
from robomem.records.codec import ALL_TYPES
from robomem.records.entities import Name
from robomem.records.episodes import Recording
from robomem.records.erasures import FORGOTTEN_PLACEHOLDER, is_person
from robomem.records.facts import Fact
from robomem.records.observations import (
    Absence,
    Note,
    Sighting,
    Utterance,
)
from robomem.store.peers import knows_other_robots


def follow_aliases(plan: ErasedRecords) -> None:
    """Also erase entities that were only spoken of and that mean the person.

    An example is an entity "Ana" beside the erased "Ana Silva".
    """
    for alias in plan.names.aliases:
        heard = plan.store.get(alias.observation_id)
        record, text = (
            (heard, heard.text) if isinstance(heard, Utterance | Note) else (alias, alias.name)
        )
        if plan.names.scrub(record, text) != text:
            plan.add_ids([alias.entity_id])


def follow_words(plan: ErasedRecords, people: set[str]) -> None:
    """Delete notes that name the erased people, and scrub their names from what others said."""
    store, names = plan.store, plan.names
    # Facts reveal which utterances were about the person without naming them: "She is ill."
    facts = map(partial(without_false_tags, plan), store.select(Fact, about=people))
    about_them = {s.observation_id for f in facts if f.subject_id in people for s in f.sources}
    spoken: Iterable[Utterance | Note] = store.scan(Utterance, Note) if people else ()
    for record in spoken:
        if record.id in plan.gone:
            continue
        text = record.text
        if isinstance(record, Note) and names.scrub(record, text) != text:
            plan.delete([record])
            continue
        if isinstance(record, Utterance) and (
            (cleared := names.scrub_speech(record, record)) != record
        ):
            plan.amended[record.id] = cleared
            if cleared.text == FORGOTTEN_PLACEHOLDER:  # Its facts may hold a translated name.
                plan.delete(store.select(Fact, about=[record.id]))
            continue
        is_linked = (record.id in about_them and not names.mentions_in(text)) or not (
            people.isdisjoint(record.named_ids) or names.spellings_in(text)
        )
        if is_linked and names.doubt(record, text, "it was taken to be about them"):
            plan.delete([record])


def follow_labels(plan: ErasedRecords) -> None:
    """Remove the person's name from the names of objects, places and files."""
    store, names = plan.store, plan.names
    labelled: Iterable[Name | Recording | Sighting | Absence] = (
        store.scan(Name, Recording, Sighting, Absence) if names.forms else ()
    )
    for record in labelled:
        if record.id in plan.gone:
            continue
        if isinstance(record, Name):
            if not is_person(record.entity_id) and _is_named_after_them(plan, record):
                plan.delete([record])
                # Delete the object's facts too, as it is known only from talk about the person.
                if record.source == "guessed":
                    plan.delete(store.select(Fact, about=[record.entity_id]))
        elif isinstance(record, Recording):
            if (file_name := names.scrub(record, record.name)) != record.name:
                plan.amended[record.id] = replace(record, name=file_name)
        elif (cleared := plan.without_name_in_location(record, record)) != record:
            plan.amended[record.id] = cleared


def _is_named_after_them(plan: ErasedRecords, name: Name) -> bool:
    """Return whether an object's or place's name is taken from the person's, as "Ana's mug" is.

    A name that was not guessed from speech is only reported as in doubt, unless the user chose
    to erase it.
    """
    names = plan.names
    if name.source != "guessed":
        reason = "an object or a place has this name"
        return bool(names.mentions_in(name.name)) and names.doubt(name, name.name, reason)
    is_from_them = name.observation_id in plan.gone or name.observation_id in names.naming
    if is_possessive(name.name) and is_from_them:
        return bool(names.spellings_in(name.name))
    if is_possessive(name.name) or (is_from_them and not name.name.islower()):
        return names.scrub(name, name.name) != name.name
    return False


def follow_spoken_of(plan: ErasedRecords) -> None:
    """Erase names that were heard only in erased words."""
    store = plan.store
    for name in store.select(Name):
        is_theirs = name.id in plan.gone or name.observation_id in plan.gone
        if name.source != "guessed" or not is_theirs or name.origin != store.robot:
            continue
        others = store.select(*ALL_TYPES, about=[name.entity_id])
        if all(record.id == name.id or record.id in plan.gone for record in others):
            plan.delete([name])
            # In a fleet the entity stays, since other robots' records may refer to it.
            if not knows_other_robots(store):
                plan.add_ids([name.entity_id])
