"""Looks up the places whose regions contain a position."""

import math
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from robomem.memory.places.stored_maps import map_id_translator
from robomem.records.entities import Region
from robomem.records.geometry import Position, Xy
from robomem.store.reader import StoreReader

_DRAWN, _TAUGHT, _ROOM, _AUTOMATIC = range(4)
_RANKS = {"user": _DRAWN, "introduced": _TAUGHT}
#: A point in no place belongs to a room this near: it is in a doorway, a wall or a cupboard.
_NEAR_ROOM_M = 0.7
_SAMPLE_M, _MAX_SAMPLES_A_SIDE = 0.1, 300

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
            depth_m = _depth_m(region, point)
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


def _depth_m(region: Region, point: Xy) -> float:
    if len(region.points_xy) == 1:
        return region.radius_m - math.dist(region.points_xy[0], point)
    # OpenCV is imported here because it loads slowly, and most logs have no polygons.
    import cv2

    around_point = (np.array(region.points_xy) - point).astype(np.float32)
    return cv2.pointPolygonTest(around_point, (0.0, 0.0), measureDist=True)


def area_m2(region: Region) -> float:
    points = region.points_xy
    if len(points) == 1:
        return math.pi * region.radius_m**2
    edges = zip(points, points[1:] + points[:1], strict=True)
    return abs(sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in edges)) / 2


def covers(region: Region, xy: np.ndarray) -> np.ndarray:
    """Return whether each of an array of points, of shape (..., 2), is in the region."""
    corners = np.array(region.points_xy)
    low, high = corners.min(axis=0) - region.radius_m, corners.max(axis=0) + region.radius_m
    result = ((xy >= low) & (xy <= high)).all(axis=-1)
    x, y = xy[result].T
    if len(corners) == 1:
        is_inside = np.hypot(x - corners[0, 0], y - corners[0, 1]) <= region.radius_m
    else:
        is_inside = np.zeros(len(x), bool)
        for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
            if y0 != y1:
                is_inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    result[result] = is_inside
    return result


def points_in(region: Region) -> np.ndarray:
    """Return evenly spread points of a region, with shape (n, 2). There is at least one."""
    corners = np.array(region.points_xy)
    low, high = corners.min(axis=0) - region.radius_m, corners.max(axis=0) + region.radius_m
    step_m = max(_SAMPLE_M, (high - low).max() / _MAX_SAMPLES_A_SIDE)
    axes = (
        np.arange(start + step_m / 2, stop, step_m) for start, stop in zip(low, high, strict=True)
    )
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    inside = points[covers(region, points)]
    return inside if len(inside) else corners[:1]


def centre_xy(region: Region) -> Xy:
    """Return the mean of a region's corners, or for a room the point furthest from its walls."""
    if not region.is_room:
        x, y = map(fmean, zip(*region.points_xy, strict=True))
        return x, y
    # The mean may lie outside an L-shaped room.
    points = points_in(region)
    mean = points.mean(axis=0)
    candidates = [mean, *points[:: max(1, len(points) // 200)]]
    x, y = max(candidates, key=lambda p: _depth_m(region, p) - 0.2 * math.dist(p, mean)).tolist()
    return x, y
