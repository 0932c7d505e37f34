"""Looks up the places whose regions contain a position."""

import numpy as np
from msgspec.structs import replace

from robomem.memory.places.stored_maps import map_id_translator
from robomem.records.entities import Region
from robomem.records.geometry import Position
from robomem.records.region_geometry import area_m2, covers, signed_distance_m
from robomem.store.reader import StoreReader

_DRAWN, _TAUGHT, _ROOM, _AUTOMATIC = range(4)
_RANKS = {"user": _DRAWN, "introduced": _TAUGHT}
#: A point in no place belongs to a room this near: it is in a doorway, a wall or a cupboard.
_NEAR_ROOM_M = 0.7

Box = tuple[float, float, float, float]


class RegionIndex:
    def __init__(self, store: StoreReader):
        self._store = store
        self._boxes: dict[str, tuple[Region, Box]] = {}

    def regions(self) -> dict[str, Region]:
        """Return each place's region, with this robot's id for its map."""
        entity_index, local_id = self._store.entity_index, map_id_translator(self._store)
        places = filter(None, map(entity_index.get, entity_index.labelled("place")))
        return {
            place.id: region if map_id == region.map_id else replace(region, map_id=map_id)
            for place in places
            if (region := place.region)
            for map_id in [local_id(place.origin, region.map_id)]
        }

    def place_containing(self, position: Position | None) -> str | None:
        """Return the place that contains a position, or None.

        A place that a user drew wins over one named aloud, then comes a room of the map, and last a
        disc that was created automatically. Among equals, the smallest wins.
        """
        if position is None:
            return None
        point, keys = (position.x, position.y), []
        for place_id, region in self._in_space(position.frame, position.map_id).items():
            left, bottom, right, top = self._box(place_id, region)
            if not (left <= position.x <= right and bottom <= position.y <= top):
                continue
            depth_m = signed_distance_m(region, point)
            if depth_m >= (-_NEAR_ROOM_M if region.is_room else 0):
                rank, outside_m = self._rank(place_id, region), max(-depth_m, 0)
                keys.append((rank, outside_m, area_m2(region), -depth_m, place_id))
        return min(keys)[-1] if keys else None

    def places_at(self, frame: str, map_id: str, xy: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Return the places that win any of n points, and each point's index into them, or -1."""
        regions, index = self._in_space(frame, map_id), np.full(len(xy), -1)
        winners: list[str] = []
        for place_id in sorted(
            regions, key=lambda p: (self._rank(p, regions[p]), area_m2(regions[p]), p)
        ):
            if (is_won := covers(regions[place_id], xy) & (index < 0)).any():
                index[is_won] = len(winners)
                winners.append(place_id)
        return winners, index

    def _box(self, place_id: str, region: Region) -> Box:
        """Return a box around all that may belong to the place. A building has many rooms."""
        if (cached := self._boxes.get(place_id)) is None or cached[0] is not region:
            (xs, ys), margin_m = zip(*region.points_xy, strict=True), region.radius_m + _NEAR_ROOM_M
            box = min(xs) - margin_m, min(ys) - margin_m, max(xs) + margin_m, max(ys) + margin_m
            cached = self._boxes[place_id] = region, box
        return cached[1]

    def _in_space(self, frame: str, map_id: str) -> dict[str, Region]:
        return {p: r for p, r in self.regions().items() if (r.frame, r.map_id) == (frame, map_id)}

    def _rank(self, place_id: str, region: Region) -> int:
        if region.is_room:
            return _ROOM
        names = self._store.entity_index.names(place_id)
        return _RANKS.get(names[0].source, _AUTOMATIC) if names else _AUTOMATIC
