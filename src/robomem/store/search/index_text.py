"""Defines which record types are searchable, and the text under which each is indexed."""

from robomem.language.handling import handling_clause
from robomem.language.summary_text import outline, words_of
from robomem.records.base import Record
from robomem.records.episodes import Episode
from robomem.records.facts import Fact
from robomem.records.observations import Absence, Note, Sighting, Utterance
from robomem.records.summaries import Summary
from robomem.records.tasks import Task
from robomem.store.entity_index import EntityIndex

SEARCHABLE_TYPES = (Utterance, Note, Sighting, Absence, Episode, Fact, Summary, Task)


def index_text(record: Record, entity_index: EntityIndex) -> str | None:
    """Return the text to index for a record, or None if the record is not searchable."""
    if isinstance(record, Utterance):
        speaker = entity_index.name(record.speaker_id, record.time) if record.speaker_id else None
        words = f"{record.text} {record.original}" if record.original else record.text
        return f"{speaker}: {words}" if speaker else words
    if isinstance(record, Note):
        return record.text
    if isinstance(record, Fact):
        return entity_index.render(record.text, record.time)
    if isinstance(record, Episode):
        return entity_index.render(record.description, record.end) if record.description else None
    if isinstance(record, Summary):
        return entity_index.render(f"{outline(record)} {words_of(record)}".strip(), record.end)
    if isinstance(record, Task):
        what = entity_index.display(record.entity_id, record.time) if record.entity_id else ""
        others = filter(None, (record.asker_id, record.last_place_id, *record.involved_ids))
        names = (entity_index.name(entity_id, record.time) for entity_id in others)
        done = f"{record.action_words} {what} {record.outcome}."
        return " ".join(filter(None, (done, record.reason, record.goal, record.on, *names)))
    if isinstance(record, Sighting | Absence):
        text = entity_index.display(record.entity_id, record.time)
        entity = entity_index.get(record.entity_id)
        if entity is not None and entity.label not in text.lower():
            text += f" ({entity.label})"
        if record.handler_id and entity_index.get(record.handler_id):
            person = entity_index.display(record.handler_id, record.time)
            text = handling_clause(record, person, text, f"on the {record.on}" if record.on else "")
        elif isinstance(record, Absence):
            text += " is gone"
        elif record.on:
            text += f" on the {record.on}"
        if record.place_id and (place := entity_index.name(record.place_id, record.time)):
            text += f" in the {place}"
        return text
    return None
