"""The map as it stood at one time: places, the robot's track, and where everything was."""

import math
from collections import defaultdict
from datetime import datetime

import msgspec

from robomem.recall.browsing.cards import matching
from robomem.recall.browsing.items import Tag, tag
from robomem.recall.browsing.overview import latest_first, latest_observations
from robomem.recall.placements import present_placement
from robomem.recall.snapshot import Snapshot
from robomem.records.entities import Region
from robomem.records.episodes import Evidence
from robomem.records.geometry import Pose, Position
from robomem.records.observations import OBSERVATION_TYPES, Observation, Sighting, Utterance, Visit
from robomem.records.profiles import Placement
from robomem.records.summaries import Summary

MAX_MARKERS = 120
_MAX_RECORDS, _MAX_TRACK_POINTS = 300, 150
_BOX_MARGIN_M = 0.8


class Area(msgspec.Struct, frozen=True):
    place: Tag
    #: One region for each of the places that were merged into this one.
    regions: tuple[Region, ...]
    #: True if the place has no drawn region, as is usual in a log. `regions` then holds bounding
    #: boxes of what was seen there.
    guessed: bool
    private: bool


class Marker(msgspec.Struct, frozen=True):
    entity: Tag
    #: The id of the marker's `Area`. A name would not do: two rooms may share one, and a room may
    #: be named later.
    place_id: str | None
    where: str
    position: Position | None
    time: datetime
    gone: bool


class TrackPoint(msgspec.Struct, frozen=True):
    time: datetime
    position: Position
    yaw_rad: float


class FloorPlan(msgspec.Struct, frozen=True, kw_only=True):
    #: The span of the whole memory, whatever the time asked about.
    first: datetime | None
    last: datetime | None
    areas: tuple[Area, ...]
    markers: tuple[Marker, ...]
    #: The number of further matching entities, seen less recently, that have no marker.
    left_out: int
    #: Where the robot stood when it recorded something, oldest first.
    track: tuple[TrackPoint, ...]
    #: The place of the robot's latest observation.
    here: Tag | None


def floor(snapshot: Snapshot, words: str) -> FloorPlan:
    store = snapshot.store
    latest = latest_observations(snapshot, _MAX_RECORDS)
    visits = snapshot.latest(Visit, limit=_MAX_TRACK_POINTS)
    things = [entity for entity in matching(snapshot, None, words) if entity.kind != "place"]
    shown = latest_first(snapshot, things, latest)[:MAX_MARKERS]
    firsts = [r.time for each in (*OBSERVATION_TYPES, Summary) for r in store.select(each, limit=1)]
    placed: list[Observation] = [o for o in (*latest, *visits) if o.place_id]
    return FloorPlan(
        first=min(firsts, default=None),
        last=store.latest_time(*OBSERVATION_TYPES, Summary),
        areas=_areas(snapshot, latest),
        markers=tuple(filter(None, (_marker(snapshot, entity.id) for entity in shown))),
        left_out=len(things) - len(shown),
        track=_track(snapshot, latest, visits),
        here=tag(snapshot, max(placed, key=lambda o: o.end).place_id) if placed else None,
    )


def _areas(snapshot: Snapshot, latest: list[Observation]) -> tuple[Area, ...]:
    """Return every place, even one created after the snapshot's time.

    A place is often drawn on the map only after the robot has visited it.
    """
    entity_index, areas = snapshot.entity_index, []
    seen_in = defaultdict(list)
    for seen in latest:
        if isinstance(seen, Sighting) and seen.position and seen.place_id:
            seen_in[entity_index.canonical(seen.place_id)].append(seen.position)
    for place in entity_index.entities("place"):
        members = list(filter(None, map(entity_index.get, entity_index.members(place.id))))
        regions = tuple(member.region for member in members if member.region)
        areas.append(
            Area(
                Tag(place.id, "place", entity_index.display(place.id)),
                regions or _boxes_around(seen_in[place.id]),
                not regions,
                any(member.private for member in members),
            )
        )
    return tuple(areas)


def _boxes_around(positions: list[Position]) -> tuple[Region, ...]:
    boxes = []
    for space in dict.fromkeys((position.frame, position.map_id) for position in positions):
        xs, ys = zip(*((p.x, p.y) for p in positions if (p.frame, p.map_id) == space), strict=True)
        left, right = min(xs) - _BOX_MARGIN_M, max(xs) + _BOX_MARGIN_M
        bottom, top = min(ys) - _BOX_MARGIN_M, max(ys) + _BOX_MARGIN_M
        boxes.append(Region(*space, ((left, top), (right, top), (right, bottom), (left, bottom))))
    return tuple(boxes)


def _marker(snapshot: Snapshot, entity_id: str) -> Marker | None:
    present, entity = present_placement(snapshot, entity_id), tag(snapshot, entity_id)
    if present is None or entity is None:
        return None
    place_id, gone = _place_of(snapshot, present), present.state == "gone"
    return Marker(entity, place_id, present.where, present.position, present.end, gone)


def _place_of(snapshot: Snapshot, placement: Placement) -> str | None:
    if placement.place is None:
        return None
    entity_index, cited = (
        snapshot.entity_index,
        snapshot.get([hit.id for hit in placement.evidence]),
    )
    ids = [each for record in reversed(cited) for each in record.mentions() if each]
    for entity in filter(
        None, map(entity_index.get, ids + entity_index.named(placement.place, "place"))
    ):
        if entity.kind == "place" and snapshot.display(entity.id) == placement.place:
            return entity_index.canonical(entity.id)
    return None


def _track(
    snapshot: Snapshot, latest: list[Observation], visits: list[Visit]
) -> tuple[TrackPoint, ...]:
    # Skip a visit that the snapshot's time cuts short: it stores only the robot's final pose, which
    # is then in the future.
    poses = [(v.end, v.viewpoint.robot) for v in visits if v.end != snapshot.at]
    poses += ((o.time, o.viewpoint.pose) for o in latest if isinstance(o, Sighting | Utterance))
    poses += ((f.time, f.viewpoint.pose) for f in snapshot.latest(Evidence, limit=_MAX_RECORDS))
    by_time = {time: pose for time, pose in poses if pose is not None}
    return tuple(
        TrackPoint(time, by_time[time].position, _heading(by_time[time]))
        for time in sorted(by_time)[-_MAX_TRACK_POINTS:]
    )


def _heading(pose: Pose) -> float:
    """Return the yaw of the forward axis: x for a base frame, z for a camera's optical frame."""
    matrix = pose.matrix
    axis = 0 if abs(matrix[2, 2]) > math.sqrt(0.5) else 2
    return math.atan2(matrix[1, axis], matrix[0, axis])
