"""Removes whatever a camera view shows of a private place, such as through an open door."""

import numpy as np
from msgspec.structs import replace

from robomem.records.geometry import Position
from robomem.records.images import decode_depth
from robomem.records.percepts import SeenFace, SeenObject, ViewPercept
from robomem.records.privacy_rules import PrivacyRules

#: Depth points count as private only this far inside an outline, since an outline drawn along a
#: wall may include the wall's outer face.
_WALL_M = 0.3
#: Depth is tested on a grid of this many points each way.
_GRID = 16


def without_private_parts(view: ViewPercept, rules: PrivacyRules) -> ViewPercept:
    """Return the view itself if it shows nothing private.

    Otherwise return it without the things and faces there, and without the whole picture, its
    depth and its `scene` vector.
    """
    camera = view.viewpoint.camera
    if camera is None or not rules.regions:
        return view

    def is_outside(seen: SeenObject | SeenFace) -> bool:
        return not (seen.camera_xyz and rules.is_inside(camera.to_frame(seen.camera_xyz)))

    looks_inside = any(rules.is_inside(point, _WALL_M) for point in _surface_points(view))
    if not looks_inside and all(map(is_outside, view.objects)) and all(map(is_outside, view.faces)):
        return view
    # Detections without depth are dropped too, since they may be inside.
    return replace(
        view,
        objects=tuple(seen for seen in view.objects if seen.camera_xyz and is_outside(seen)),
        faces=tuple(seen for seen in view.faces if seen.camera_xyz and is_outside(seen)),
        scene=None,
        frame_jpeg=None,
        depth_png=None,
    )


def _surface_points(view: ViewPercept) -> list[Position]:
    """Return a grid of the points that the depth image shows, in the camera pose's frame."""
    camera, intrinsics = view.viewpoint.camera, view.intrinsics
    if not (camera and intrinsics and view.depth_png):
        return []
    depth_m = decode_depth(view.depth_png)
    across, down = np.meshgrid(*2 * [(np.arange(_GRID) + 0.5) / _GRID])
    z = depth_m[(down * depth_m.shape[0]).astype(int), (across * depth_m.shape[1]).astype(int)]
    x = (across * view.width - intrinsics.cx) / intrinsics.fx * z
    y = (down * view.height - intrinsics.cy) / intrinsics.fy * z
    points = np.stack([x, y, z, np.ones_like(z)], axis=-1)[np.isfinite(z)] @ camera.matrix.T
    return [Position(camera.frame, camera.map_id, *xyz) for xyz in points[:, :3].tolist()]
