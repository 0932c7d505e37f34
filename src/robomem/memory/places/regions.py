"""Looks up the places whose regions contain a position."""

import math

import numpy as np

from robomem.records.entities import Entity, Region
from robomem.records.geometry import Position
from robomem.store.store import Store

_PRECEDENCE = {"user": 0, "introduced": 1}


class RegionIndex:
    def __init__(self, store: Store):
        self._store = store
        self._entities = store.mirror(Entity)
        self._regions: dict[str, Region] = {}

    def regions(self) -> dict[str, Region]:
        for before, after in self._entities.refresh():
            if before is not None:
                self._regions.pop(before.id, None)
            if after is not None and after.region is not None:
                self._regions[after.id] = after.region
        return self._regions

    def place_containing(self, position: Position | None) -> str | None:
        """Return the place that contains a position, or None.

        A place that a user drew wins over one named aloud, which wins over one created
        automatically. Among equals, the smallest wins.
        """
        if position is None:
            return None
        around = {
            place_id: key
            for place_id, region in self.regions().items()
            if (key := _containment_key(region, position)) is not None
        }
        return min(around, key=lambda p: (self._precedence(p), around[p], p), default=None)

    def around(self, position: Position | None) -> list[str]:
        """Return every place that contains a position, such as both a room and its flat."""
        regions = self.regions().items() if position else ()
        return [
            place for place, region in regions if position and _containment_key(region, position)
        ]

    def _precedence(self, place_id: str) -> int:
        names = self._store.entity_index.names(place_id)
        return _PRECEDENCE.get(names[0].source, 2) if names else 2


def _containment_key(region: Region, position: Position) -> tuple[float, float] | None:
    """Return a sort key for a region that contains the position, or None if it does not.

    The key is the region's area, then the distance to its centre if it is a circle.
    """
    if (region.frame, region.map_id) != (position.frame, position.map_id):
        return None
    point = position.x, position.y
    if len(region.points_xy) == 1:
        distance_m = math.dist(region.points_xy[0], point)
        return (math.pi * region.radius_m**2, distance_m) if distance_m <= region.radius_m else None
    # OpenCV is imported here because it loads slowly, and most logs have no polygons.
    import cv2

    polygon = np.array(region.points_xy, dtype=np.float32)
    inside = cv2.pointPolygonTest(polygon, point, measureDist=False) >= 0
    return (cv2.contourArea(polygon), 0.0) if inside else None
