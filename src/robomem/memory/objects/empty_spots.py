"""Tests whether an object's last known position is now empty, and not merely occluded."""

import numpy as np

from robomem.memory.objects.association import is_at_spot
from robomem.memory.objects.known_objects import KnownObject
from robomem.memory.objects.view_comparison import ViewComparer
from robomem.memory.view_context import ViewContext
from robomem.records.boxes import contains, fraction_inside, grown, iou, pixels, scaled
from robomem.records.ids import make_id
from robomem.records.observations import Absence, Sighting
from robomem.records.percepts import SeenObject

_MIN_DEPTH_M, _MAX_DEPTH_M = 0.3, 4.0
#: Objects beyond this distance are skipped without being projected into the image. Even at the
#: corner of a wide-angle image, a point at `_MAX_DEPTH_M` is nearer than this.
_MAX_RANGE_M = 3 * _MAX_DEPTH_M
#: To see past an object, the measured depth must exceed the object's by a margin for sensor and
#: pose error. The margin includes a fixed distance and a fraction of the object's depth.
_DEPTH_MARGIN_M, _DEPTH_MARGIN_RATIO = 0.04, 0.02
_POSE_ERROR_M = 0.02
_LOCALISATION_ERROR_M = 0.15
_MIN_PIXELS = 3
_CONFIDENT_SCORE = 0.6
_MIN_VALID_FRACTION = 0.8
_IMAGE_MARGIN = 0.05


def is_still_there(context: ViewContext, known: KnownObject) -> bool:
    """Return whether a detection of the object's class, with any score, is at its position."""
    return any(
        known.answers_to(s.label) and is_at_spot(known, s, context) for s in context.view.objects
    )


def is_empty(context: ViewContext, known: KnownObject, views: ViewComparer) -> bool | None:
    """Return whether the object's position is empty, or None if this view cannot tell."""
    last = known.last
    through = _sees_through(context, known)
    if through and _is_occupied_nearby(context, known):
        return None
    if through or last.box is None or last.camera != context.view.camera:
        return through
    # Fall back to comparing images, since flat objects do not show in depth and many cameras have
    # none.
    if not _may_be_same_view(context, last):
        return through
    box = context.in_pixels(last.box)
    for seen in context.view.objects:
        if (known.answers_to(seen.label) and iou(seen.xyxy, box) > 0.3) or (
            seen.label == "person" and fraction_inside(box, seen.xyxy) > 0.2
        ):
            return through
    emptied = views.is_emptied(context, last.keyframe_id, last.box)
    return through if emptied is None else emptied


def absence_of(context: ViewContext, known: KnownObject, keyframe_id: str | None) -> Absence:
    return Absence(
        id=make_id("absence", *context.cause(known.id)),
        time=context.time,
        end=context.time,
        entity_id=known.id,
        place_id=known.last.place_id,
        position=known.last.position,
        viewpoint=context.view.viewpoint,
        keyframe_id=keyframe_id,
    )


def _may_be_same_view(context: ViewContext, last: Sighting) -> bool:
    here, there = context.view.viewpoint.pose, last.viewpoint.pose
    distance_m = here.position.distance_m(there.position) if here and there else None
    return distance_m is None or distance_m < 1.0


def _is_occupied_nearby(context: ViewContext, known: KnownObject) -> bool:
    """Return whether depth shows something at the object's height, within localisation error."""
    view, spot, size_m = context.view, known.last.position, known.last.size_m
    camera, intrinsics, depth_m = view.viewpoint.camera, view.intrinsics, context.depth_m
    # The height test needs z to point up, which is known only for a robot's coordinate frames.
    if (
        view.viewpoint.robot is None
        or not (camera and intrinsics and spot and size_m)
        or depth_m is None
    ):
        return False
    scale = depth_m.shape[1] / view.width
    v, u = (np.indices(depth_m.shape) + 0.5) / scale
    rays = np.stack(
        [(u - intrinsics.cx) / intrinsics.fx, (v - intrinsics.cy) / intrinsics.fy, np.ones_like(u)],
        axis=-1,
    )
    offsets = (rays * depth_m[..., None] - camera.to_body(spot)) @ camera.matrix[:3, :3].T
    radius_m = _LOCALISATION_ERROR_M + 0.3 * known.position_error_m
    near = np.hypot(offsets[..., 0], offsets[..., 1]) <= radius_m
    level = (offsets[..., 2] >= 0) & (offsets[..., 2] <= 0.4 * size_m[1])
    for seen in view.objects:
        if not known.answers_to(seen.label) and _is_neighbour(seen, size_m):
            near[pixels(scaled(seen.xyxy, scale, scale), near.shape)] = False
    return int(np.count_nonzero(near & level)) >= _MIN_PIXELS


def _is_neighbour(seen: SeenObject, size_m: tuple[float, float]) -> bool:
    """Return whether a detection is clearly another small object, and not surrounding furniture."""
    return seen.score >= _CONFIDENT_SCORE and max(seen.size_m or [0.0]) <= max(size_m) + 0.4


def _sees_through(context: ViewContext, known: KnownObject) -> bool | None:
    """Return whether the depth image sees past the object's position, as in DynaMem.

    Returns None if the position is occluded or out of view, or has no valid depth.
    """
    view, last = context.view, known.last
    camera, intrinsics = view.viewpoint.camera, view.intrinsics
    if camera is None or intrinsics is None or last.position is None or last.size_m is None:
        return None
    if (range_m := camera.position.distance_m(last.position)) is None or range_m > _MAX_RANGE_M:
        return None
    x, y, z = camera.to_body(last.position)
    if not _MIN_DEPTH_M <= z <= _MAX_DEPTH_M:
        return None
    u, v = intrinsics.cx + intrinsics.fx * x / z, intrinsics.cy + intrinsics.fy * y / z
    image = grown((0, 0, view.width, view.height), 1 - 2 * _IMAGE_MARGIN)
    if not contains(image, u, v) or context.depth_m is None:
        return None
    if any(known.answers_to(s.label) and contains(grown(s.xyxy, 1.3), u, v) for s in view.objects):
        return False

    # The test window is wide to tolerate heading error, and short to exclude the supporting
    # surface.
    half_width = (0.4 * last.size_m[0] + _POSE_ERROR_M) * intrinsics.fx / z
    above, below = (
        0.25 * last.size_m[1] * intrinsics.fy / z,
        0.05 * last.size_m[1] * intrinsics.fy / z,
    )
    scale = context.depth_m.shape[1] / view.width
    window = (
        (u - half_width) * scale,
        (v - above) * scale,
        (u + half_width) * scale,
        (v + below) * scale,
    )
    depths = context.depth_m[pixels(window, context.depth_m.shape)]
    valid = depths[np.isfinite(depths)]
    if len(valid) < _MIN_VALID_FRACTION * depths.size:
        return None
    nearest_m = float(np.percentile(valid, 5))
    tolerance_m = _DEPTH_MARGIN_M + _DEPTH_MARGIN_RATIO * z + 0.25 * min(last.size_m)
    if nearest_m > z + tolerance_m:
        return True
    return None if nearest_m < z - tolerance_m else False
