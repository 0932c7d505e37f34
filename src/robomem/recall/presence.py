"""Reads when an entity was present: seen, or in the case of a person also heard."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from robomem.recall.snapshot import Snapshot, cached_per_snapshot
from robomem.records.observations import ROBOT, Absence, Observation, Sighting, Utterance, Visit

#: Someone who is out of sight for less than this, and then in the same place, has not left.
MAX_GAP = timedelta(minutes=10)
#: The number of latest sightings that decide an entity's current location.
RECENT_SIGHTINGS = 16


@dataclass(frozen=True)
class Stay:
    """An unbroken presence in one place."""

    start: datetime
    end: datetime
    place_id: str | None
    observations: tuple[Observation, ...]

    @property
    def duration_s(self) -> float:
        return (self.end - self.start).total_seconds()


def subject_of(observation: Observation) -> str | None:
    """Return the id of the entity whose presence or absence an observation shows."""
    if isinstance(observation, Utterance):
        return observation.speaker_id
    return observation.entity_id if isinstance(observation, Sighting | Absence) else None


def presences(
    snapshot: Snapshot,
    entity_id: str,
    *,
    place_id: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    newest_first: bool = False,
    limit: int | None = None,
) -> list[Observation]:
    """Return the observations of an entity. For a place, return those that were made in it."""
    types: tuple[type[Observation], ...] = (Sighting, Utterance)
    subjects = about = None if entity_id == ROBOT else snapshot.members(entity_id)
    places = snapshot.members(place_id) if place_id else None
    if entity_id == ROBOT:
        types, about = (Visit,), places
    elif snapshot.entity_index[entity_id].kind == "place":
        types, subjects, places = (Sighting, Utterance, Visit), None, about
    elif snapshot.entity_index[entity_id].kind == "object":
        types = (Sighting,)
    return snapshot.latest(
        *types,
        about=about,
        since=since,
        until=until,
        newest_first=newest_first,
        limit=limit,
        keep=lambda observation: (
            (subjects is None or subject_of(observation) in subjects)
            and (places is None or observation.place_id in places)
        ),
    )


def last_presence(
    snapshot: Snapshot,
    entity_id: str,
    *,
    place_id: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Observation | None:
    """Return the observation that ends last, which need not be the one that starts last."""
    newest = presences(
        snapshot, entity_id, place_id=place_id, since=since, until=until, newest_first=True, limit=1
    )
    if not newest:
        return None
    since = min(newest[0].end, until or newest[0].end)
    overlapping = presences(snapshot, entity_id, place_id=place_id, since=since, until=until)
    return max((*newest, *overlapping), key=_ending)


@cached_per_snapshot
def latest_presences(
    snapshot: Snapshot, entity_id: str, until: datetime | None, limit: int | None
) -> list[Observation]:
    """Return the latest observations, oldest first. The list is cached, so do not change it."""
    return presences(snapshot, entity_id, until=until, newest_first=True, limit=limit)[::-1]


def first_and_last_presence(
    snapshot: Snapshot, entity_id: str
) -> tuple[Observation | None, Observation | None]:
    recent = latest_presences(snapshot, entity_id, None, RECENT_SIGHTINGS)
    if len(recent) < RECENT_SIGHTINGS:
        # Usually the entity has so few observations that `recent` holds them all.
        return next(iter(recent), None), max(recent, key=_ending, default=None)
    first = presences(snapshot, entity_id, limit=1)
    return next(iter(first), None), last_presence(snapshot, entity_id)


def _ending(observation: Observation) -> tuple[datetime, datetime]:
    return observation.end, observation.time


def stays(
    snapshot: Snapshot,
    observations: Sequence[Observation],
    since: datetime | None = None,
    until: datetime | None = None,
) -> list[Stay]:
    """Group one entity's observations, given oldest first, into stays clipped to the window."""
    runs: list[list[Observation]] = []
    ends: list[datetime] = []
    places: list[str | None] = []
    for observation in observations:
        place_id = observation.place_id and snapshot.canonical(observation.place_id)
        if (
            runs
            and observation.time - ends[-1] <= MAX_GAP
            and (None in (place_id, places[-1]) or place_id == places[-1])
        ):
            runs[-1].append(observation)
            ends[-1], places[-1] = max(ends[-1], observation.end), places[-1] or place_id
        else:
            runs.append([observation])
            ends.append(observation.end)
            places.append(place_id)
    return [
        Stay(max(run[0].time, since or run[0].time), min(end, until or end), place_id, tuple(run))
        for run, end, place_id in zip(runs, ends, places, strict=True)
    ]
