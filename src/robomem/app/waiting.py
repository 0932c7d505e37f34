"""Follows the sightings that any process stores, for a caller who waits for one."""

from datetime import datetime, timedelta

from robomem.memory.sightings import MAX_GAP
from robomem.recall.presence import subject_of
from robomem.records.observations import Observation, Sighting, Utterance
from robomem.store.current_time import present
from robomem.store.store import Store

#: A sighting that ended this recently counts as in view, which also covers the call's own delay.
_IN_VIEW = timedelta(seconds=2)
#: A background scan stores a sighting up to about this long after the picture was taken. A new
#: record that is older comes from a backlog or an import, and is no news.
_SCAN_LAG = timedelta(minutes=2)


class SightingWatch:
    """Collects who and what has been observed since a time, or else since the watch was made."""

    def __init__(self, store: Store, since: datetime | None):
        self._store = store
        # The feed is made before anything is read, so that no record can fall between the two.
        self._arrivals = store.arrivals(Sighting, Utterance)
        self._sequence = -1
        now, latest = present(store).time, store.latest_time(Sighting, Utterance)
        self._since = since or now - _IN_VIEW
        # A simulation or a replayed recording may run behind the clock, so news is judged by the
        # memory's own latest time.
        self._news_since = since or (latest and min(latest, now) - _SCAN_LAG)
        recent = min(self._since, latest or now) - 2 * MAX_GAP
        earlier: list[Sighting | Utterance] = store.select(Sighting, Utterance, since=recent)
        #: The feed leaves out these sightings, which are extended if their thing stays in view.
        self._open = {
            record.id: record.end
            for record in earlier
            if isinstance(record, Sighting) and record.end < self._since
        }
        self._latest: dict[str, Observation] = {}
        self._reported: set[tuple] = set()
        for record in earlier:
            if record.end >= self._since:
                self._add(record)

    @property
    def entity_ids(self) -> list[str]:
        return list(self._latest)

    def has_news(self) -> bool:
        """Return whether a new thing was observed, or one has another name, class or spot.

        While nothing is stored, this costs one read of a counter.
        """
        store = self._store
        if (sequence := store.sequence) == self._sequence:
            return False
        self._sequence = sequence
        for record in self._arrivals.poll():
            if self._news_since is None or record.end >= self._news_since:
                self._add(record)
        for record in store.get_many(self._open, Sighting):
            if record.end > self._open[record.id] and record.end >= (
                self._news_since or record.end
            ):
                self._add(record)
        states = set(map(self._state, self._latest))
        news, self._reported = states - self._reported, states
        return bool(news)

    def _add(self, record: Observation) -> None:
        if entity_id := subject_of(record):
            known = self._latest.get(entity_id, record)
            self._latest[entity_id] = record if record.end >= known.end else known

    def _state(self, entity_id: str) -> tuple:
        """Return all that decides whether an entity fits a description."""
        index, record = self._store.entity_index, self._latest[entity_id]
        if (entity := index.get(index.canonical(entity_id))) is None:
            return ()
        names = tuple(name.id for name in index.names(entity.id))
        spot = record.id, getattr(record, "on", None), getattr(record, "keyframe_id", None)
        return entity.id, entity.label, entity.colour, names, index.is_hidden(entity.id), spot
