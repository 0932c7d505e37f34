"""Whether a detection that fits no known object is a new one."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from robomem.memory.objects.association import distance_m, same_spot_m
from robomem.memory.objects.known_objects import KnownObject
from robomem.memory.view_context import ViewContext
from robomem.records.boxes import iou, share_inside, touches_border
from robomem.records.geometry import Position
from robomem.records.percepts import CONVINCING_SCORE, CONVINCING_TOTAL, SeenObject

#: A smaller total will do from looks that agree on its spot in the map.
_CONVINCING_AT_A_SPOT = 1.3
_KEEP_GLIMPSES = timedelta(minutes=2)
_PLANT, _POTS = "potted plant", ("vase", "bowl")


def is_cut_off(seen: SeenObject, look: ViewContext) -> bool:
    return touches_border(seen.xyxy, look.view.width, look.view.height)


def credence(seen: SeenObject, look: ViewContext) -> float:
    """Part of a thing is easily taken for another."""
    return seen.score * (0.7 if is_cut_off(seen, look) else 1.0)


@dataclass(eq=False)
class TentativeTrack:
    label: str
    position: Position
    since: datetime
    time: datetime
    total: float = 0.0
    #: The latest detection here that had an appearance.
    embedded: SeenObject | None = None


class TentativeTracks:
    """Adds up detections by their spot, since a turning robot keeps few tracks for long."""

    def __init__(self) -> None:
        self._recent: list[TentativeTrack] = []

    def add(self, look: ViewContext, seen: SeenObject) -> TentativeTrack | None:
        position = look.position(seen.camera_xyz)
        if position is None or seen.camera_xyz is None or seen.label == "person":
            return None
        self._recent = [g for g in self._recent if abs(look.time - g.time) <= _KEEP_GLIMPSES]
        radius_m = same_spot_m(max(seen.size_m or [0.0]), seen.camera_xyz[2])
        near = [
            glimpse
            for glimpse in self._recent
            if glimpse.label == seen.label
            and glimpse.time != look.time
            and (apart_m := glimpse.position.distance_m(position)) is not None
            and apart_m <= radius_m
        ]
        if not near:
            self._recent.append(TentativeTrack(seen.label, position, look.time, look.time))
        # The strongest, or a second box round one thing would divide its evidence.
        glimpse = max(near, key=lambda each: each.total) if near else self._recent[-1]
        glimpse.position, glimpse.time = position, look.time
        glimpse.total += credence(seen, look)
        if seen.appearance is not None:
            glimpse.embedded = seen
        return glimpse

    def drop(self, glimpse: TentativeTrack | None) -> None:
        if glimpse in self._recent:
            self._recent.remove(glimpse)


def is_convincing(
    seen: SeenObject, look: ViewContext, track_total: float, glimpse: TentativeTrack | None
) -> bool:
    if glimpse is None:
        return track_total >= CONVINCING_TOTAL or seen.score >= CONVINCING_SCORE
    return glimpse.total >= _CONVINCING_AT_A_SPOT or credence(seen, look) >= CONVINCING_SCORE


def is_part(seen: SeenObject, look: ViewContext, placed: Collection[SeenObject]) -> bool:
    """Detectors often box one thing twice. `placed` are the detections of known objects."""
    for other in placed:
        inside = max(share_inside(seen.xyxy, other.xyxy), share_inside(other.xyxy, seen.xyxy))
        if iou(seen.xyxy, other.xyxy) > 0.7 or (seen.label == other.label and inside > 0.85):
            return True
    return False


def is_pot(seen: SeenObject, look: ViewContext) -> bool:
    """Detectors box a plant's pot as a thing of its own."""
    plants = (other for other in look.view.objects if other.label == _PLANT)
    return seen.label in _POTS and any(_adjoins(seen, plant) for plant in plants)


def _adjoins(part: SeenObject, whole: SeenObject) -> bool:
    if part.camera_xyz and whole.camera_xyz and whole.size_m:
        return math.dist(part.camera_xyz, whole.camera_xyz) <= 0.8 * max(whole.size_m)
    return share_inside(part.xyxy, whole.xyxy) > 0.7


def is_mistaken(seen: SeenObject, look: ViewContext, objects: Collection[KnownObject]) -> bool:
    """Whether it is a misnamed part of a known object, as a table's end is taken for a chair."""
    extent_m = max(seen.size_m or [0.0])
    for known in objects:
        apart_m = distance_m(known, seen, look)
        if known.gone or known.label == seen.label or apart_m is None or apart_m > known.extent_m:
            continue
        if known.label == _PLANT and seen.label in _POTS and apart_m <= 0.7 * known.extent_m:
            return True
        alike_in_size = 0.4 * known.extent_m <= extent_m <= 2.5 * known.extent_m
        if alike_in_size and apart_m <= 0.5 * known.extent_m and is_cut_off(seen, look):
            return True
    return False
