"""An entity's location history, built from sightings, absences and what people said."""

import math
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Literal, cast

from robomem.recall import wording
from robomem.recall.presence import RECENT_SIGHTINGS, latest_presences
from robomem.recall.snapshot import Snapshot
from robomem.records.facts import Fact, merge_duplicate_facts
from robomem.records.geometry import Pose, Position
from robomem.records.observations import ROBOT, Absence, Observation, Sighting, Utterance
from robomem.records.profiles import Placement
from robomem.store.entity_index import name_key

#: Positions closer than this are one spot.
SAME_SPOT_M = 0.75
_MAX_EVIDENCE = 3

LocationRecord = Observation | Fact
_PRESENCES = (Sighting, Utterance)
_support_key = lru_cache(maxsize=1024)(name_key)


def placements(
    snapshot: Snapshot,
    entity_id: str,
    until: datetime | None = None,
    limit: int | None = None,
    cited: int | None = None,
) -> list[Placement]:
    """Return the entity's placements up to `until`, oldest first, from `limit` latest sightings.

    Evidence is costly to build. With `cited`, only that many of the last placements get it.
    """
    runs = _group_into_stays(snapshot, _events(snapshot, entity_id, until, limit))
    return [
        _placement(
            snapshot, runs, index, until, is_cited=cited is None or index >= len(runs) - cited
        )
        for index in range(len(runs))
    ]


def last_placements(
    snapshot: Snapshot, entity_id: str, count: int, limit: int, is_cited: bool = True
) -> list[Placement]:
    """Return the last `count` placements, reading no more history than they need."""
    for page in dict.fromkeys((min(4 * count + RECENT_SIGHTINGS, limit), limit)):
        runs = _group_into_stays(snapshot, events := _events(snapshot, entity_id, None, page))
        # The oldest stays on a page may be cut short or lack their predecessor. So a full page is
        # enough only if it has two observed stays before the wanted ones.
        if len(events) < page or sum(isinstance(run[0], _PRESENCES) for run in runs[:-count]) > 1:
            break
    return [
        _placement(snapshot, runs, index, None, is_cited) for index in range(len(runs))[-count:]
    ]


def _placement(
    snapshot: Snapshot,
    runs: Sequence[Sequence[LocationRecord]],
    index: int,
    until: datetime | None,
    is_cited: bool = True,
) -> Placement:
    first = runs[index][0]
    if isinstance(first, Fact):
        return stated_placement(snapshot, first, until)
    if isinstance(first, Absence):
        return observed_placement(snapshot, "gone", runs[index], until, is_cited)
    state: Literal["seen", "moved"] = "seen"
    for earlier in range(index - 1, -1, -1):
        if isinstance(last_seen := runs[earlier][-1], _PRESENCES):
            state = "seen" if _same_spot(snapshot, last_seen, first) else "moved"
            break
    return observed_placement(snapshot, state, runs[index], until, is_cited)


def described(placement: Placement) -> str:
    """Describe a placement in words, else by its position, else by where the robot stood."""
    if placement.where:
        return placement.where
    if position := placement.position:
        return f"at ({position.x:.1f}, {position.y:.1f}, {position.z:.1f}) in {position.frame}"
    return wording.from_pose(placement.seen_from) if placement.seen_from else ""


def present_placement(
    snapshot: Snapshot, entity_id: str, is_cited: bool = True
) -> Placement | None:
    found = last_placements(snapshot, entity_id, 1, RECENT_SIGHTINGS, is_cited)
    return found[-1] if found else None


def are_close(one: Position, other: Position) -> bool:
    distance_m = one.distance_m(other)
    return distance_m is not None and distance_m <= SAME_SPOT_M


def facts_of_kind(
    snapshot: Snapshot, entity_id: str, kind: str, until: datetime | None
) -> list[Fact]:
    members = snapshot.members(entity_id)
    facts = merge_duplicate_facts(snapshot.facts_about(entity_id, until))
    return [f for f in facts if f.kind == kind and f.subject_id in members and f.weight > 0]


def stated_at(fact: Fact, until: datetime | None) -> datetime:
    """Return when a location fact was last stated. "I put it there yesterday" gives yesterday."""
    source_times = [s.time for s in fact.sources if until is None or s.time <= until]
    if len(source_times) > 1:
        return max(source_times)
    return min(fact.time, fact.valid_from or fact.time)


def _events(
    snapshot: Snapshot, entity_id: str, until: datetime | None, limit: int | None
) -> list[LocationRecord]:
    seen = latest_presences(snapshot, entity_id, until, limit)
    since = seen[0].time if seen and len(seen) == limit else None
    members = snapshot.members(entity_id)
    absences = snapshot.select(Absence, about=members, since=since, until=until)
    stated = facts_of_kind(snapshot, entity_id, "location", until)

    def order(event: LocationRecord) -> tuple[datetime, bool]:
        if isinstance(event, Fact):
            return stated_at(event, until), True
        # At one instant, a sighting in the new spot follows the absence from the old one.
        return min(event.end, until) if until else event.end, not isinstance(event, Absence)

    return sorted([*seen, *(a for a in absences if a.entity_id in members), *stated], key=order)


def _group_into_stays(
    snapshot: Snapshot, events: Sequence[LocationRecord]
) -> list[list[LocationRecord]]:
    """Group the events of each stay, leaving out absences from other spots."""
    runs: list[list[LocationRecord]] = []
    for event in events:
        last = runs[-1][-1] if runs else None
        if isinstance(event, Absence):
            if last is None or _ends_stay(snapshot, event, runs):
                runs.append([event])
        elif (
            isinstance(event, Observation)
            and isinstance(last, Observation)
            and not isinstance(last, Absence)
            and _same_spot(snapshot, _best_located(runs[-1]), event)
        ):
            runs[-1].append(event)
        else:
            # Drop a finished stay in the robot's hand, since that is not a place to look.
            if isinstance(last, Sighting) and last.is_held:
                runs.pop()
            runs.append([event])
    return runs


def _ends_stay(
    snapshot: Snapshot, absence: Absence, runs: Sequence[Sequence[LocationRecord]]
) -> bool:
    last = runs[-1][-1]
    # A thing that the robot holds is rightly missing from where it stood.
    if isinstance(last, Absence) or (isinstance(last, Sighting) and last.is_held):
        return False
    if isinstance(last, Observation):
        return _covers_spot(snapshot, absence, last)
    # The last event is a statement, such as "it is in the drawer". An absence from the spot where
    # the thing was seen earlier agrees with that, so it does not end the stay.
    before = next((r[-1] for r in reversed(runs) if isinstance(r[-1], Observation)), None)
    if isinstance(before, Sighting) and _covers_spot(snapshot, absence, before):
        return False
    return absence.place_id is not None and any(
        snapshot.same_place(absence.place_id, place_id) for place_id in last.object_ids
    )


def _covers_spot(snapshot: Snapshot, absence: Absence, seen: Observation) -> bool:
    on = getattr(seen, "on", None)
    if absence.on and on and name_key(absence.on) != name_key(on):
        return False
    if absence.position and isinstance(seen, Sighting) and seen.handler_id == ROBOT:
        # The camera may only now find the thing gone from where the robot picked it up.
        return bool(seen.position and are_close(absence.position, seen.position))
    if absence.position and isinstance(seen, Sighting) and seen.position:
        if are_close(absence.position, seen.position):
            return True
        if absence.place_id is None and absence.position.distance_m(seen.position) is not None:
            return False
    return snapshot.same_place(absence.place_id, seen.place_id)


def _same_spot(snapshot: Snapshot, before: Observation, after: Observation) -> bool:
    same_place = snapshot.same_place(before.place_id, after.place_id)
    if not (isinstance(before, Sighting) and isinstance(after, Sighting)):
        return same_place
    if after.moved_from or before.is_held != after.is_held:
        return False
    if after.camera is not None:
        # A camera's support labels and positions vary with the view, so only `moved_from` (above)
        # shows that an object moved.
        is_object = snapshot.entity_index[after.entity_id].kind == "object"
        return same_place or bool(is_object and (before.position or after.position))
    if before.on and after.on:
        return same_place and _support_key(before.on) == _support_key(after.on)
    if before.position and after.position:
        return same_place and are_close(before.position, after.position)
    return same_place


def _best_located(run: Sequence[LocationRecord]) -> Observation:
    """Return the observation that locates the stay most precisely, the latest if several tie."""
    last = cast(Observation, run[-1])
    if len(run) == 1 or (last.place_id and isinstance(last, Sighting) and last.on):
        return last
    return max(
        reversed(cast("Sequence[Observation]", run[-RECENT_SIGHTINGS:])),
        key=lambda o: (o.place_id is not None, bool(isinstance(o, Sighting) and o.on)),
    )


def observed_placement(
    snapshot: Snapshot,
    state: Literal["seen", "moved", "gone"],
    run: Sequence[LocationRecord],
    until: datetime | None = None,
    is_cited: bool = True,
) -> Placement:
    observations, best = cast("Sequence[Observation]", run), _best_located(run)
    placed, start, end = observations[-1], observations[0].time, observations[0].end
    for observation in observations:
        if observation.time < start:
            start = observation.time
        if observation.end > end:
            end = observation.end
        if getattr(observation, "position", None):
            placed = observation
    on, near = getattr(best, "on", None), getattr(best, "near", ())
    return Placement(
        state=state,
        time=start,
        end=min(end, until or end),
        where=snapshot.phrases.spot(on, near, best.place_id),
        place=snapshot.place_name(best.place_id),
        on=on,
        near=near,
        position=getattr(placed, "position", None),
        size_m=getattr(placed, "size_m", None),
        seen_from=_best_view_pose(snapshot, observations, placed),
        evidence=tuple(map(snapshot.hit, observations[-_MAX_EVIDENCE:])) if is_cited else (),
    )


def _best_view_pose(
    snapshot: Snapshot, run: Sequence[Observation], placed: Observation
) -> Pose | None:
    """Return the pose of an object's closest recent view, as the last is often only a glimpse."""
    chosen = placed.viewpoint.pose
    if len(run) == 1 or not (isinstance(placed, Sighting) and placed.position):
        return chosen
    if snapshot.entity_index[placed.entity_id].kind != "object":
        return chosen
    nearest_m = math.inf
    for observation in run[-RECENT_SIGHTINGS:]:
        if (pose := observation.viewpoint.pose) is None:
            continue
        distance_m = placed.position.distance_m(pose.position)
        if distance_m is not None and distance_m <= nearest_m:
            chosen, nearest_m = pose, distance_m
    return chosen


def stated_placement(snapshot: Snapshot, fact: Fact, until: datetime | None) -> Placement:
    """Return the placement that a fact states. Its evidence is the sources, then the fact."""
    entities = filter(None, map(snapshot.entity_index.get, fact.object_ids))
    place_id = next((entity.id for entity in entities if entity.kind == "place"), None)
    sources = snapshot.get(fact.observation_ids)[-_MAX_EVIDENCE:]
    # A fact of format 1 has only its text, such as "<thing> belongs on the shelf."
    where = fact.value or fact.text.partition("> ")[2].partition(" ")[2]
    return Placement(
        state="told",
        time=min(fact.time, fact.valid_from or fact.time),
        end=stated_at(fact, until),
        where=snapshot.entity_index.render(where or fact.text, snapshot.at).rstrip("."),
        place=snapshot.place_name(place_id),
        evidence=tuple(map(snapshot.hit, (*sources, fact))),
    )
