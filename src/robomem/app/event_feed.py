"""Derives events, such as "a stranger is here", from the records that any process stores."""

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
from robomem.records.summaries import Summary
from robomem.records.times import EPOCH
from robomem.store.store import Store
from robomem.store.summarised import presence

#: A person who was last seen or heard within this time is still present, and raises no event.
_PRESENCE_TIMEOUT = timedelta(seconds=60)
_MAX_REPORTED_KEYS = 10_000
#: The anomaly detector is rebuilt after a gap in the records' times. It is also rebuilt regularly,
#: so that it sees merges and erasures.
_MAX_TIME_GAP, _DETECTOR_LIFETIME_S, _MAX_REPLAYED = timedelta(days=2), 6 * 3600.0, 50_000


class EventFeed:
    """Reports events for the records that are stored after the feed was made, each once."""

    def __init__(self, store: Store, zone: tzinfo | None = None):
        self._store = store
        self._zone = zone or ZoneInfo(store.meta("time_zone") or "UTC")
        self._detector: AnomalyDetector | None = None
        #: When the detector's last observation ended, and when the detector was built, on the
        #: monotonic clock.
        self._detected_until, self._detector_built_s = EPOCH, 0.0
        self._arrivals = store.arrivals(Sighting, Utterance, Absence, Fact)
        self._reported: OrderedDict[tuple[str, str], None] = OrderedDict()
        #: For each object that was sighted, whether it is new and has had no event yet.
        self._is_untold: OrderedDict[str, bool] = OrderedDict()
        #: For each person who is present: their latest observation, and the name they had then.
        self._present: dict[str, tuple[Record, str | None]] = {}

    def poll(self) -> list[Event]:
        events = []
        records = self._arrivals.poll()
        for event in (*map(self._event, records), *self._unusual(records)):
            if event is not None and (event.kind, event.record_id) not in self._reported:
                self._reported[event.kind, event.record_id] = None
                events.append(event)
        while len(self._reported) > _MAX_REPORTED_KEYS:
            self._reported.popitem(last=False)
        return events

    def _unusual(self, records: Sequence[Record]) -> list[Event | None]:
        seen = [record for record in records if isinstance(record, Sighting | Utterance)]
        if not seen:
            return []
        seen.sort(key=lambda record: record.time)
        start = min(record.end for record in seen)
        is_stale = time.monotonic() - self._detector_built_s > _DETECTOR_LIFETIME_S
        if self._detector is None or is_stale or abs(start - self._detected_until) > _MAX_TIME_GAP:
            self._detector, self._detector_built_s = (
                AnomalyDetector(self._store, self._zone),
                time.monotonic(),
            )
            new, since = {record.id for record in seen}, start - timedelta(days=WINDOW_DAYS)
            for record in presence(self._store, since, start, _MAX_REPLAYED):
                if record.id not in new:
                    self._detector.see(record)
        self._detected_until = max(record.end for record in seen)
        self._detector.catch_up()
        return [self._detector.see(record) for record in seen]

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
        if isinstance(record, Sighting) and self._is_first_find(entity.id, record):
            return self._make("object_found", record, entity.id, f"I have found the {shown}.")
        return None

    def _is_first_find(self, entity_id: str, sighting: Sighting) -> bool:
        """Return whether an object is new, and is believed for the first time.

        A doubtful one is hidden at first, so a later sighting may be the one to tell of it.
        """
        store = self._store
        if entity_id not in self._is_untold:
            members = store.entity_index.members(entity_id)
            first: list[Record] = store.select(Sighting, Summary, about=members, limit=1)
            self._is_untold[entity_id] = [each.id for each in first] == [sighting.id]
            if len(self._is_untold) > _MAX_REPORTED_KEYS:
                self._is_untold.popitem(last=False)
        if not self._is_untold[entity_id] or store.entity_index.is_hidden(entity_id):
            return False
        self._is_untold[entity_id] = False
        return True

    def _arrives(self, entity_id: str, name: str | None, record: Record) -> bool:
        """Return whether the person has just arrived. A stranger who gets a name arrives again."""
        self._present = {
            person: known
            for person, known in self._present.items()
            if record.time - known[0].last_time <= _PRESENCE_TIMEOUT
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
