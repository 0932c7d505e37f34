"""Keeps a forgotten person out of log lines that date from before they were forgotten."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

from msgspec.structs import replace

from robomem.privacy.erasure.forgotten_names import ErasedNames, ForgottenForms
from robomem.privacy.erasure.name_forms import NameForm, forms_of
from robomem.privacy.erasure.name_matching import MentionFinder, NameMention, scrubbed
from robomem.privacy.erasure.word_sense import LoadModel, WordSense
from robomem.records.entities import Name
from robomem.records.erasures import Erasure
from robomem.records.logs import LogLine
from robomem.store.store import Store


class OlderLogFilter:
    """Treats the lines of one log as `forget` would have, had the log been ingested first."""

    def __init__(self, store: Store, log: Sequence[LogLine], load_model: LoadModel):
        self._store = store
        self._log = log
        self._sense = WordSense(load_model)
        self._forgotten = ForgottenForms(store)
        self._finders: dict[frozenset[NameForm], MentionFinder] = {}
        self._times: dict[str, datetime | None] = {}
        self._left_out: set[str] = set()
        self._scrubbed: set[str] = set()
        self._in_doubt: dict[str, datetime] = {}

    def __call__(self, lines: dict[str, LogLine]) -> dict[str, LogLine]:
        """Return the lines to store, under their record ids."""
        filtered = {line_id: self._filtered(line_id, line) for line_id, line in lines.items()}
        self._left_out.update(line_id for line_id, line in filtered.items() if line is None)
        return {line_id: line for line_id, line in filtered.items() if line is not None}

    @property
    def left_out(self) -> int:
        return len(self._left_out)

    def warnings(self) -> list[str]:
        who, first = "someone who was forgotten", min(self._in_doubt.values(), default=None)
        counted = [
            (self._left_out, f"left out {len(self._left_out)} by or about {who}"),
            (self._scrubbed, f"scrubbed the name of {who} from {len(self._scrubbed)}"),
            (self._in_doubt, f"kept {len(self._in_doubt)} that may name {who}, from {first}"),
        ]
        return [warning for lines, warning in counted if lines]

    def _filtered(self, line_id: str, line: LogLine) -> LogLine | None:
        for name in filter(None, (line.speaker, line.name, *line.involves)):
            if (time := self._forgotten_at(name)) and line.time <= time:
                return None
        for field in ("text", "on", "action", "reason"):
            text = getattr(line, field) or ""
            mentions = self._mentions(text, line.time)
            if sure := [mention for mention in mentions if not mention.doubt]:
                if line.type in ("note", "task"):
                    return None
                line = replace(line, **{field: scrubbed(text, sure)})
                self._scrubbed.add(line_id)
            if len(sure) < len(mentions):
                self._in_doubt[line_id] = line.time
        return line

    def _forgotten_at(self, name: str) -> datetime | None:
        """Return when the person of this name was forgotten, unless someone else had the name by
        then.
        """
        if name not in self._times:
            entity_index = self._store.entity_index
            forms = self._forgotten.found_in(name)
            times = [forms[f] for f in forms_of(name) if f.role == "full" and f in forms]
            times += [time for time, erased in self._erased_names if erased.bearers(name)]
            time = max(times, default=None)
            is_taken = time and any(
                entity_index[known].time <= time for known in entity_index.named(name)
            )
            self._times[name] = None if is_taken else time
        return self._times[name]

    def _mentions(self, text: str, said_at: datetime) -> list[NameMention]:
        found = {f: time for f, time in self._forgotten.found_in(text).items() if said_at <= time}
        if not found:
            return []
        if (forms := frozenset(found)) not in self._finders:
            others = (name for name in self._other_names if name.time <= max(found.values()))
            self._finders[forms] = MentionFinder(forms, others, self._sense)
        return self._finders[forms].find(text)

    @cached_property
    def _erased_names(self) -> list[tuple[datetime, ErasedNames]]:
        """Each tombstone's time and erased names.

        They recognise an exact name even if the tombstone lists no name forms.
        """
        store = self._store
        names = [i for i in store.tombstones.erased_name_and_person_ids() if i.startswith("name_")]
        erasures = store.select(Erasure, about=names)
        return [
            (e.time, ErasedNames(e.erased))
            for e in erasures
            if e.reason != "expiry" and not e.until
        ]

    @cached_property
    def _other_names(self) -> list[Name]:
        """The names in the memory, and those of the log's other speakers."""
        first_heard = {line.speaker: line.time for line in self._log[::-1] if line.speaker}
        return self._store.select(Name) + [
            Name(id="", time=time, entity_id="person_", name=name, source="log")
            for name, time in first_heard.items()
            if not self._forgotten_at(name)
        ]
