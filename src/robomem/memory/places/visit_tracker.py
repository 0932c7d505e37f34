"""Records the robot's visits to places, and creates and names places as it moves."""

import math
from datetime import datetime, timedelta

from msgspec.structs import replace

from robomem.memory.merge_links import link, may_link
from robomem.memory.naming import backdate, give_name, new_entity
from robomem.memory.places.name_guessing import guess_name
from robomem.memory.places.place_names import taught_name
from robomem.memory.places.regions import RegionIndex
from robomem.records.entities import Entity, Region
from robomem.records.geometry import Pose, Viewpoint
from robomem.records.ids import make_id
from robomem.records.observations import Visit
from robomem.store.entity_index import name_key
from robomem.store.store import Store

FORMED_RADIUS_M = 2.5
#: A visit ends only after the robot has been in another place this long, so that a robot on a
#: border does not flicker between two places.
_DEBOUNCE = timedelta(seconds=1)
#: The robot's place is unknown after this long without a pose.
_POSE_TIMEOUT = timedelta(seconds=60)
#: A robot without poses is assumed to stay this long in the place that someone last named.
_TAUGHT_PLACE_TIMEOUT = timedelta(minutes=10)
_WRITE_INTERVAL = timedelta(seconds=5)


class VisitTracker:
    def __init__(self, store: Store, region_index: RegionIndex, stream: str):
        self._store = store
        self._region_index = region_index
        self._stream = stream
        self._visit: Visit | None = None
        self._written_end: datetime | None = None
        self._leaving_since: datetime | None = None

    def at(self, time: datetime) -> tuple[str | None, Viewpoint]:
        """Return the robot's place id and viewpoint at a recent time."""
        visit = self._visit
        if visit is not None and time < visit.time:
            earlier = self._store.select(Visit, until=time, newest_first=True, limit=1)
            visit = earlier[0] if earlier and time <= earlier[0].end + _DEBOUNCE * 3 else None
        if visit is None or time - visit.end > (
            _POSE_TIMEOUT if visit.viewpoint.pose else _TAUGHT_PLACE_TIMEOUT
        ):
            return None, Viewpoint()
        return visit.place_id, visit.viewpoint

    def move(self, pose: Pose, time: datetime) -> None:
        """Extend the current visit or start a new one. A visit keeps the robot's latest pose."""
        visit = self._visit
        place_id = (
            self._region_index.place_containing(pose.position) or self._create_place(pose, time).id
        )
        entity_index = self._store.entity_index
        if visit is None or visit.place_id is None or abs(time - visit.end) > _POSE_TIMEOUT:
            self._begin(place_id, pose, time)
        elif time < visit.end:
            return
        elif entity_index.canonical(place_id) == entity_index.canonical(visit.place_id):
            self._leaving_since = None
            self._visit = replace(visit, end=time, viewpoint=Viewpoint(robot=pose))
            if self._written_end is None or time - self._written_end >= _WRITE_INTERVAL:
                self.flush()
        else:
            self._leaving_since = self._leaving_since or time
            if time - self._leaving_since >= _DEBOUNCE or time - visit.end > 2 * _DEBOUNCE:
                self._begin(place_id, pose, self._leaving_since)

    def flush(self) -> None:
        if self._visit is not None:
            self._store.put(self._visit)
            self._written_end = self._visit.end

    def lose_track(self) -> None:
        """End the current visit, unless its place is known only from speech, with no pose."""
        if self._visit is not None and self._visit.viewpoint.pose is not None:
            self.flush()
            self._visit = None

    def _begin(self, place_id: str, pose: Pose | None, time: datetime) -> None:
        self.flush()
        self._leaving_since = None
        # A room of the map may have been made after an older recording that shows it.
        backdate(self._store, place_id, time)
        self._visit = Visit(
            id=make_id("visit", self._stream, place_id, time),
            time=time,
            end=time,
            place_id=place_id,
            viewpoint=Viewpoint(robot=pose),
        )
        self.flush()

    def _create_place(self, pose: Pose, time: datetime) -> Entity:
        place = new_entity(self._store, "place", "place", time, self._stream, pose.xyz, time)
        region = Region(pose.frame, pose.map_id, (pose.xyz[:2],), FORMED_RADIUS_M)
        place = replace(place, region=region)
        self._store.put(place)
        return place

    def hear(self, text: str, time: datetime, utterance_id: str) -> None:
        """Name the current place if the text is a sentence such as "This is the kitchen"."""
        entity_index = self._store.entity_index
        name = taught_name(
            text,
            lambda name: (
                entity_index.named(name, "place") or entity_index.named(f"the {name}", "place")
            ),
        )
        if name is None:
            return
        here_id, viewpoint = self.at(time)
        pose = viewpoint.pose
        names = [n for n in entity_index.names(here_id) if n.source != "guessed"] if here_id else []
        if any(name_key(known.name) == name_key(name) for known in names):
            return
        namesakes = [
            p
            for p in entity_index.named(name, "place")
            if entity_index.names(p)[0].source != "guessed"
        ]
        if pose is not None:
            place_id = here_id if here_id and not names else self._create_place(pose, time).id
        elif namesakes:
            place_id = namesakes[0]
        else:
            place_id = new_entity(self._store, "place", "place", time, utterance_id).id
        give_name(self._store, place_id, name, "introduced", time, utterance_id)
        if namesakes and may_link(self._store, place_id, namesakes[0]):
            link(self._store, place_id, namesakes[0], "name", time)
        if place_id != here_id:
            self._begin(place_id, pose, max(time, self._visit.end) if self._visit else time)

    def guess_name(self, place_id: str, time: datetime) -> None:
        """Name a place after its objects, and merge it with discs of that name that it touches."""
        store, entity_index = self._store, self._store.entity_index
        known = entity_index.name(place_id)
        if (name := guess_name(store, place_id, time)) is None or name == known:
            return
        regions = self._region_index.regions()
        for other in store.entity_index.named(name, "place"):
            overlaps = any(
                _overlap(regions.get(place_id), regions.get(m)) for m in entity_index.members(other)
            )
            if overlaps and may_link(store, place_id, other):
                link(store, place_id, other, "name", time)


def _overlap(first: Region | None, second: Region | None) -> bool:
    return (
        first is not None
        and second is not None
        and (first.frame, first.map_id) == (second.frame, second.map_id)
        and len(first.points_xy) == len(second.points_xy) == 1
        and math.dist(first.points_xy[0], second.points_xy[0]) < first.radius_m + second.radius_m
    )
