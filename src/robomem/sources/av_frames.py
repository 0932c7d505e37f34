"""Converts PyAV's video frames to upright RGB, for files and live streams alike."""

import av
import numpy as np

from robomem.sources.messages.upright import turn_picture
from robomem.sources.pixels import fitted_size


def upright_rgb(frame: av.VideoFrame, pixel_aspect: float, roll_deg: float | None) -> np.ndarray:
    """Apply the frame's own rotation and pixel shape, and then the roll that the user gave."""
    size = fitted_size(max(1, round(frame.width * pixel_aspect)), frame.height)
    rgb = frame.reformat(*size, "rgb24", interpolation="AREA").to_ndarray()
    return turn_picture(np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90))), roll_deg)
