"""Makes places of the rooms that were found in a map, and keeps their ids and names as it changes.

The outline of a private place is never edited. When its room grows, another outline is added to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from robomem.memory.merge_links import are_kept_apart, link
from robomem.memory.naming import backdate, new_entity
from robomem.memory.places.name_guessing import guess_name
from robomem.memory.places.reassignment import move_to_place, own_position
from robomem.memory.places.regions import RegionIndex
from robomem.memory.places.user_places import drawn_place_id
from robomem.memory.places.visit_tracker import FORMED_RADIUS_M
from robomem.records.entities import Entity, Name, Region
from robomem.records.episodes import Evidence
from robomem.records.observations import OBSERVATION_TYPES, Observation
from robomem.records.region_geometry import area_m2, covers, points_in
from robomem.store.entity_index import name_key
from robomem.store.peers import belongs_to_a_peer
from robomem.store.privacy_rules import read_rules
from robomem.store.store import Store

#: An old and a new outline may be one room if they share this much of the smaller one.
_MIN_SHARE = 0.3
#: An outline that matches the stored one this well is not stored, so that noise writes nothing.
_UNCHANGED_IOU = 0.97
_MIN_PRIVATE_GROWTH_M2 = 0.5


@dataclass(eq=False)
class _Outline:
    region: Region
    #: The place that has this outline.
    place_id: str | None = None

    @cached_property
    def points(self) -> np.ndarray:
        return points_in(self.region)

    @cached_property
    def area_m2(self) -> float:
        return area_m2(self.region)

    @cached_property
    def _bounds(self) -> tuple[float, ...]:
        return (*self.points.min(axis=0).tolist(), *self.points.max(axis=0).tolist())

    def shared_m2(self, other: "_Outline") -> float:
        one, two = self._bounds, other._bounds
        if one[0] > two[2] or two[0] > one[2] or one[1] > two[3] or two[1] > one[3]:
            return 0.0
        return self.area_m2 * float(covers(other.region, self.points).mean())

    def iou(self, other: "_Outline") -> float:
        shared_m2 = self.shared_m2(other)
        return shared_m2 and shared_m2 / (self.area_m2 + other.area_m2 - shared_m2)

    def is_mostly_in(self, other: "_Outline") -> bool:
        return self.shared_m2(other) >= self.area_m2 / 2


def overlap_iou(one: Region, other: Region) -> float:
    is_comparable = (one.frame, one.map_id) == (other.frame, other.map_id)
    return _Outline(one).iou(_Outline(other)) if is_comparable else 0.0


def update_rooms(store: Store, outlines: Sequence[Region], time: datetime) -> None:
    """Store the rooms of one map. Call it in a transaction."""
    if outlines:
        _RoomUpdate(store, outlines, time).run()


class _RoomUpdate:
    def __init__(self, store: Store, outlines: Sequence[Region], time: datetime):
        self._store = store
        self._time = time
        self._space = outlines[0].frame, outlines[0].map_id
        self._new = [_Outline(region) for region in outlines]
        self._private_ids = read_rules(store).place_ids
        #: The places whose records may now lie in another place.
        self._changed: set[str] = set()

    def run(self) -> None:
        old = {p.id: _Outline(r, p.id) for p, r in self._own_places() if r.is_room}
        public = {i: each for i, each in old.items() if i not in self._private_ids}
        private = {i: each for i, each in old.items() if i in self._private_ids}
        new = [each for each in self._new if not self._follow_private(each, private, public)]
        new = [each for each in new if not self._joins_named_rooms(each, public)]
        left = self._match(public, new)
        for each in new:
            each.place_id = each.place_id or self._create(each.region)
        for place_id, outline in left.items():
            best = max(new, key=outline.shared_m2, default=None)
            if best and best.place_id and outline.shared_m2(best) >= _MIN_SHARE * outline.area_m2:
                self._absorb(place_id, best.place_id)
        self._absorb_discs()
        self._reassign_records()

    def _own_places(self) -> list[tuple[Entity, Region]]:
        entity_index = self._store.entity_index
        places = (entity_index[i] for i in sorted(entity_index.labelled("place")))
        return [
            (place, region)
            for place in places
            if (region := place.region)
            and (region.frame, region.map_id) == self._space
            and not belongs_to_a_peer(self._store, place)
        ]

    def _given_names(self, place_id: str) -> list[Name]:
        return [n for n in self._store.entity_index.names(place_id) if n.source != "guessed"]

    def _named_at(self, place_id: str) -> np.ndarray:
        """Return the points where the robot stood as it was told the place's name."""
        said = (name.observation_id for name in self._given_names(place_id))
        poses = (
            each.viewpoint.pose for each in self._store.get_many(filter(None, said), Observation)
        )
        points = [p.xyz[:2] for p in poses if p and (p.frame, p.map_id) == self._space]
        return np.array(points, float).reshape(-1, 2)

    def _follow_private(
        self, new: _Outline, private: dict[str, _Outline], public: dict[str, _Outline]
    ) -> bool:
        """Return whether the outline is that of a private room, and extend the room if it grew."""
        own = [
            each for each in private.values() if each.is_mostly_in(new) or new.is_mostly_in(each)
        ]
        if not own or not (place_id := own[0].place_id):
            return False
        # If a wall went missing from the map, the public room beyond it stays as it was.
        if not any(each.is_mostly_in(new) for each in public.values()):
            new.place_id = place_id
            is_covered = np.any([covers(each.region, new.points) for each in private.values()], 0)
            if (1 - is_covered.mean()) * new.area_m2 >= _MIN_PRIVATE_GROWTH_M2:
                self._merge(self._create(new.region), place_id)
        return True

    def _joins_named_rooms(self, new: _Outline, public: dict[str, _Outline]) -> bool:
        inside = [i for i, each in public.items() if each.is_mostly_in(new)]
        return any(are_kept_apart(self._store, i, j) for i in inside for j in inside if i < j)

    def _match(self, public: dict[str, _Outline], new: list[_Outline]) -> dict[str, _Outline]:
        """Give stored rooms their new outlines, and return those that got none."""
        pairs = []
        for place_id, old in public.items():
            named_at, is_named = self._named_at(place_id), bool(self._given_names(place_id))
            for each in new:
                if old.shared_m2(each) >= _MIN_SHARE * min(old.area_m2, each.area_m2):
                    # When a room turns out to be two, its name stays where it was said.
                    has_name = bool(covers(each.region, named_at).any())
                    rank = has_name, is_named and old.is_mostly_in(each), old.iou(each)
                    pairs.append((rank, place_id, each))
        left = dict(public)
        for (*_, iou), place_id, each in sorted(pairs, key=lambda pair: pair[0], reverse=True):
            if place_id in left and each.place_id is None:
                each.place_id = left.pop(place_id).place_id
                if iou < _UNCHANGED_IOU:
                    self._set_region(place_id, each.region)
        return left

    def _create(self, region: Region) -> str:
        store, cause = self._store, [self._store.robot, region.map_id, region.points_xy]
        # A room that once had this outline may since have been redrawn, or merged into another.
        while (place := new_entity(store, "place", "place", self._time, *cause)).region or (
            store.entity_index.links(place.id)
        ):
            cause.append(place.id)
        store.put(replace(place, region=region))
        return place.id

    def _set_region(self, place_id: str, region: Region | None) -> None:
        self._store.put(replace(self._store.entity_index[place_id], region=region))
        self._changed.add(place_id)

    def _merge(self, place_id: str, room_id: str) -> None:
        # The merge holds for as long as the place has existed, as the room was always there.
        since = self._store.entity_index[place_id].time
        link(self._store, place_id, room_id, "likeness", since)
        backdate(self._store, room_id, since)

    def _absorb(self, place_id: str, room_id: str) -> None:
        """Make a place part of a room, unless they have different names or were split."""
        if are_kept_apart(self._store, place_id, room_id):
            return
        members = self._store.entity_index.members(place_id)
        has_a_room = any(self._is_room(member) for member in members if member != place_id)
        if not has_a_room:
            self._merge(place_id, room_id)
        elif room_id not in members and self._given_names(place_id):
            return
        if place_id not in self._private_ids:
            self._set_region(place_id, None)

    def _is_room(self, place_id: str) -> bool:
        place = self._store.entity_index.get(place_id)
        return bool(place and place.region and place.region.is_room)

    def _is_disc(self, place_id: str) -> bool:
        """Return whether a place is one that the robot formed around itself, with no map."""
        place = self._store.entity_index.get(place_id)
        if place is None or place.region is None or place.region.radius_m != FORMED_RADIUS_M:
            return False
        names = self._given_names(place_id)
        return all(drawn_place_id(name.name, place.origin) != place_id for name in names)

    def _absorb_discs(self) -> None:
        entity_index, discs = self._store.entity_index, dict[str, list[str]]()
        for place, region in self._own_places():
            others = filter(None, map(entity_index.get, entity_index.members(place.id)))
            if not self._is_disc(place.id) or any(
                each.region and not (each.region.is_room or self._is_disc(each.id))
                for each in others
            ):
                continue
            # A disc ignores walls, so its name may have been said in another room than its centre.
            said = self._named_at(place.id)
            anchor = np.vstack([said[covers(region, said)], region.points_xy])[:1]
            rooms = (each.place_id for each in self._new if covers(each.region, anchor).any())
            if room_id := next(rooms, None):
                discs.setdefault(room_id, []).append(place.id)
        for room_id, place_ids in discs.items():
            # Two names in one room, as in an open-plan flat, stay two places.
            names = {name_key(n.name) for i in place_ids for n in self._given_names(i)[:1]}
            for place_id in place_ids:
                if len(names) < 2 or not self._given_names(place_id):
                    self._absorb(place_id, room_id)

    def _reassign_records(self) -> None:
        store, regions, touched = self._store, RegionIndex(self._store), set[str]()
        # What was sensed in a private place stays with it, so that forgetting the place finds it.
        about = sorted(self._changed - self._private_ids)
        for record in store.select(*OBSERVATION_TYPES, Evidence, about=about) if about else ():
            assert isinstance(record, Observation | Evidence)
            place_id = regions.place_containing(own_position(store, record))
            if place_id and record.place_id in self._changed and place_id != record.place_id:
                move_to_place(store, record, place_id)
                touched.update((place_id, record.place_id))
        for place_id in sorted({store.entity_index.canonical(i) for i in touched}):
            if guess := guess_name(store, place_id):
                names = store.entity_index.names(place_id)
                wrong = [n for n in names if n.name != guess and not n.observation_id]
                store.delete(*(name.id for name in wrong if name.origin == store.robot))
