"""Measures a detection's colour, and its position and size from the depth image."""

import cv2
import numpy as np

from robomem.records.boxes import centre, grown, pixels
from robomem.records.geometry import Xyxy, Xyz
from robomem.records.sensor_data import Frame

#: The upper hue limit of each colour, in degrees.
_HUES = {15: "red", 42: "orange", 70: "yellow", 170: "green", 255: "blue", 300: "purple"}
_HUE_NAMES = np.array([*_HUES.values(), "pink", "red"])
_HUE_ENDS = [*_HUES, 340]
#: Only this central fraction of a box is measured, since the rest is often background.
_CORE_SCALE = 0.6
#: Colour is sampled on a grid with this many points a side, over the box and a rim around it.
_SAMPLES, _SURROUND_SCALE = 32, 1.3
_CENTRE_SIGMA, _SURROUND_DISCOUNT = 0.6, 0.85


def colour_name(frame: Frame, box: Xyxy) -> str | None:
    """Return the basic colour term for the object in a box, or None if no colour dominates.

    Much of a box can be background, as between a chair's legs. A pixel therefore counts for less
    if it is far from the centre, has a colour that also surrounds the box, or lies further away.
    """
    left, top, right, bottom = box
    steps = (np.arange(_SAMPLES) + 0.5) / _SAMPLES * 2 - 1
    across, down = np.meshgrid(steps * _SURROUND_SCALE, steps * _SURROUND_SCALE)
    middle_u, middle_v = centre(box)
    u = (middle_u + across * (right - left) / 2).astype(int)
    v = (middle_v + down * (bottom - top) / 2).astype(int)
    height, width = frame.rgb.shape[:2]
    in_image = (u >= 0) & (u < width) & (v >= 0) & (v < height)
    across, down, u, v = across[in_image], down[in_image], u[in_image], v[in_image]
    inside = np.maximum(abs(across), abs(down)) <= 1
    if not inside.any():
        return None
    names = _colour_names(frame.rgb[v, u])
    weights = inside * np.exp(-(across**2 + down**2) / (2 * _CENTRE_SIGMA**2))
    if frame.depth_m is not None and np.isfinite(depths := frame.depth_m[v, u])[inside].any():
        near_m = np.nanpercentile(depths[inside], 10)
        focal_px = frame.intrinsics.fx if frame.intrinsics else width
        extent_m = max(right - left, bottom - top) * near_m / focal_px
        weights[depths > near_m + max(0.05, extent_m)] = 0
    scores = {}
    for name in np.unique(names[inside]):
        share = weights[names == name].sum() / max(weights.sum(), 1e-9)
        around = np.mean(names[~inside] == name) if not inside.all() else 0.0
        scores[str(name)] = share * (1 - _SURROUND_DISCOUNT * around)
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > 0.4 * sum(scores.values()) else None


def _colour_names(rgb: np.ndarray) -> np.ndarray:
    """Return the colour term of each pixel in an array of shape (n, 3)."""
    hue, saturation, value = cv2.cvtColor(rgb[None].astype(np.float32) / 255, cv2.COLOR_RGB2HSV)[
        0
    ].T
    return np.select(
        [
            (value < 0.2) | ((value < 0.3) & (saturation < 0.4)),
            (saturation < 0.25) & (value > 0.68),
            saturation < 0.25,
            (hue >= 12) & (hue < 48) & ((value < 0.7) | (saturation < 0.5)),
            ((hue < 12) | (hue >= 340)) & (saturation < 0.45) & (value > 0.7),
        ],
        ["black", "white", "grey", "brown", "pink"],
        _HUE_NAMES[np.searchsorted(_HUE_ENDS, hue, side="right")],
    )


def locate(frame: Frame, box: Xyxy) -> tuple[Xyz, tuple[float, float]] | tuple[None, None]:
    """Return a point on the object in the optical frame, and its width and height in metres."""
    if frame.depth_m is None or frame.intrinsics is None:
        return None, None
    intrinsics = frame.intrinsics
    # Screens, glass and steel return no depth, so fall back to a box that includes their rim and
    # support.
    for scale in (_CORE_SCALE, 1.2):
        rows, columns = pixels(grown(box, scale), frame.depth_m.shape)
        step = max(1, (columns.stop - columns.start) // 40)
        depths = frame.depth_m[rows, columns][::step, ::step]
        v, u = np.nonzero(np.isfinite(depths) & (depths > 0))
        if len(u) >= 0.2 * depths.size:
            break
    else:
        return None, None
    z = depths[v, u]
    u, v = columns.start + u * step, rows.start + v * step
    # The nearer depths in the box are the object, and the farther ones are background.
    near_m = float(np.percentile(z, 30))
    size_m = (box[2] - box[0]) * near_m / intrinsics.fx, (box[3] - box[1]) * near_m / intrinsics.fy
    on_object = np.abs(z - near_m) <= max(0.03, 0.25 * min(size_m), np.abs(z - near_m).min())
    # Use a measured pixel, since the mean point of an object such as a chair lies in mid-air.
    middle_u, middle_v = centre(box)
    best = np.where(on_object, np.hypot(u - middle_u, v - middle_v), np.inf).argmin()
    range_m = float(z[best])
    x, y = (
        (u[best] - intrinsics.cx) * range_m / intrinsics.fx,
        (v[best] - intrinsics.cy) * range_m / intrinsics.fy,
    )
    return (float(x), float(y), range_m), size_m
