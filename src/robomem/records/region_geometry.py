"""The area, centre and inside of a region, which is a polygon or a disc."""

import math
from statistics import fmean

import numpy as np

from robomem.records.entities import Region
from robomem.records.geometry import Xy

_SAMPLE_M, _MAX_SAMPLES_A_SIDE = 0.1, 300


def signed_distance_m(region: Region, point: Xy) -> float:
    """Return the distance from a point to the outline, which is positive inside the region."""
    if len(region.points_xy) == 1:
        return region.radius_m - math.dist(region.points_xy[0], point)
    # OpenCV is imported here because it loads slowly, and most logs have no polygons.
    import cv2

    around_point = (np.array(region.points_xy) - point).astype(np.float32)
    return cv2.pointPolygonTest(around_point, (0.0, 0.0), measureDist=True)


def area_m2(region: Region) -> float:
    points = region.points_xy
    if len(points) == 1:
        return math.pi * region.radius_m**2
    edges = zip(points, points[1:] + points[:1], strict=True)
    return abs(sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in edges)) / 2


def covers(region: Region, xy: np.ndarray) -> np.ndarray:
    """Return whether each of an array of points, of shape (..., 2), is in the region."""
    corners = np.array(region.points_xy)
    low, high = corners.min(axis=0) - region.radius_m, corners.max(axis=0) + region.radius_m
    result = ((xy >= low) & (xy <= high)).all(axis=-1)
    x, y = xy[result].T
    if len(corners) == 1:
        is_inside = np.hypot(x - corners[0, 0], y - corners[0, 1]) <= region.radius_m
    else:
        is_inside = np.zeros(len(x), bool)
        for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
            if y0 != y1:
                is_inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    result[result] = is_inside
    return result


def points_in(region: Region) -> np.ndarray:
    """Return evenly spread points of a region, with shape (n, 2). There is at least one."""
    corners = np.array(region.points_xy)
    low, high = corners.min(axis=0) - region.radius_m, corners.max(axis=0) + region.radius_m
    step_m = max(_SAMPLE_M, (high - low).max() / _MAX_SAMPLES_A_SIDE)
    axes = (
        np.arange(start + step_m / 2, stop, step_m) for start, stop in zip(low, high, strict=True)
    )
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    inside = points[covers(region, points)]
    return inside if len(inside) else corners[:1]


def centre_xy(region: Region) -> Xy:
    """Return the mean of a region's corners, or for a room the point furthest from its walls."""
    if not region.is_room:
        x, y = map(fmean, zip(*region.points_xy, strict=True))
        return x, y
    # The mean may lie outside an L-shaped room.
    points = points_in(region)
    mean = points.mean(axis=0)
    candidates = [mean, *points[:: max(1, len(points) // 200)]]
    x, y = max(
        candidates, key=lambda p: signed_distance_m(region, p) - 0.2 * math.dist(p, mean)
    ).tolist()
    return x, y
