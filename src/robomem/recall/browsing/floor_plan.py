"""The map as it stood at one time: walls, places, the robot, and where everything was."""

from collections import defaultdict
from datetime import datetime, timedelta
from itertools import islice

import msgspec

from robomem.memory.places.stored_maps import own_maps
from robomem.recall.browsing.cards import matching
from robomem.recall.browsing.items import Tag, tag
from robomem.recall.browsing.occupants import Occupant, occupants
from robomem.recall.browsing.overview import latest_observations
from robomem.recall.browsing.track_lines import TrackLines, track_lines
from robomem.recall.placements import present_placement
from robomem.recall.rooms import rooms
from robomem.recall.snapshot import Snapshot
from robomem.recall.track import fix_at, read_track
from robomem.records.base import Record
from robomem.records.entities import Region
from robomem.records.geometry import Position, Xy
from robomem.records.maps import OccupancyMap
from robomem.records.observations import OBSERVATION_TYPES, Observation, Sighting, Visit
from robomem.records.summaries import Summary
from robomem.records.tracks import TrackChunk

MAX_MARKERS, MAX_LISTED = 120, 40
#: The records that make up the span of the map's slider.
TIMED_TYPES: tuple[type[Record], ...] = (*OBSERVATION_TYPES, Summary, TrackChunk)
_MAX_RECORDS = 300
_BOX_MARGIN_M = 0.8
_RECENT_TRACK = timedelta(minutes=15)


class Contents(msgspec.Struct, frozen=True):
    #: Every person, and as many of the latest objects as make `MAX_LISTED`.
    listed: tuple[Occupant, ...]
    #: How many more objects were last seen there.
    more: int


class Area(msgspec.Struct, frozen=True):
    place: Tag
    #: One region for each of the places that were merged into this one.
    regions: tuple[Region, ...]
    #: True if the place has no drawn region, as is usual in a log. `regions` then holds bounding
    #: boxes of what was seen there.
    guessed: bool
    private: bool
    contents: Contents


class Marker(msgspec.Struct, frozen=True):
    entity: Tag
    where: str
    position: Position
    gone: bool


class RobotFix(msgspec.Struct, frozen=True):
    time: datetime
    position: Position
    yaw_rad: float | None


class Walls(msgspec.Struct, frozen=True, kw_only=True):
    """Where the picture of an occupancy map goes."""

    frame: str
    map_id: str
    origin_xy_yaw: tuple[float, float, float]
    width_m: float
    height_m: float
    #: It changes when the picture does.
    fingerprint: str
    doorways: tuple[tuple[Xy, Xy], ...]


class FloorPlan(msgspec.Struct, frozen=True, kw_only=True):
    walls: tuple[Walls, ...]
    areas: tuple[Area, ...]
    #: Those who were last seen in no known place.
    elsewhere: Contents
    markers: tuple[Marker, ...]
    #: The number of further matching entities, seen less recently, that have no marker.
    left_out: int
    robot: RobotFix | None
    #: The last minutes of the track before `robot`.
    recent_track: tuple[TrackLines, ...]
    #: The place of the robot's latest observation.
    here: Tag | None


def floor(snapshot: Snapshot, words: str) -> FloorPlan:
    latest = latest_observations(snapshot, _MAX_RECORDS)
    everyone = occupants(snapshot, matching(snapshot, None, words))
    by_place: dict[str | None, list[Occupant]] = defaultdict(list)
    for occupant in everyone:
        by_place[occupant.place_id].append(occupant)
    placed: list[Observation] = [o for o in (*latest, *snapshot.latest(Visit)) if o.place_id]
    fix = fix_at(snapshot, snapshot.now)
    recent = read_track(snapshot, fix.time - _RECENT_TRACK, fix.time) if fix else []
    shown = _for_markers(everyone)
    return FloorPlan(
        walls=tuple(map(_walls, own_maps(snapshot.store))),
        areas=_uncovered(snapshot, _areas(snapshot, latest, by_place)),
        elsewhere=_contents(by_place[None]),
        markers=tuple(filter(None, (_marker(snapshot, each.entity) for each in shown))),
        left_out=len(everyone) - len(shown),
        robot=RobotFix(fix.time, fix.position, fix.yaw) if fix else None,
        recent_track=track_lines(recent),
        here=tag(snapshot, max(placed, key=lambda o: o.end).place_id) if placed else None,
    )


def _walls(stored: OccupancyMap) -> Walls:
    return Walls(
        frame=stored.frame,
        map_id=stored.map_id,
        origin_xy_yaw=stored.origin_xy_yaw,
        width_m=stored.width * stored.resolution_m,
        height_m=stored.height * stored.resolution_m,
        fingerprint=stored.fingerprint,
        doorways=tuple(doorway.ends for doorway in stored.doorways),
    )


def _for_markers(everyone: list[Occupant]) -> list[Occupant]:
    """Return the latest people and objects. Neither kind can crowd out the other."""
    people = islice((each for each in everyone if each.entity.kind == "person"), MAX_MARKERS // 2)
    first = {each.entity.id: each for each in people}
    newest_first = sorted(everyone, key=lambda each: each.time, reverse=True)
    return list((first | {each.entity.id: each for each in newest_first}).values())[:MAX_MARKERS]


def _contents(found: list[Occupant]) -> Contents:
    cut = max(MAX_LISTED, sum(each.entity.kind == "person" for each in found))
    return Contents(tuple(found[:cut]), sum(not each.gone for each in found[cut:]))


def _areas(
    snapshot: Snapshot, latest: list[Observation], by_place: dict[str | None, list[Occupant]]
) -> tuple[Area, ...]:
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
                _contents([each for member in members for each in by_place[member.id]]),
            )
        )
    return tuple(areas)


def _uncovered(snapshot: Snapshot, areas: tuple[Area, ...]) -> tuple[Area, ...]:
    """Leave out the empty rooms that were found from the walls, and lie under a drawn place."""
    map_ids, now = {each.map_id for each in own_maps(snapshot.store)}, snapshot.now
    # The window is an instant, so that no time goes into reading what was seen of the rooms.
    listed = {room.place.id for i in map_ids for room in rooms(snapshot, now, now, i)}
    return tuple(
        area
        for area in areas
        if area.place.id in listed
        or area.private
        or area.contents.listed
        or area.guessed
        or not all(region.is_room and region.map_id in map_ids for region in area.regions)
    )


def _boxes_around(positions: list[Position]) -> tuple[Region, ...]:
    boxes = []
    for space in dict.fromkeys((position.frame, position.map_id) for position in positions):
        xs, ys = zip(*((p.x, p.y) for p in positions if (p.frame, p.map_id) == space), strict=True)
        left, right = min(xs) - _BOX_MARGIN_M, max(xs) + _BOX_MARGIN_M
        bottom, top = min(ys) - _BOX_MARGIN_M, max(ys) + _BOX_MARGIN_M
        boxes.append(Region(*space, ((left, top), (right, top), (right, bottom), (left, bottom))))
    return tuple(boxes)


def _marker(snapshot: Snapshot, entity: Tag) -> Marker | None:
    present = present_placement(snapshot, entity.id, is_cited=False)
    if present is None or present.position is None:
        return None
    return Marker(entity, present.where, present.position, present.state == "gone")
