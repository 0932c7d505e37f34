"""The space that a thing takes up, and the geometry of spatial relations. z points up."""

import math
from dataclasses import dataclass

from robomem.records.geometry import Position, Xy

#: Depth noise and loose boxes make an edge uncertain by about this much.
_TOLERANCE_M = 0.05
#: A larger vertical gap is probably another storey.
_MAX_OVERHEAD_M = 2.0
#: A thing is to one side from about 27 degrees off the line of sight.
_MIN_SIDEWAYS_SLOPE = 0.5


@dataclass(frozen=True)
class Extent:
    """An upright cylinder, since a camera measures a thing's width and height but not its depth."""

    centre: Position
    radius_m: float = 0.0
    #: It is infinite for a spot on the floor plan, which then has no height to compare.
    half_height_m: float = 0.0

    @classmethod
    def of_size(cls, centre: Position, size_m: tuple[float, float] | None) -> "Extent":
        return cls(centre, size_m[0] / 2, size_m[1] / 2) if size_m else cls(centre)

    @classmethod
    def column(cls, centre: Position, radius_m: float = 0.0) -> "Extent":
        return cls(centre, radius_m, math.inf)

    @property
    def is_column(self) -> bool:
        return math.isinf(self.half_height_m)

    @property
    def bottom_m(self) -> float:
        return self.centre.z - self.half_height_m

    @property
    def top_m(self) -> float:
        return self.centre.z + self.half_height_m

    def shares_map_with(self, other: "Extent") -> bool:
        return self.centre.distance_m(other.centre) is not None

    def floor_distance_m(self, other: "Extent") -> float:
        return math.hypot(self.centre.x - other.centre.x, self.centre.y - other.centre.y)

    def distance_m(self, other: "Extent") -> float:
        """Return the distance between the centres, along the floor if either is a column."""
        rise_m = 0.0 if self.is_column or other.is_column else self.centre.z - other.centre.z
        return math.hypot(self.floor_distance_m(other), rise_m)

    def gap_m(self, other: "Extent") -> float:
        """Return the distance between the nearest points, which is 0 if the two overlap."""
        across_m = self.floor_distance_m(other) - self.radius_m - other.radius_m
        up_m = abs(self.centre.z - other.centre.z) - self.half_height_m - other.half_height_m
        return math.hypot(max(across_m, 0.0), max(up_m, 0.0))

    def rests_on(self, other: "Extent") -> bool:
        return (
            self.radius_m < other.radius_m
            and self.floor_distance_m(other) <= other.radius_m
            and self.centre.z > other.centre.z
            and abs(self.bottom_m - other.top_m) <= _TOLERANCE_M
        )

    def is_inside(self, other: "Extent") -> bool:
        return (
            self.floor_distance_m(other) + self.radius_m < other.radius_m
            and other.bottom_m - _TOLERANCE_M <= self.bottom_m < other.top_m - _TOLERANCE_M
        )

    def is_below(self, other: "Extent") -> bool:
        """Return whether it is lower than the other, and the footprint of one covers the other.

        It may be within the other's extent, as a bag is between the legs of a table.
        """
        if self.is_column or other.is_column:
            return False
        return (
            self.floor_distance_m(other) <= max(self.radius_m, other.radius_m, 4 * _TOLERANCE_M)
            and self.top_m <= other.centre.z
            and other.centre.z - self.centre.z > _TOLERANCE_M
            and other.bottom_m - self.top_m <= _MAX_OVERHEAD_M
        )

    def lies_towards(self, direction: Xy, other: "Extent", *, is_sideways: bool) -> bool:
        """Return whether it lies in a direction from the other. `direction` is a unit vector."""
        dx, dy = self.centre.x - other.centre.x, self.centre.y - other.centre.y
        along_m = dx * direction[0] + dy * direction[1]
        off_m = abs(dx * direction[1] - dy * direction[0])
        slope = _MIN_SIDEWAYS_SLOPE if is_sideways else 1.0
        return along_m >= max(_TOLERANCE_M, other.radius_m / 2, slope * off_m)


def line_of_sight(viewpoint: Position, target: Position) -> Xy | None:
    """Return the unit vector along the floor to a target. None if it has no clear direction."""
    if viewpoint.distance_m(target) is None:
        return None
    dx, dy = target.x - viewpoint.x, target.y - viewpoint.y
    length_m = math.hypot(dx, dy)
    return (dx / length_m, dy / length_m) if length_m > _TOLERANCE_M else None
