"""Stores the lines of an observation log as observations, entities and episodes."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.episodes.from_logs import group_into_episodes
from robomem.memory.indexing import Indexer
from robomem.memory.naming import give_name, named_in, new_entity
from robomem.records.entities import Kind
from robomem.records.ids import make_id
from robomem.records.logs import LogLine
from robomem.records.observations import Absence, Note, Observation, Sighting, Utterance
from robomem.store.entity_index import name_key
from robomem.store.privacy_rules import read_rules
from robomem.store.store import Store
from robomem.store.summarised import folded_ids

_PERSON_LABELS = {"human", "man", "woman", "child", "boy", "girl", "adult", "pedestrian"}
_NAME_FIELDS = ("place", "speaker", "label", "name", "on")


def line_id(line: LogLine) -> str:
    """Return a line's record id: a hash of its content that ignores the case of names."""
    content = msgspec.to_builtins(line)
    content.update({key: name_key(content[key]) for key in _NAME_FIELDS if key in content})
    return make_id(line.type, content)


def _text_preview(line: LogLine) -> Note:
    """Return a note with the line's text, so that it can be embedded before the store is locked."""
    text = ": ".join(filter(None, (line.speaker, line.text))) if line.text else ""
    return Note(id="", time=line.time, end=line.time, text=text)


class LogWriter:
    """Writes log lines to the store in batches.

    `log` is the whole log, since a name that speaks anywhere in it belongs to a person.
    `line_filter` gets the new lines by record id, and returns those to store, perhaps changed.
    """

    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        log: Sequence[LogLine] = (),
        line_filter: Callable[[dict[str, LogLine]], dict[str, LogLine]] = dict,
    ):
        self._line_filter = line_filter
        self._speakers = {name_key(line.speaker) for line in log if line.speaker}
        self._store = store
        self._indexer = indexer
        #: The number of lines left out because they fell in a private place, a pause in recording,
        #: or an erased time span.
        self.withheld = 0

    def write(self, lines: Sequence[LogLine]) -> list[Observation]:
        """Store a batch of lines atomically, and return the observations that were new."""
        store = self._store
        by_id = {line_id(line): line for line in lines}
        if fresh := self._line_filter(self._admitted(self._unknown(by_id))):
            self._indexer.prepare(list(map(_text_preview, fresh.values())))
        with store.transaction():
            unknown = self._unknown(by_id)
            fresh = self._admitted(unknown)
            self.withheld += len(unknown) - len(fresh)
            fresh = self._line_filter(fresh)
            observations = [self._observation(*item) for item in fresh.items()]
            observations = [self._with_named_entities(o) for o in observations]
            self._indexer.save(*observations)
            group_into_episodes(store, observations)
            for observation in observations:
                if isinstance(observation, Utterance | Note):
                    store.jobs.add(job_kinds.FACTS, observation.id)
        return observations

    def _unknown(self, by_id: dict[str, LogLine]) -> dict[str, LogLine]:
        store = self._store
        known = {record.id for record in store.get_many(by_id)}
        if times := [line.time for key, line in by_id.items() if key not in known]:
            known |= folded_ids(store, min(times), max(times))
        return {k: line for k, line in by_id.items() if not (k in known or store.is_erased(k))}

    def _admitted(self, by_id: dict[str, LogLine]) -> dict[str, LogLine]:
        spans, rules = self._store.tombstones.spans(), read_rules(self._store)
        return {
            key: line
            for key, line in by_id.items()
            if not rules.excludes_line(line)
            and not any(span.overlaps(line.time, line.end or line.time) for span in spans)
        }

    def _with_named_entities(self, observation: Observation) -> Observation:
        if not isinstance(observation, Utterance | Note):
            return observation
        return replace(observation, named_ids=named_in(self._store.entity_index, observation.text))

    def _observation(self, record_id: str, line: LogLine) -> Observation:
        def entity(kind: Kind, name: str, label: str | None = None) -> str:
            return self._entity(kind, name, label or kind, line, record_id)

        common: dict[str, Any] = {
            "id": record_id,
            "time": line.time,
            "end": line.end or line.time,
            "source_id": line.id,
            "position": line.position,
            "place_id": entity("place", self._known_spelling(line.place)) if line.place else None,
        }
        if line.type == "note":
            return Note(**common, text=line.text or "")
        if line.type == "utterance":
            return Utterance(
                **common,
                text=line.text or "",
                speaker_id=entity("person", line.speaker) if line.speaker else None,
                attribution="log" if line.speaker else None,
            )
        label = line.label.lower() if line.label else None
        label = "person" if label in _PERSON_LABELS else label
        if line.name is None:
            entity_id = self._unnamed_entity(label or "object", line, record_id)
        else:
            is_person = label == "person" or (
                label is None
                and bool(
                    name_key(line.name) in self._speakers
                    or self._store.entity_index.named(line.name, "person")
                )
            )
            kind: Kind = "person" if is_person else "object"
            entity_id = entity(kind, line.name, label)
        if line.type == "absence":
            return Absence(**common, entity_id=entity_id)
        return Sighting(**common, entity_id=entity_id, on=line.on)

    def _known_spelling(self, place: str) -> str:
        """Return the known name of a place, if `place` differs from it only by a leading "the"."""
        entity_index = self._store.entity_index
        if not entity_index.named(place, "place"):
            bare = name_key(place).removeprefix("the ")
            for place_id in entity_index.named(bare, "place") or entity_index.named(
                f"the {bare}", "place"
            ):
                return next(
                    known.name
                    for known in entity_index.names(place_id)
                    if name_key(known.name) in (bare, f"the {bare}")
                )
        return place

    def _entity(self, kind: Kind, name: str, label: str, line: LogLine, record_id: str) -> str:
        """Return the id of the entity with this name, creating the entity if needed.

        Within logs, one name always means one entity. A name that is new to the logs matches a
        known entity, such as one that the robot perceived, if exactly one entity has that name.
        """
        store = self._store
        entity_index = store.entity_index
        key = name_key(name)
        named_ids = entity_index.named(name, kind)
        logged = [
            known.entity_id
            for named_id in named_ids
            for known in entity_index.names(named_id)
            if known.source == "log" and name_key(known.name) == key
        ]
        if logged or len(named_ids) == 1:
            entity = entity_index[(logged or named_ids)[0]]
        else:
            entity = new_entity(store, kind, label, line.time, key, record_id)
        better_label = label if entity.label == kind else entity.label
        is_own = entity.origin in ("", store.robot)
        if is_own and (line.time < entity.time or better_label != entity.label):
            store.put(replace(entity, time=min(entity.time, line.time), label=better_label))
        give_name(store, entity.id, name, "log", line.time, record_id)
        return entity.id

    def _unnamed_entity(self, label: str, line: LogLine, record_id: str) -> str:
        """Return the entity for a line that has no name. All such lines with one label share it."""
        if label == "person":
            return new_entity(self._store, "person", label, line.time, "any in a log").id
        entity_index = self._store.entity_index
        if line.type == "absence" and not entity_index.named(label, "object"):
            # Only a known object can be absent, so use the one object of this class if there is
            # just one.
            known = [thing.id for thing in entity_index.entities("object") if thing.label == label]
            if len(known) == 1:
                return known[0]
        return self._entity("object", label, label, line, record_id)
