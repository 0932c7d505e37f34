"""How well a detection fits a known object, by position, appearance and company."""

from datetime import timedelta

from robomem.memory.objects.known_objects import KnownObject
from robomem.memory.objects.relations import standing_near, standing_on
from robomem.memory.objects.view_comparison import ViewComparer
from robomem.memory.view_context import ViewContext
from robomem.records.boxes import iou
from robomem.records.embedding import Thresholds
from robomem.records.percepts import SeenObject

_POSITION_ERROR_M = 0.15
_RANGE_ERROR_SHARE = 0.04
_FAR_M = 3.0
_JUST_SEEN = timedelta(seconds=60)
#: Light and shade turn each of these into the others.
_DULL = {"white", "grey", "black", "brown"}


def same_spot_m(extent_m: float, range_m: float) -> float:
    """How far apart two measurements of one unmoved thing may lie."""
    return _POSITION_ERROR_M + _RANGE_ERROR_SHARE * range_m + 0.7 * extent_m


def spot_radius_m(known: KnownObject, seen: SeenObject) -> float:
    extent_m = max(known.extent_m, *(seen.size_m or [0.0]))
    return same_spot_m(extent_m, seen.camera_xyz[2] if seen.camera_xyz else 0.0)


def distance_m(known: KnownObject, seen: SeenObject, look: ViewContext) -> float | None:
    here = look.position(seen.camera_xyz)
    return here.distance_m(known.last.position) if here and known.last.position else None


def is_at_spot(known: KnownObject, seen: SeenObject, look: ViewContext) -> bool | None:
    """None when positions cannot tell."""
    apart_m = distance_m(known, seen, look)
    return None if apart_m is None else apart_m <= spot_radius_m(known, seen)


def colours_clash(first: str | None, second: str | None) -> bool:
    if first is None or second is None or first == second:
        return False
    return not {first, second} & _DULL or bool({first, second} & {"blue", "green", "purple"})


def _is_first_close_look(known: KnownObject, seen: SeenObject) -> bool:
    """At a thing of its size, whose class and looks were judged from too far to be trusted."""
    if seen.camera_xyz is None or seen.size_m is None or known.gone:
        return False
    alike_in_size = 0.5 * known.extent_m <= max(seen.size_m) <= 2 * known.extent_m
    return alike_in_size and known.nearest_m >= max(_FAR_M, 1.5 * seen.camera_xyz[2])


def is_out_of_reach(known: KnownObject, seen: SeenObject, look: ViewContext) -> bool:
    """Positions alone say that it is another. Most objects are, and need no `fit`."""
    if (known.gone and known.label == seen.label) or not (apart_m := distance_m(known, seen, look)):
        return False
    return apart_m > spot_radius_m(known, seen) + known.doubt_m + look.pose_error_m


def fit(
    known: KnownObject,
    seen: SeenObject,
    likeness: float,
    look: ViewContext,
    thresholds: Thresholds,
    views: ViewComparer,
) -> float:
    """From 1 up it is the same object; from 0 to 1, it may be; below 0 it is not."""
    band = thresholds.same - thresholds.different
    score = (likeness - thresholds.different) / band - colours_clash(known.colour, seen.colour)
    same_label = known.label == seen.label
    distance = distance_m(known, seen, look)
    if distance is not None:
        radius_m = spot_radius_m(known, seen)
        offset = distance / radius_m
        if offset <= 1:
            # The spot says most. Looks only have to allow it, and must speak up for another class.
            if same_label:
                return 2.5 - offset + 0.6 * score
            if _is_first_close_look(known, seen):
                return 2 - offset + 0.3 * score
            return 1.3 - offset + 0.6 * score
        if same_label and score >= 0 and distance <= radius_m + known.doubt_m + look.pose_error_m:
            return 1 + 0.3 * min(score, 1) / offset  # the map may be what has moved
        # Elsewhere it is a twin until the old spot is seen to be empty.
        return score if known.gone and same_label else -1.0

    last = known.last
    overlap = iou(look.shares(seen.xyxy), last.box) if last.box else 0.0
    if last.box and (same_label or overlap > 0.7) and views.is_same_view(look, last.keyframe_id):
        if overlap > 0.5:
            return score + 1.5
        if not known.gone and views.is_emptied(look, last.keyframe_id, last.box) is False:
            return -1.0  # it still stands in its own spot
    if not same_label:
        return -1.0
    on = standing_on(seen, look.view)
    company = {on, *standing_near(seen, look.view, on)} & {last.on, *last.near} - {None}
    score += 0.2 * min(len(company), 2)
    if last.place_id and look.place_id and last.place_id != look.place_id:
        return score - (0.0 if known.gone else 0.5)
    return score + 0.5 * (abs(look.time - last.end) <= _JUST_SEEN)
