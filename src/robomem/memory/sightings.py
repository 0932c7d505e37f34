"""Combines consecutive detections of an entity into one sighting with a start and an end."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from robomem.memory.indexing import Indexer
from robomem.memory.naming import backdate
from robomem.records.observations import Sighting
from robomem.store.store import Store

#: An entity that is out of view for longer than this gets a new sighting.
MAX_GAP = timedelta(seconds=10)
_WRITE_INTERVAL = timedelta(seconds=2)


@dataclass
class _OpenSighting:
    sighting: Sighting
    written: Sighting


class OpenSightings:
    """Holds sightings in progress, and stores each at its start, at intervals, and at its end."""

    def __init__(self, store: Store, indexer: Indexer):
        self._store = store
        self._indexer = indexer
        self._open: dict[tuple[str | None, str], _OpenSighting] = {}

    def current(self, camera: str, entity_id: str, time: datetime) -> Sighting | None:
        """Return the open sighting that a detection at this time would extend, if any."""
        entry = self._open.get((camera, entity_id))
        if entry is None or not entry.sighting.time <= time <= entry.sighting.end + MAX_GAP:
            return None
        return entry.sighting

    def save(self, sighting: Sighting) -> None:
        """Open a new sighting, or update the open one with the same id."""
        key = sighting.camera, sighting.entity_id
        entry = self._open.get(key)
        if entry is None or entry.sighting.id != sighting.id:
            self._close(key)
            self._open[key] = _OpenSighting(sighting, sighting)
            self._indexer.save(sighting)
            for entity_id in sighting.mentions():
                backdate(self._store, entity_id, sighting.time)
            return
        entry.sighting = sighting
        if sighting.end - entry.written.end >= _WRITE_INTERVAL:
            self._write(entry)

    def amend(self, sighting: Sighting, **changes: object) -> None:
        """Change fields of a sighting, whether it is still open or already closed."""
        entry = self._open.get((sighting.camera, sighting.entity_id))
        if entry is not None and entry.sighting.id == sighting.id:
            entry.sighting = replace(entry.sighting, **changes)
            self._write(entry)
        else:
            self._store.put(replace(sighting, **changes))

    def end(self, entity_id: str) -> None:
        for key in [key for key in self._open if key[1] == entity_id]:
            self._close(key)

    def settle(self, time: datetime | None) -> None:
        """Close the sightings whose entity is out of view by `time`, or all of them if None."""
        for key, entry in list(self._open.items()):
            if time is None or abs(time - entry.sighting.end) > MAX_GAP:
                self._close(key)
            elif time - entry.sighting.end >= _WRITE_INTERVAL:
                self._write(entry)

    def _close(self, key: tuple[str | None, str]) -> None:
        if entry := self._open.pop(key, None):
            self._write(entry)

    def _write(self, entry: _OpenSighting) -> None:
        now, before = entry.sighting, entry.written
        if (now.on, now.place_id) != (before.on, before.place_id):
            self._indexer.save(now)
        elif now != before:
            self._store.put(now)
        entry.written = now
