"""Turns what any process writes into events."""

import time
from collections import OrderedDict
from collections.abc import Sequence
from datetime import timedelta, tzinfo
from zoneinfo import ZoneInfo

from robomem.consolidation.anomalies import WINDOW_DAYS, AnomalyDetector
from robomem.records.base import Record
from robomem.records.entities import UNDECIDED_VOICE
from robomem.records.events import Event, EventKind
from robomem.records.facts import Fact
from robomem.records.observations import Absence, Sighting, Utterance
from robomem.records.times import EPOCH
from robomem.store.store import Store
from robomem.store.summarised import presence

#: Someone who was seen or heard within this has not arrived again.
_STILL_HERE = timedelta(seconds=60)
_REMEMBERED = 10_000
#: The watch reads the past again after a jump in time, and now and then, for merges and erasures.
_JUMP, _WATCH_LASTS_S, _MOST_REPLAYED = timedelta(days=2), 6 * 3600.0, 50_000


class EventFeed:
    """Reports what is first stored after the feed was made, each thing once."""

    def __init__(self, store: Store, zone: tzinfo | None = None):
        self._store = store
        self._zone = zone or ZoneInfo(store.meta("time_zone") or "UTC")
        self._watch: AnomalyDetector | None = None
        #: The end of the last thing that the watch saw, and when it began, on the monotonic clock.
        self._watched_until, self._watch_began = EPOCH, 0.0
        self._arrivals = store.arrivals(Sighting, Utterance, Absence, Fact)
        self._told: OrderedDict[tuple[str, str], None] = OrderedDict()
        #: For each person: until when they were last there, and under what name.
        self._present: dict[str, tuple[Record, str | None]] = {}

    def poll(self) -> list[Event]:
        events = []
        records = self._arrivals.poll()
        for event in (*map(self._event, records), *self._unusual(records)):
            if event is not None and (event.kind, event.record_id) not in self._told:
                self._told[event.kind, event.record_id] = None
                events.append(event)
        while len(self._told) > _REMEMBERED:
            self._told.popitem(last=False)
        return events

    def _unusual(self, records: Sequence[Record]) -> list[Event | None]:
        seen = [record for record in records if isinstance(record, Sighting | Utterance)]
        if not seen:
            return []
        seen.sort(key=lambda record: record.time)
        start = min(record.end for record in seen)
        is_stale = time.monotonic() - self._watch_began > _WATCH_LASTS_S
        if self._watch is None or is_stale or abs(start - self._watched_until) > _JUMP:
            self._watch, self._watch_began = (
                AnomalyDetector(self._store, self._zone),
                time.monotonic(),
            )
            new, since = {record.id for record in seen}, start - timedelta(days=WINDOW_DAYS)
            for record in presence(self._store, since, start, _MOST_REPLAYED):
                if record.id not in new:
                    self._watch.see(record)
        self._watched_until = max(record.end for record in seen)
        self._watch.catch_up()
        return [self._watch.see(record) for record in seen]

    def _event(self, record: Record) -> Event | None:
        entity_index = self._store.entity_index
        if isinstance(record, Fact):
            if record.superseded_by or record.duplicate_of:
                return None
            return self._make(
                "fact_learnt", record, record.subject_id, entity_index.render(record.text)
            )
        assert isinstance(record, Sighting | Utterance | Absence)
        entity_id = record.speaker_id if isinstance(record, Utterance) else record.entity_id
        entity = entity_index.get(entity_index.canonical(entity_id)) if entity_id else None
        if entity is None:
            return None
        shown = entity_index.display(entity.id)
        if entity.kind == "person":
            name = entity_index.name(entity.id)
            undecided = entity.label == UNDECIDED_VOICE and name is None
            if (
                isinstance(record, Absence)
                or undecided
                or not self._arrives(entity.id, name, record)
            ):
                return None
            if name is None:
                return self._make("stranger", record, entity.id, f"A stranger, {shown}, is here.")
            return self._make("person_recognised", record, entity.id, f"{name} is here.")
        if isinstance(record, Absence):
            return self._make("object_gone", record, entity.id, f"The {shown} is gone.")
        if isinstance(record, Sighting) and record.moved_from:
            return self._make("object_moved", record, entity.id, f"The {shown} has moved.")
        return None

    def _arrives(self, entity_id: str, name: str | None, record: Record) -> bool:
        """A stranger who gets a name arrives once more, as that person."""
        self._present = {
            person: known
            for person, known in self._present.items()
            if record.time - known[0].last_time <= _STILL_HERE
        }
        known = self._present.get(entity_id)
        latest = record if known is None or record.last_time > known[0].last_time else known[0]
        self._present[entity_id] = latest, name
        return known is None or known[1] != name

    def _make(self, kind: EventKind, record: Record, entity_id: str | None, text: str) -> Event:
        entity_index = self._store.entity_index
        place_id = getattr(record, "place_id", None)
        return Event(
            kind=kind,
            time=record.time,
            text=text,
            record_id=record.id,
            entity=entity_index.ref(entity_id)
            if entity_id and entity_index.get(entity_id)
            else None,
            place=entity_index.name(place_id) if place_id else None,
            position=getattr(record, "position", None),
        )
