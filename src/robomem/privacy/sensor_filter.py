"""Decides on a sensing node whether a percept may be spooled and published."""

from collections import deque
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from robomem.memory.places.place_names import taught_name
from robomem.memory.places.visit_tracker import FORMED_RADIUS_M
from robomem.privacy.pose_history import STALE_NS, PoseHistory, Span
from robomem.privacy.private_views import without_private_parts
from robomem.records.entities import Region
from robomem.records.geometry import Position
from robomem.records.percepts import Percept, SpeechPercept, ViewPercept
from robomem.records.privacy_rules import PrivacyRules
from robomem.records.times import NS_PER_S

#: How long a percept waits for a later pose, when there is an earlier one to go by.
_POSE_WAIT_NS = 2 * NS_PER_S
_MAX_NAMINGS = 100


class Refusal(Enum):
    PRIVATE = auto()
    #: A private place is drawn on the map, and no trusted pose says where on it the robot was.
    NO_POSE = auto()
    #: The private places are drawn only on other maps.
    NO_OUTLINES = auto()
    #: Poses may still arrive, so ask again later.
    NOT_YET = auto()


class Sensed(NamedTuple):
    """When the signal behind a percept arrived, by three clocks."""

    #: `time.monotonic_ns`.
    arrivals: Span
    wall: Span
    #: The percept's stamps if they are real dates, and otherwise the wall clock times.
    dated: Span


class _PlaceNaming(NamedTuple):
    """A statement of which place the robot is in, such as "This is the bathroom"."""

    dated_ns: int
    name: str
    position: Position | None


class SensorFilter:
    """Filters percepts without the memory node, by following poses and spoken place names
    itself.
    """

    def __init__(self) -> None:
        self.poses = PoseHistory()
        self._namings: deque[_PlaceNaming] = deque(maxlen=_MAX_NAMINGS)

    def judge(
        self, percept: Percept, sensed: Sensed, rules: PrivacyRules, map_id: str, waited_ns: int
    ) -> Percept | Refusal:
        """Return the percept, or the part of it that is not private, or why there is none."""
        stamps = _stamps(percept)
        if rules.is_paused(*sensed.wall) or rules.is_paused(*stamps):
            return Refusal.PRIVATE
        if rules.lacks_outlines(map_id):
            return Refusal.NO_OUTLINES
        rules = self._with_namings(rules)
        own = percept.viewpoint.pose if isinstance(percept, ViewPercept) else None
        is_doubted = isinstance(percept, ViewPercept) and percept.viewpoint.localisation == "poor"
        if is_doubted and rules.frames_on(map_id):
            return Refusal.NO_POSE
        if own is not None and rules.can_judge(own.position):
            positions = [own.position]
        elif rules.frames_on(map_id):
            positions = self._positions(stamps, sensed.arrivals, map_id)
            has_reached = positions and self.poses.has_reached(stamps[1], sensed.arrivals[1])
            if not has_reached and waited_ns < (_POSE_WAIT_NS if positions else STALE_NS):
                return Refusal.NOT_YET
            if not (positions and all(map(rules.can_judge, positions))):
                return Refusal.NO_POSE
        else:
            positions = []
        if any(map(rules.is_inside, positions)):
            return Refusal.PRIVATE
        name = taught_name(percept.text) if isinstance(percept, SpeechPercept) else None
        is_leaving = name is not None and not rules.is_private_name(name)
        if rules.was_told_private(*sensed.dated) and not is_leaving:
            return Refusal.PRIVATE
        if isinstance(percept, ViewPercept):
            return without_private_parts(percept, rules)
        self.overhear(percept, sensed, rules, map_id)
        return percept

    def overhear(
        self, speech: SpeechPercept, sensed: Sensed, rules: PrivacyRules, map_id: str
    ) -> None:
        """Note a spoken place name such as "This is the bathroom", as the memory node may get it
        late.
        """
        if name := taught_name(speech.text, rules.is_private_name):
            positions = self._positions(_stamps(speech), sensed.arrivals, map_id)
            self._namings.append(_PlaceNaming(sensed.dated[0], name, next(iter(positions), None)))

    def _positions(self, stamps: Span, arrivals: Span, map_id: str) -> list[Position]:
        return [replace(each, map_id=map_id) for each in self.poses.during(stamps, arrivals)]

    def _with_namings(self, rules: PrivacyRules) -> PrivacyRules:
        """Return the rules, plus the private places that the memory will derive from overheard
        names.
        """
        regions, told = list(rules.regions), list(rules.told_ns)
        for dated_ns, name, at in tuple(self._namings):
            is_private = rules.is_private_name(name)
            told.append((dated_ns, is_private and at is None))
            if is_private and at is not None:
                regions.append(Region(at.frame, at.map_id, ((at.x, at.y),), FORMED_RADIUS_M))
        return replace(rules, regions=tuple(regions), told_ns=tuple(told))


def _stamps(percept: Percept) -> Span:
    end_ns = percept.end_ns if isinstance(percept, SpeechPercept) else percept.stamp_ns
    return percept.stamp_ns, end_ns
