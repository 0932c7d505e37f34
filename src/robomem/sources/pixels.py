"""Image sizing and pixel conversions that all sources share."""

import numpy as np
from PIL import Image

from robomem.sources.limits import MAX_SIDE_PX


def fitted_size(width: int, height: int) -> tuple[int, int]:
    scale = min(1.0, MAX_SIDE_PX / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def to_8_bits(pixels: np.ndarray) -> np.ndarray:
    """Scale pixels to 8 bits by the range in use, as cameras put 10 to 14 bits in a 16-bit word."""
    if pixels.dtype == np.uint8:
        return pixels
    used_bits = int(pixels.max()).bit_length()
    return (pixels >> max(0, used_bits + used_bits % 2 - 8)).astype(np.uint8)


def picture_to_rgb(picture: Image.Image) -> np.ndarray:
    """Return uint8 RGB of shape (height, width, 3). Transparent pixels become white."""
    if picture.mode.startswith("I"):  # Pillow's own conversion clips 16-bit values at 255.
        return np.dstack([to_8_bits(np.asarray(picture).astype(np.uint16))] * 3)
    if "A" in picture.getbands() or "transparency" in picture.info:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return np.array(picture.convert("RGB"))
