"""The image formats that percepts and evidence use."""

import cv2
import numpy as np

_JPEG_QUALITY = 85
_DEPTH_WIDTH_PX = 160
_COARSE_STEP_MM = 10


def shrink(image: np.ndarray, max_side_px: int) -> np.ndarray:
    height, width = image.shape[:2]
    scale = max_side_px / max(height, width)
    if scale >= 1:
        return image
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def encode_jpeg(rgb: np.ndarray) -> bytes:
    bgr = cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def decode_jpeg(data: bytes) -> np.ndarray:
    """Return the image as an RGB array of shape (height, width, 3)."""
    return cv2.cvtColor(_decode(data, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def encode_depth(depth_m: np.ndarray) -> bytes:
    """Return a downsampled depth image as a 16-bit PNG in millimetres."""
    step = max(1, depth_m.shape[1] // _DEPTH_WIDTH_PX)
    # Subsample, because averaging would invent depths between an object and its background.
    sampled = np.nan_to_num(depth_m[step // 2 :: step, step // 2 :: step], posinf=0, neginf=0)
    return cv2.imencode(".png", np.clip(sampled * 1000, 0, 65535).astype(np.uint16))[1].tobytes()


def coarsen_depth(data: bytes) -> bytes:
    """Round an encoded depth image to centimetres. Its last bits are noise, which does not pack."""
    steps = np.round(_decode(data, cv2.IMREAD_UNCHANGED) / _COARSE_STEP_MM)
    millimetres = np.minimum(steps * _COARSE_STEP_MM, 65535).astype(np.uint16)
    return cv2.imencode(".png", millimetres, [cv2.IMWRITE_PNG_COMPRESSION, 6])[1].tobytes()


def decode_depth(data: bytes) -> np.ndarray:
    """Return the depth image in metres, with NaN where the depth is unknown."""
    millimetres = _decode(data, cv2.IMREAD_UNCHANGED)
    return np.where(millimetres > 0, millimetres / 1000, np.nan)


def _decode(data: bytes, flags: int) -> np.ndarray:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags) if data else None
    if image is None:
        raise ValueError("the bytes are not an image")
    return image
