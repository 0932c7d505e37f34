"""A ray-traced room with three balls in it, as any camera on a turning robot sees it."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from robomem.records.perception_models import Box
from tests.support.percepts import vector

WIDTH, HEIGHT, FOCAL_PX = 160, 120, 110.0
#: Each ball's upper half has the colour of one channel, and its lower half is black.
BALLS = {"cup": (2.4, 0.45, 1.0), "bottle": (2.2, -0.4, 0.75), "clock": (2.7, -0.05, 1.35)}
_RADIUS_M = 0.17
_WALLS = np.array([[-3.0, -3.0, 0.0], [4.0, 3.0, 2.6]])
_WAVES = np.random.default_rng(0).normal(size=(3, 8)) * 4
#: Distortion coefficients, by model.
LENSES = {
    "plumb_bob": (-0.2, 0.05, 0, 0, 0),
    "rational_polynomial": (0.1, 0, 0, 0, 0, 0.35, 0, 0),
    "equidistant": (-0.02, 0.01, 0, 0),
}


def rigid(xyz=(0, 0, 0), roll=0.0, pitch=0.0, yaw=0.0):
    """Angles are in degrees."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", (roll, pitch, yaw), degrees=True).as_matrix()
    matrix[:3, 3] = xyz
    return matrix


OPTICAL = rigid(roll=-90, yaw=-90)


def base_at(seconds):
    """The robot weaves, and never repeats a stretch of its way."""
    xyz = 0.3 * math.sin(0.7 * seconds), 0.25 * math.sin(1.1 * seconds + 1), 0
    return rigid(xyz, yaw=7 * math.sin(2.3 * seconds) + 3 * math.sin(0.9 * seconds))


def rays(lens=None):
    """Return each pixel's direction, with z = 1. The models are inverted here without OpenCV."""
    v, u = np.indices((HEIGHT, WIDTH))
    xy = np.dstack([u - (WIDTH - 1) / 2, v - (HEIGHT - 1) / 2]) / FOCAL_PX
    if lens:
        k, true = LENSES[lens], np.linspace(0, 1.6, 400)
        if lens == "equidistant":
            angle = np.arctan(true)
            seen = angle * (1 + k[0] * angle**2 + k[1] * angle**4)
        else:
            below = 1 + k[5] * true**2 if len(k) > 5 else 1
            seen = true * (1 + k[0] * true**2 + k[1] * true**4) / below
        radius = np.linalg.norm(xy, axis=2, keepdims=True)
        xy *= np.interp(radius, seen, true) / radius
    return np.dstack([xy, np.ones((HEIGHT, WIDTH))])


def render(optical_pose, lens=None, balls=BALLS):
    """Return the colour image, and the depth in metres."""
    origin, directions = optical_pose[:3, 3], rays(lens) @ optical_pose[:3, :3].T
    with np.errstate(divide="ignore"):
        depth_m = ((np.where(directions > 0, _WALLS[1], _WALLS[0]) - origin) / directions).min(2)
    grey = 140 + 22 * np.sin((origin + directions * depth_m[..., None]) @ _WAVES).sum(axis=2)
    rgb = np.repeat(grey.clip(70, 230).astype(np.uint8)[..., None], 3, axis=2)
    for label, centre in balls.items():
        offset, length = np.subtract(centre, origin), (directions**2).sum(axis=2)
        nearest = directions @ offset / length
        spare = nearest**2 - (offset @ offset - _RADIUS_M**2) / length
        at = nearest - np.sqrt(spare.clip(0))
        hit = (spare > 0) & (at > 0) & (at < depth_m)
        is_upper = origin[2] + directions[..., 2] * at > centre[2]
        rgb[hit] = 25
        rgb[hit & is_upper, list(BALLS).index(label)] = 240
        depth_m[hit] = at[hit]
    return rgb, depth_m.astype(np.float32)


class BallDetector:
    """Like a real detector, it finds only what stands within 30 degrees of upright."""

    name = "dinov2-small"

    def detect(self, rgb):
        boxes, is_black = [], np.abs(rgb.astype(int) - 25).max(axis=2) < 18
        for channel, label in enumerate(BALLS):
            rows, columns = np.nonzero(_is_coloured(rgb, channel))
            if len(rows) < 10:
                continue
            reach = 1.2 * math.sqrt(len(rows))
            offsets = np.argwhere(is_black) - (rows.mean(), columns.mean())
            near = offsets[np.hypot(*offsets.T) < reach]
            if len(near) and abs(math.atan2(near[:, 1].mean(), near[:, 0].mean())) < math.pi / 6:
                box = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
                boxes.append(Box(label, 0.9, tuple(map(float, box))))
        return boxes

    def embed_images(self, images):
        counts = ([_is_coloured(rgb, channel).sum() for channel in range(3)] for rgb in images)
        return [vector(self.name, str(np.argmax(each))) for each in counts]


def _is_coloured(rgb, channel):
    return rgb[..., channel].astype(int) - np.delete(rgb, channel, axis=2).max(axis=2) > 90
