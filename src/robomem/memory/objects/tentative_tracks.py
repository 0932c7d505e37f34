"""Decides whether a detection that matches no known object is a new object or a false positive."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from robomem.memory.objects.association import distance_m, same_spot_m, spot_radius_m
from robomem.memory.objects.known_objects import KnownObject
from robomem.memory.objects.relations import FURNITURE, SURFACES
from robomem.memory.view_context import ViewContext
from robomem.records.boxes import fraction_inside, iou, touches_border
from robomem.records.geometry import Position
from robomem.records.percepts import CONFIRM_SCORE, CONFIRM_SCORE_SUM, SeenObject

#: The total confidence that confirms a new object when its detections agree on a map position. It
#: is lower than `CONFIRM_SCORE_SUM` in `records.percepts`, which applies without positions.
_MIN_TOTAL_AT_POSITION = 1.3
_TENTATIVE_TIMEOUT = timedelta(minutes=2)
#: A weaker box that a table's box overlaps is more likely the table itself, under another class.
_MIN_SCORE_ON_SURFACE = 0.5
_PLANT, _POTS = "potted plant", ("vase", "bowl")


def is_cut_off(seen: SeenObject, context: ViewContext) -> bool:
    return touches_border(seen.xyxy, context.view.width, context.view.height)


def may_be_far_end(known: KnownObject, seen: SeenObject, context: ViewContext) -> bool:
    """Return whether a box that the image border cuts off may show the far end of an object."""
    apart_m, radius_m = distance_m(known, seen, context), spot_radius_m(known, seen)
    return apart_m is not None and is_cut_off(seen, context) and radius_m < apart_m < 2 * radius_m


def adjusted_score(seen: SeenObject, context: ViewContext) -> float:
    """Return the detection's score, lowered if the image border cuts the object off."""
    return seen.score * (0.7 if is_cut_off(seen, context) else 1.0)


@dataclass(eq=False)
class TentativeTrack:
    label: str
    position: Position
    since: datetime
    time: datetime
    total: float = 0.0
    #: The latest detection at this position that had an appearance embedding.
    embedded: SeenObject | None = None


class TentativeTracks:
    """Accumulates evidence for possible new objects until they are confirmed.

    Detections are grouped by map position, since a turning robot soon loses image tracks.
    """

    def __init__(self) -> None:
        self._recent: list[TentativeTrack] = []

    def add(self, context: ViewContext, seen: SeenObject) -> TentativeTrack | None:
        position = context.position(seen.camera_xyz)
        if position is None or seen.camera_xyz is None or seen.label == "person":
            return None
        self._recent = [
            track for track in self._recent if abs(context.time - track.time) <= _TENTATIVE_TIMEOUT
        ]
        radius_m = same_spot_m(max(seen.size_m or [0.0]), seen.camera_xyz[2])
        near = [
            tentative
            for tentative in self._recent
            if tentative.label == seen.label
            and tentative.time != context.time
            and (apart_m := tentative.position.distance_m(position)) is not None
            and apart_m <= radius_m
        ]
        if not near:
            self._recent.append(TentativeTrack(seen.label, position, context.time, context.time))
        # Add to the strongest track nearby, so that a duplicate box does not split an object's
        # evidence.
        tentative = max(near, key=lambda each: each.total) if near else self._recent[-1]
        tentative.position, tentative.time = position, context.time
        tentative.total += adjusted_score(seen, context)
        if seen.appearance is not None:
            tentative.embedded = seen
        return tentative

    def drop(self, tentative: TentativeTrack | None) -> None:
        if tentative in self._recent:
            self._recent.remove(tentative)


def is_convincing(
    seen: SeenObject, context: ViewContext, track_total: float, tentative: TentativeTrack | None
) -> bool:
    if tentative is None:
        return track_total >= CONFIRM_SCORE_SUM or seen.score >= CONFIRM_SCORE
    return (
        tentative.total >= _MIN_TOTAL_AT_POSITION or adjusted_score(seen, context) >= CONFIRM_SCORE
    )


def is_duplicate_box(seen: SeenObject, placed: Collection[SeenObject]) -> bool:
    """Return whether a detection is a second box on one of the `placed`, identified objects."""
    for other in placed:
        # A dish can fill the box of the table that it stands on.
        if _bears(seen, other) or _bears(other, seen) or _is_behind(seen, other):
            continue
        inside = max(fraction_inside(seen.xyxy, other.xyxy), fraction_inside(other.xyxy, seen.xyxy))
        if iou(seen.xyxy, other.xyxy) > 0.7 or (seen.label == other.label and inside > 0.85):
            return True
    return False


def _bears(below: SeenObject, above: SeenObject) -> bool:
    is_clear = min(below.score, above.score) >= _MIN_SCORE_ON_SURFACE
    return is_clear and below.label in SURFACES and above.label not in FURNITURE


def _is_behind(one: SeenObject, other: SeenObject) -> bool:
    """Return whether two boxes are further apart in depth than one object could reach."""
    if not (one.camera_xyz and other.camera_xyz and one.size_m and other.size_m):
        return False
    ranges_m = one.camera_xyz[2], other.camera_xyz[2]
    return abs(ranges_m[0] - ranges_m[1]) > same_spot_m(
        2 * max(*one.size_m, *other.size_m), max(ranges_m)
    )


def is_pot(seen: SeenObject, context: ViewContext) -> bool:
    """Return whether a detection is a plant's pot, which detectors report as a vase or bowl."""
    plants = (other for other in context.view.objects if other.label == _PLANT)
    return seen.label in _POTS and any(_adjoins(seen, plant) for plant in plants)


def _adjoins(part: SeenObject, whole: SeenObject) -> bool:
    if part.camera_xyz and whole.camera_xyz and whole.size_m:
        return math.dist(part.camera_xyz, whole.camera_xyz) <= 0.8 * max(whole.size_m)
    return fraction_inside(part.xyxy, whole.xyxy) > 0.7


def is_mislabelled_part(
    seen: SeenObject, context: ViewContext, objects: Collection[KnownObject]
) -> bool:
    """Return whether a detection is a mislabelled part of a known object.

    For example, the end of a table is often detected as a chair.
    """
    extent_m = max(seen.size_m or [0.0])
    for known in objects:
        apart_m = distance_m(known, seen, context)
        if known.gone or known.dismissed or known.answers_to(seen.label):
            continue
        if apart_m is None or apart_m > known.extent_m:
            continue
        if known.label == _PLANT and seen.label in _POTS and apart_m <= 0.7 * known.extent_m:
            return True
        similar_size = 0.4 * known.extent_m <= extent_m <= 2.5 * known.extent_m
        if similar_size and apart_m <= 0.5 * known.extent_m and is_cut_off(seen, context):
            return True
    return False
