"""Determines the memory's current time, in a way that a wrongly dated record cannot distort."""

from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from robomem.records import times
from robomem.records.episodes import Recording
from robomem.records.observations import OBSERVATION_TYPES
from robomem.store.reader import StoreReader
from robomem.store.store import Store

#: The tolerated difference between two correctly set clocks.
CLOCK_SKEW = timedelta(minutes=5)
#: A clock that reads earlier than this was never set, as on a board with no battery.
_EARLIEST_SET_CLOCK = datetime(2026, 1, 1, tzinfo=timezone.utc)
#: The `meta` key of the latest time given to `note_time_reached`.
_REACHED = "time_reached"
_SAVE_INTERVAL = timedelta(minutes=1)
#: A time further than this beyond `time_reached` is treated as coming from a wrong clock, not from
#: a fast simulation.
_MAX_STEP_AHEAD = timedelta(days=7)


class Present(NamedTuple):
    time: datetime
    #: Whether some observation is dated after `time`, which only a wrong clock explains.
    has_records_ahead: bool


def present(store: StoreReader) -> Present:
    """Return the wall-clock time, or the last observation's time if that is plausibly later."""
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
    """Return the latest plausible current time, or None if the system clock is not set.

    The result is ahead of the clock after a fast simulation, or after a recording was ingested
    faster than real time.
    """
    clock = times.now()
    if clock < _EARLIEST_SET_CLOCK:
        return None
    reached = max(clock, _saved_time(store))
    for recording in store.select(Recording, since=reached):
        if recording.time <= reached + CLOCK_SKEW:
            reached = max(reached, recording.last_time)
    return reached


def future_cutoff(store: StoreReader) -> datetime:
    """Return the time beyond which a record is considered to be wrongly dated in the future."""
    reached = time_reached(store)
    return datetime.max.replace(tzinfo=timezone.utc) if reached is None else reached + CLOCK_SKEW


def simulation_start(store: Store) -> datetime | None:
    """Return the time from which a simulation continues: that of the last observation.

    If that time is implausibly far in the future, return the present instead.
    """
    latest, now = store.latest_time(*OBSERVATION_TYPES), present(store).time
    return now if latest and latest - now > _MAX_STEP_AHEAD else latest


def follow_node_time(store: Store, time: datetime) -> None:
    """Save a live ROS node's time if it is ahead of the wall clock, as in a fast simulation."""
    reached = time_reached(store) if time - _SAVE_INTERVAL > times.now() else None
    if reached and time - reached <= _MAX_STEP_AHEAD:
        note_time_reached(store, time)


def note_time_reached(store: Store, time: datetime) -> None:
    """Record that the memory's time is legitimately ahead of the wall clock."""
    if time - _SAVE_INTERVAL > times.now() and time - _SAVE_INTERVAL > _saved_time(store):
        store.set_meta(_REACHED, time.isoformat())


def _saved_time(store: StoreReader) -> datetime:
    noted = store.meta(_REACHED)
    return datetime.fromisoformat(noted) if noted else times.EPOCH
