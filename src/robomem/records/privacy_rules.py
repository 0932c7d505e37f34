"""What a user has asked not to be recorded, as a value that any node can hold and apply."""

import math
import re
import unicodedata

import msgspec

from robomem.records.entities import Region
from robomem.records.geometry import Position
from robomem.records.logs import LogLine
from robomem.records.region_geometry import signed_distance_m
from robomem.records.times import NS_PER_S, to_ns

#: A robot without poses that is told which place it is in is assumed to stay there for this long.
_REPORTED_PLACE_TIMEOUT_NS = 600 * NS_PER_S

_LEADING_WORDS = re.compile(r"^\W*(?:(?:in|inside|at|the|an?|our|my|your)[\W_]+(?=\w))+")


def missing_outlines_message(map_id: str) -> str:
    """Say why nothing is recorded on a map that `lacks_outlines`, and how to mend that."""
    return (
        f"the private places are not drawn on the map {map_id!r}; draw them there with"
        " `robomem place add`, or draw any other place if this map has no private ones"
    )


def place_key(name: str) -> str:
    """Normalise a place name by dropping its article, case, accents, spaces and punctuation.

    "The Wash-Room", "in the washroom" and "washroom" have the same key.
    """
    folded = unicodedata.normalize("NFKD", name).casefold()
    letters = "".join(each for each in folded if not unicodedata.combining(each))
    return re.sub(r"[\W_]+", "", _LEADING_WORDS.sub("", letters)) or folded.strip()


class PrivacyRules(msgspec.Struct, frozen=True, kw_only=True):
    #: Each pause's start and end in wall-clock time, oldest first. An ongoing pause has 0 as its
    #: end.
    pauses_ns: tuple[tuple[int, int], ...] = ()
    #: The private places: their ids (merged ones included), outlines, and `place_key` names.
    place_ids: frozenset[str] = frozenset()
    regions: tuple[Region, ...] = ()
    names: frozenset[str] = frozenset()
    #: The time of each recent change of place, with True if the robot had no pose and was told that
    #: it had entered a private place.
    told_ns: tuple[tuple[int, bool], ...] = ()
    #: The maps on which the user has drawn a place. Empty unless this robot has a private outline.
    drawn_map_ids: frozenset[str] = frozenset()

    def is_paused(self, start_ns: int, end_ns: int) -> bool:
        """Return whether a pause overlaps this span."""
        return any(
            first <= end_ns and (not last or start_ns <= last) for first, last in self.pauses_ns
        )

    def is_private_name(self, name: str | None) -> bool:
        return bool(name and self.names) and place_key(name or "") in self.names

    def is_inside(self, position: Position | None, margin_m: float = 0.0) -> bool:
        """Return whether a point is in a private place, at least `margin_m` from its edge."""
        return position is not None and any(
            signed_distance_m(region, (position.x, position.y)) >= margin_m
            for region in self.regions
            if _is_comparable(region, position)
        )

    def excludes_line(self, line: LogLine) -> bool:
        """Return whether a log line is from a private place or a pause."""
        return (
            self.is_private_name(line.place)
            or line.place in self.place_ids
            or self.is_inside(line.position)
            or self.is_paused(to_ns(line.time), to_ns(line.end or line.time))
        )

    def frames_on(self, map_id: str) -> list[str]:
        """Return the frames in which private places are drawn on this map."""
        return sorted({region.frame for region in self.regions if region.map_id == map_id})

    def lacks_outlines(self, map_id: str) -> bool:
        """Return whether this map may show private rooms that are drawn only on another map.

        A rebuilt map cannot be told from another floor, so nothing is recorded on a new map until
        the user has drawn a place on it.
        """
        return bool(self.drawn_map_ids) and map_id not in self.drawn_map_ids

    def can_judge(self, position: Position) -> bool:
        """Return False if the point's map has private places, but none in the point's frame."""
        return not self.frames_on(position.map_id) or any(
            _is_comparable(region, position) for region in self.regions
        )

    def may_be_inside(self, position: Position) -> bool:
        """Return whether a point is in a private place, or cannot be compared with them."""
        return (
            self.is_inside(position)
            or self.lacks_outlines(position.map_id)
            or not self.can_judge(position)
        )

    def was_told_private(self, start_ns: int, end_ns: int) -> bool:
        """Return whether a robot without poses was in a private place during this span."""
        told = sorted(self.told_ns)
        next_ns = [*(at_ns for at_ns, _ in told[1:]), math.inf]
        return any(
            is_private
            and at_ns <= end_ns
            and start_ns < min(left_ns, at_ns + _REPORTED_PLACE_TIMEOUT_NS)
            for (at_ns, is_private), left_ns in zip(told, next_ns, strict=False)
        )


def _is_comparable(region: Region, position: Position) -> bool:
    """Return whether the region and the position are in the same map and frame.

    `map`, `/map` and `robot1/map` count as one frame, so that another spelling cannot bypass a
    private region.
    """
    first, second = (f"/{frame.strip('/ ').casefold()}" for frame in (region.frame, position.frame))
    return region.map_id == position.map_id and (first.endswith(second) or second.endswith(first))
