"""Data association: scores a detection against a known object by position and appearance."""

from datetime import timedelta

import numpy as np

from robomem.memory.objects.known_objects import KnownObject
from robomem.memory.objects.relations import FURNITURE, standing_near, standing_on
from robomem.memory.objects.view_comparison import ViewComparer
from robomem.memory.view_context import ViewContext
from robomem.records.boxes import iou, touches_border
from robomem.records.embedding import Thresholds
from robomem.records.geometry import Xyz
from robomem.records.percepts import SeenObject

_POSITION_ERROR_M = 0.15
_RANGE_ERROR_RATIO = 0.04
_FAR_M = 3.0
#: A map may be this far off without the localiser knowing.
_MAP_ERROR_M = 0.45
#: Two things of this size or more cannot stand at one spot, and are seldom swapped.
MIN_BULKY_M = 0.5
_JUST_SEEN = timedelta(seconds=60)
#: Colours that are easily confused with each other when the lighting changes.
_NEUTRAL_COLOURS = {"white", "grey", "black", "brown"}


def same_spot_m(extent_m: float, range_m: float) -> float:
    """Return how far apart two position measurements of one unmoved object may be."""
    return _POSITION_ERROR_M + _RANGE_ERROR_RATIO * range_m + 0.7 * extent_m


def spot_radius_m(known: KnownObject, seen: SeenObject) -> float:
    extent_m = max(known.extent_m, *(seen.size_m or [0.0]))
    return same_spot_m(extent_m, seen.camera_xyz[2] if seen.camera_xyz else 0.0)


def distance_m(known: KnownObject, seen: SeenObject, context: ViewContext) -> float | None:
    here = context.position(seen.camera_xyz)
    return here.distance_m(known.last.position) if here and known.last.position else None


def is_at_spot(known: KnownObject, seen: SeenObject, context: ViewContext) -> bool | None:
    """Return whether a detection is at the object's position, or None if either is unknown."""
    apart_m = distance_m(known, seen, context)
    return None if apart_m is None else apart_m <= spot_radius_m(known, seen)


def colours_clash(first: str | None, second: str | None) -> bool:
    if first is None or second is None or first == second:
        return False
    return not {first, second} & _NEUTRAL_COLOURS or bool(
        {first, second} & {"blue", "green", "purple"}
    )


def _is_first_close_view(known: KnownObject, seen: SeenObject) -> bool:
    """Return whether this is a close view of a same-sized object seen so far only from afar.

    The class and appearance recorded at long range are then unreliable.
    """
    if seen.camera_xyz is None or seen.size_m is None or known.gone:
        return False
    similar_size = 0.5 * known.extent_m <= max(seen.size_m) <= 2 * known.extent_m
    return similar_size and known.nearest_m >= max(_FAR_M, 1.5 * seen.camera_xyz[2])


def _is_other_size(known: KnownObject, seen: SeenObject, context: ViewContext) -> bool:
    """Return whether a detection is too large or too small to be the object."""
    extent_m = known.extent_m or max(known.last.size_m or [0.0])
    if seen.size_m is None or not extent_m:
        return False
    is_partial = touches_border(seen.xyxy, context.view.width, context.view.height)
    return not (0.33 if is_partial else 0.5) <= max(seen.size_m) / extent_m <= 2.5


def fills_same_space(known: KnownObject, seen: SeenObject, context: ViewContext) -> bool:
    """Return whether a bulky object and a detection are alike in size, and each holds the other.

    Positions lie on the side that faced the camera, so opposite views put them far apart.
    """
    last, camera = known.last, context.view.viewpoint.camera
    here, there = context.position(seen.camera_xyz), last.position
    if not (last.camera_xyz and last.size_m and last.viewpoint.camera and there):
        return False
    if not (camera and seen.camera_xyz and seen.size_m and here) or here.distance_m(there) is None:
        return False
    smaller_m, larger_m = sorted((max(last.size_m), max(seen.size_m)))
    return (
        smaller_m >= max(MIN_BULKY_M, larger_m / 1.5)
        and _holds(seen.camera_xyz, seen.size_m, camera.to_body(there))
        and _holds(last.camera_xyz, last.size_m, last.viewpoint.camera.to_body(here))
    )


def _holds(front: Xyz, size_m: tuple[float, float], point: np.ndarray) -> bool:
    """Return whether a point in the optical frame lies in the space behind a detection's box."""
    if not -0.4 <= (point[2] - front[2]) / max(size_m) <= 1.4 or point[2] <= 0:
        return False
    aside_m = np.abs(point[:2] * front[2] / point[2] - front[:2])
    return bool((aside_m <= 0.6 * np.array(size_m)).all())


def may_be_map_error(known: KnownObject, seen: SeenObject, context: ViewContext) -> bool:
    """Return whether a detection is near enough to be the unmoved object, if the map is off."""
    apart_m = distance_m(known, seen, context)
    return apart_m is not None and apart_m <= _MAP_ERROR_M + 0.5 * known.extent_m


def is_too_far(known: KnownObject, seen: SeenObject, context: ViewContext) -> bool:
    """Return whether position alone rules out the match, so that scoring can be skipped."""
    if (known.gone and known.answers_to(seen.label)) or not (
        apart_m := distance_m(known, seen, context)
    ):
        return False
    # The margin is for the far side of a bulky object.
    error_m = known.position_error_m + context.pose_error_m + 0.5 * known.extent_m
    return apart_m > spot_radius_m(known, seen) + error_m and not may_be_map_error(
        known, seen, context
    )


def fit(
    known: KnownObject,
    seen: SeenObject,
    similarity: float,
    context: ViewContext,
    thresholds: Thresholds,
    views: ViewComparer,
) -> float:
    """Score a detection against a known object: 1 or more is a match, and below 0 is none.

    A score between 0 and 1 is undecided.
    """
    band = thresholds.same - thresholds.different
    score = (similarity - thresholds.different) / band - colours_clash(known.colour, seen.colour)
    same_label = known.answers_to(seen.label)
    if not same_label and (known.dismissed or _is_other_size(known, seen, context)):
        return -1.0
    distance = distance_m(known, seen, context)
    is_plain_match = same_label and is_at_spot(known, seen, context)
    if not (known.gone or is_plain_match) and fills_same_space(known, seen, context):
        return 1.2 + 0.2 * max(score, -1)
    if distance is not None:
        radius_m = spot_radius_m(known, seen)
        offset = distance / radius_m
        if offset <= 1:
            # Position counts most. Appearance must only be plausible, unless the class label
            # differs.
            if same_label:
                return 2.5 - offset + 0.6 * score
            if _is_first_close_view(known, seen):
                return 2 - offset + 0.3 * score
            if known.extent_m < MIN_BULKY_M:
                return 1.3 - offset + 0.6 * score
            # Other things stand within a bulky object's radius, so position says less.
            return 0.7 - 0.5 * offset + 0.6 * score
        if (
            same_label
            and score >= 0
            and distance <= radius_m + known.position_error_m + context.pose_error_m
        ):
            # Count this as a match, since localisation error can explain the offset.
            return 1 + 0.3 * min(score, 1) / offset
        if same_label and score >= 1 and may_be_map_error(known, seen, context):
            return 1.0
        # A look-alike elsewhere is a different object, until the old position has been seen empty.
        return score if known.gone and same_label else -1.0

    last = known.last
    overlap = iou(context.normalised(seen.xyxy), last.box) if last.box else 0.0
    if last.box and (same_label or overlap > 0.7) and views.is_same_view(context, last.keyframe_id):
        if overlap > 0.5:
            return score + 1.5
        if not known.gone and views.is_emptied(context, last.keyframe_id, last.box) is False:
            # The known object is still in its place, so this is another one.
            return -1.0
    if not same_label:
        # The detector's class wavers, so looks alone can match, if they are beyond doubt.
        return score if score >= 1 else -1.0
    on = standing_on(seen, context.view)
    neighbours = {on, *standing_near(seen, context.view, on)} & {last.on, *last.near} - {None}
    score += 0.2 * min(len(neighbours), 2)
    if last.place_id and context.place_id and last.place_id != context.place_id:
        return score - (0.0 if known.gone else 0.5)
    # Furniture looks very different from each side, and a home has few pieces of one kind.
    score += 0.7 * (known.label in FURNITURE)
    return score + 0.5 * (abs(context.time - last.end) <= _JUST_SEEN)
