"""Measures a detection's colour, and its position and size from the depth image."""

import cv2
import numpy as np

from robomem.records.boxes import centre, grown, pixels
from robomem.records.geometry import Xyxy, Xyz
from robomem.records.images import shrink
from robomem.records.sensor_data import Frame

#: The upper hue limit of each colour, in degrees.
_HUES = {15: "red", 42: "orange", 70: "yellow", 170: "green", 255: "blue", 300: "purple"}
_HUE_NAMES = np.array([*_HUES.values(), "pink", "red"])
_HUE_ENDS = [*_HUES, 340]
#: Only this central fraction of a box is measured, since the rest is often background.
_CORE_SCALE = 0.6


def colour_name(rgb: np.ndarray, box: Xyxy) -> str | None:
    """Return the basic colour term for the object in a box, or None if no colour dominates."""
    core = shrink(rgb[pixels(grown(box, _CORE_SCALE), rgb.shape)], 24).astype(np.float32) / 255
    hue, saturation, value = cv2.cvtColor(core, cv2.COLOR_RGB2HSV).reshape(-1, 3).T
    names = np.select(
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
    colours, counts = np.unique(names, return_counts=True)
    return str(colours[counts.argmax()]) if counts.max() >= 0.4 * len(names) else None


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
