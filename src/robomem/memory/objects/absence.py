"""Whether the spot where an object was last seen is empty now. Hidden is not gone."""

import numpy as np

from robomem.memory.objects.association import is_at_spot
from robomem.memory.objects.known_objects import KnownObject
from robomem.memory.objects.view_comparison import ViewComparer
from robomem.memory.view_context import ViewContext
from robomem.records.boxes import contains, grown, iou, pixels, scaled, share_inside
from robomem.records.observations import Sighting
from robomem.records.percepts import SeenObject

_NEAREST_M, _FARTHEST_M = 0.3, 4.0
#: Even in the corner of a wide picture, a spot at that depth is nearer than this.
_LONGEST_RANGE_M = 3 * _FARTHEST_M
#: The camera must see past the spot by this, plus a share of the range for sensor and pose error.
_BEYOND_M, _BEYOND_SHARE = 0.04, 0.02
_POSE_ERROR_M = 0.02
_LOCALISATION_ERROR_M = 0.15
_LEAST_PIXELS = 3
_SURE_SCORE = 0.6
_VALID_SHARE = 0.8
_IMAGE_MARGIN = 0.05


def is_still_there(look: ViewContext, known: KnownObject) -> bool:
    """Whether something of its class is detected at its spot, however faintly."""
    return any(s.label == known.label and is_at_spot(known, s, look) for s in look.view.objects)


def is_empty(look: ViewContext, known: KnownObject, views: ViewComparer) -> bool | None:
    """True if the spot is seen to be empty, False if it is not, None if this look cannot tell."""
    last, label = known.last, known.label
    through = _sees_through(look, last, label)
    if through and _stands_beside(look, known):
        return None
    if through or last.box is None or last.camera != look.view.camera:
        return through
    # Flat things leave no gap in the depth, and many cameras have none.
    if not _may_be_same_view(look, last):
        return through
    box = look.pixels(last.box)
    for seen in look.view.objects:
        if (seen.label == label and iou(seen.xyxy, box) > 0.3) or (
            seen.label == "person" and share_inside(box, seen.xyxy) > 0.2
        ):
            return through
    emptied = views.is_emptied(look, last.keyframe_id, last.box)
    return through if emptied is None else emptied


def _may_be_same_view(look: ViewContext, last: Sighting) -> bool:
    here, there = look.view.viewpoint.pose, last.viewpoint.pose
    distance_m = here.position.distance_m(there.position) if here and there else None
    return distance_m is None or distance_m < 1.0


def _stands_beside(look: ViewContext, known: KnownObject) -> bool:
    """Whether something rises to its height within the error of a robot's localisation."""
    view, spot, size_m = look.view, known.last.position, known.last.size_m
    camera, lens, depth_m = view.viewpoint.camera, view.intrinsics, look.depth_m
    # Only a robot's frames are known to have z up.
    if view.viewpoint.robot is None or not (camera and lens and spot and size_m) or depth_m is None:
        return False
    scale = depth_m.shape[1] / view.width
    v, u = (np.indices(depth_m.shape) + 0.5) / scale
    rays = np.stack([(u - lens.cx) / lens.fx, (v - lens.cy) / lens.fy, np.ones_like(u)], axis=-1)
    offsets = (rays * depth_m[..., None] - camera.to_body(spot)) @ camera.matrix[:3, :3].T
    reach_m = _LOCALISATION_ERROR_M + 0.3 * known.doubt_m
    near = np.hypot(offsets[..., 0], offsets[..., 1]) <= reach_m
    level = (offsets[..., 2] >= 0) & (offsets[..., 2] <= 0.4 * size_m[1])
    for seen in view.objects:
        if seen.label != known.label and _is_neighbour(seen, size_m):
            near[pixels(scaled(seen.xyxy, scale, scale), near.shape)] = False
    return int(np.count_nonzero(near & level)) >= _LEAST_PIXELS


def _is_neighbour(seen: SeenObject, size_m: tuple[float, float]) -> bool:
    """Surely a thing of its own, and not the furniture that frames the spot."""
    return seen.score >= _SURE_SCORE and max(seen.size_m or [0.0]) <= max(size_m) + 0.4


def _sees_through(look: ViewContext, last: Sighting, label: str) -> bool | None:
    """The see-through test, after DynaMem."""
    view = look.view
    camera, lens = view.viewpoint.camera, view.intrinsics
    if camera is None or lens is None or last.position is None or last.size_m is None:
        return None
    if (range_m := camera.position.distance_m(last.position)) is None or range_m > _LONGEST_RANGE_M:
        return None
    x, y, z = camera.to_body(last.position)
    if not _NEAREST_M <= z <= _FARTHEST_M:
        return None
    u, v = lens.cx + lens.fx * x / z, lens.cy + lens.fy * y / z
    image = grown((0, 0, view.width, view.height), 1 - 2 * _IMAGE_MARGIN)
    if not contains(image, u, v) or look.depth_m is None:
        return None
    if any(seen.label == label and contains(grown(seen.xyxy, 1.3), u, v) for seen in view.objects):
        return False

    # Wide, to forgive a wrong heading, but low, to stay off the surface that it stood on.
    half_width = (0.4 * last.size_m[0] + _POSE_ERROR_M) * lens.fx / z
    above, below = 0.25 * last.size_m[1] * lens.fy / z, 0.05 * last.size_m[1] * lens.fy / z
    scale = look.depth_m.shape[1] / view.width
    window = (
        (u - half_width) * scale,
        (v - above) * scale,
        (u + half_width) * scale,
        (v + below) * scale,
    )
    depths = look.depth_m[pixels(window, look.depth_m.shape)]
    valid = depths[np.isfinite(depths)]
    if len(valid) < _VALID_SHARE * depths.size:
        return None
    nearest_m = float(np.percentile(valid, 5))
    tolerance_m = _BEYOND_M + _BEYOND_SHARE * z + 0.25 * min(last.size_m)
    if nearest_m > z + tolerance_m:
        return True
    return None if nearest_m < z - tolerance_m else False
