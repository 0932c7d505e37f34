"""A memory that is filled line by line, and read with no weights."""

from datetime import timezone
from itertools import count

from msgspec.structs import replace

from robomem.memory.log_writer import LogWriter
from robomem.recall.operators import Recall, RecallModels
from robomem.records.entities import Entity, Link, Name
from robomem.records.facts import Fact, Source
from robomem.records.geometry import Position
from robomem.records.ids import make_id
from robomem.records.logs import LogLine
from tests.support.memories import BagOfWords, at, indexer_for

MINUTE, HOUR, DAY = 60, 3600, 86_400


def point(x, y, z=0.0, map_id="default"):
    return Position("map", map_id, x, y, z)


def no_model():
    raise AssertionError("this read must load no model")


class World:
    """Times are seconds from `memories.START`. Each method returns the new record's id."""

    def __init__(self, store):
        self.store = store
        self.indexer = indexer_for(store)
        self._serial = count()

    def recall(self, seconds=None, zone=timezone.utc, since=None, **models):
        models = {
            "text": BagOfWords,
            "image_text": no_model,
            "looker": no_model,
            "boxes": no_model,
        } | models
        recall = Recall(
            self.store, RecallModels(**models), zone, None if seconds is None else at(seconds)
        )
        recall.snapshot.since = None if since is None else at(since)
        return recall

    def _log(self, type, seconds, until=None, **fields):
        line = LogLine(type=type, time=at(seconds), end=until and at(until), **fields)
        return LogWriter(self.store, self.indexer).write([line])[0].id

    def see(self, seconds, name, place=None, on=None, label=None, **fields):
        label = label or ("person" if name.istitle() else name.split()[-1])
        return self._log("sighting", seconds, name=name, label=label, place=place, on=on, **fields)

    def miss(self, seconds, name, place=None):
        return self._log("absence", seconds, name=name, place=place)

    def say(self, seconds, speaker, text, place=None, **fields):
        return self._log("utterance", seconds, speaker=speaker, text=text, place=place, **fields)

    def note(self, seconds, text, place=None, **fields):
        return self._log("note", seconds, text=text, place=place, **fields)

    def id_of(self, name):
        (entity_id,) = self.store.entity_index.named(name)
        return entity_id

    def put(self, record_type, seconds, prefix=None, **fields):
        record_id = make_id(prefix or record_type.type_name(), next(self._serial))
        self.indexer.save(record_type(id=record_id, time=at(seconds), **fields))
        return record_id

    def entity(self, seconds, label, colour=None, name=None, **fields):
        kind = label if label in ("person", "place") else "object"
        entity_id = self.put(Entity, seconds, kind, kind=kind, label=label, colour=colour, **fields)
        if name:
            self.name(seconds, entity_id, name)
        return entity_id

    def name(self, seconds, entity_id, name):
        return self.put(Name, seconds, entity_id=entity_id, name=name, source="introduced")

    def merge(self, seconds, entity_id, into_id):
        return self.put(Link, seconds, entity_id=entity_id, into_id=into_id, reason="voice")

    def fact(self, seconds, subject_id, predicate, kind="preference", again=(), **fields):
        """`again` holds the times of further tellings."""
        sources = tuple(
            Source(self.say(time, "Zed", f"Telling {next(self._serial)}."), at(time))
            for time in (seconds, *again)
        )
        fact_id = make_id("fact", next(self._serial))
        text = f"<{subject_id}> {predicate}."
        fact = Fact(
            id=fact_id, time=at(seconds), text=text, kind=kind, subject_id=subject_id, **fields
        )
        self.indexer.save(fact.with_sources(sources))
        return fact_id

    def supersede(self, old_id, new_id):
        old, new = self.store.get_many([old_id, new_id])
        self.store.put(replace(old, superseded_by=new_id, valid_until=new.time))


def cited(answer):
    return [hit.id for hit in answer.evidence]
