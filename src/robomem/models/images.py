"""Turn RGB images into network inputs."""

import cv2
import numpy as np

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)


def resize(rgb: np.ndarray, width: int, height: int) -> np.ndarray:
    if rgb.shape[:2] == (height, width):
        return rgb
    # Linear interpolation skips pixels, and so aliases, once an image shrinks much.
    shrinks = width * height * 2 < rgb.shape[0] * rgb.shape[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(rgb, (width, height), interpolation=method)


def rescale(rgb: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the scaled image, and the exact (x, y) scale factors after rounding to whole
    pixels.
    """
    size = np.array(rgb.shape[1::-1])
    width, height = (max(1, round(side * scale)) for side in size.tolist())
    return resize(rgb, width, height), np.array([width, height]) / size


def round_up(length: float, step: int) -> int:
    return int(-(-length // step) * step)


def pad(rgb: np.ndarray, width: int, height: int, grey: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the image centred on a grey canvas, and the (x, y) of its top left corner there."""
    left, top = (width - rgb.shape[1]) // 2, (height - rgb.shape[0]) // 2
    canvas = np.full((height, width, 3), grey, dtype=np.uint8)
    canvas[top : top + rgb.shape[0], left : left + rgb.shape[1]] = rgb
    return canvas, np.array([left, top])


def to_tensor(
    rgb: np.ndarray, mean: float | tuple[float, ...] = 0.0, std: float | tuple[float, ...] = 1.0
) -> np.ndarray:
    """Return a normalised float32 tensor of shape (1, 3, height, width).

    `mean` and `std` are on the scale of 0 to 255.
    """
    planes = np.ascontiguousarray(rgb.transpose(2, 0, 1), dtype=np.float32)
    planes -= np.array(mean, dtype=np.float32).reshape(-1, 1, 1)
    planes /= np.array(std, dtype=np.float32).reshape(-1, 1, 1)
    return planes[None]
