"""The memory's present time, which a record with a wrong date does not move."""

from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from robomem.records import times
from robomem.records.episodes import Recording
from robomem.records.observations import OBSERVATION_TYPES
from robomem.store.reader import StoreReader
from robomem.store.store import Store

#: Clocks that are set may still differ by this much.
CLOCK_SKEW = timedelta(minutes=5)
#: A clock that reads earlier than this was never set, as on a board with no battery.
_EARLIEST_SET_CLOCK = datetime(2026, 1, 1, tzinfo=timezone.utc)
#: In `meta`: the latest time given to `note_time_reached`.
_REACHED = "time_reached"
_NOTE_EVERY = timedelta(minutes=1)
#: A simulation is never this far ahead of the time known to be reached. A wrong clock may be.
_LONGEST_STEP = timedelta(days=7)


class Present(NamedTuple):
    time: datetime
    #: Whether some observation is dated later, which only a wrong clock explains.
    has_records_ahead: bool


def present(store: StoreReader) -> Present:
    """Return the clock's time, or the last observation's if that may rightly be later."""
    clock = times.now()
    latest = store.latest_time(*OBSERVATION_TYPES) or clock
    if latest <= clock:
        return Present(clock, False)
    reached = time_reached(store)
    if reached is None or latest <= reached + CLOCK_SKEW:
        return Present(latest, False)
    nearest = store.select(
        *OBSERVATION_TYPES, until=reached + CLOCK_SKEW, newest_first=True, limit=8
    )
    ends = [each.end for each in nearest if each.end <= reached + CLOCK_SKEW]
    return Present(max([reached, *ends]), True)


def time_reached(store: StoreReader) -> datetime | None:
    """Return how far time can have got, or None if the clock is not set.

    That is later than the clock after a fast simulation, or while a recording that was ingested
    faster than it plays has not ended.
    """
    clock = times.now()
    if clock < _EARLIEST_SET_CLOCK:
        return None
    reached = max(clock, _noted(store))
    for recording in store.select(Recording, since=reached):
        if recording.time <= reached + CLOCK_SKEW:
            reached = max(reached, recording.last_time)
    return reached


def ahead_after(store: StoreReader) -> datetime:
    """Return the time after which a record counts as dated ahead."""
    reached = time_reached(store)
    return datetime.max.replace(tzinfo=timezone.utc) if reached is None else reached + CLOCK_SKEW


def simulation_start(store: Store) -> datetime | None:
    """Return where the memory ends, unless a wrong clock put that far ahead."""
    latest, now = store.latest_time(*OBSERVATION_TYPES), present(store).time
    return now if latest and latest - now > _LONGEST_STEP else latest


def follow_node_time(store: Store, time: datetime) -> None:
    """Take a live node's own time, which gets ahead of the clock in a fast simulation."""
    reached = time_reached(store) if time - _NOTE_EVERY > times.now() else None
    if reached and time - reached <= _LONGEST_STEP:
        note_time_reached(store, time)


def note_time_reached(store: Store, time: datetime) -> None:
    """Record that time has rightly got ahead of the clock."""
    if time - _NOTE_EVERY > times.now() and time - _NOTE_EVERY > _noted(store):
        store.set_meta(_REACHED, time.isoformat())


def _noted(store: StoreReader) -> datetime:
    noted = store.meta(_REACHED)
    return datetime.fromisoformat(noted) if noted else times.EPOCH
