"""Decodes `sensor_msgs/Image`, `CompressedImage` and the pictures of a video topic into RGB."""

import io

import cv2
import numpy as np
from PIL import Image

from robomem.sources.limits import MAX_PIXELS
from robomem.sources.messages.fields import MalformedMessage, Message, decoding, uint8_array
from robomem.sources.messages.video import VideoPicture
from robomem.sources.pixels import picture_to_rgb, to_8_bits

# OpenCV names a Bayer pattern by its second row, and ROS by its first.
_BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2RGB,
    "bayer_bggr": cv2.COLOR_BayerRG2RGB,
    "bayer_gbrg": cv2.COLOR_BayerGR2RGB,
    "bayer_grbg": cv2.COLOR_BayerGB2RGB,
}
_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{name: (1, conversion) for name, conversion in _BAYER.items()},
}
#: Encoding to (sample type, channels, conversion to RGB).
_PACKED: dict[str, tuple[str, int, int | None]] = {
    **{f"{name}8": ("u1", *layout) for name, layout in _LAYOUTS.items()},
    **{f"{name}16": ("u2", *layout) for name, layout in _LAYOUTS.items()},
    **{
        f"{bits}uc{_LAYOUTS[name][0]}": (f"u{bits // 8}", *_LAYOUTS[name])
        for bits in (8, 16)
        for name in ("mono", "bgr", "bgra")
    },
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
}
_HALF_CHROMA = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}


def decode_colour(message: Message) -> np.ndarray:
    """Return uint8 RGB of shape (height, width, 3), which shares no memory with the message."""
    if isinstance(message, VideoPicture):
        return message.rgb()
    with decoding("image"):
        try:
            return _compressed(message) if is_compressed(message) else _raw(message)
        except cv2.error as error:
            raise MalformedMessage("the image's size does not suit its encoding") from error


def is_compressed(message: Message) -> bool:
    return hasattr(message, "format")


def unpack(message: Message, sample: str, channels: int, rows: int | None = None) -> np.ndarray:
    """Return a raw image's samples, without row padding and in native byte order."""
    width, height = int(message.width), int(message.height)
    if not 0 < width * height <= MAX_PIXELS:
        raise MalformedMessage(f"an image of {width}x{height} pixels is not supported")
    rows = rows or height
    dtype = np.dtype(sample).newbyteorder(">" if message.is_bigendian else "<")
    data = uint8_array(message.data)
    row_bytes = width * channels * dtype.itemsize
    # Hand-written publishers often leave `step` at zero, or count it in pixels.
    step = row_bytes if len(data) == rows * row_bytes else max(int(message.step), row_bytes)
    if len(data) < rows * step:
        raise MalformedMessage(
            f"a {width}x{height} {message.encoding} image needs {rows * step} bytes"
            f" but has {len(data)}"
        )
    packed = data[: rows * step].reshape(rows, step)[:, :row_bytes].copy()
    return packed.view(dtype).astype(sample, copy=False).reshape(rows, width, channels)


def open_picture(data: np.ndarray) -> Image.Image:
    try:
        picture = Image.open(io.BytesIO(data.tobytes()), formats=("JPEG", "PNG", "TIFF", "WEBP"))
        if picture.width * picture.height > MAX_PIXELS:
            raise MalformedMessage(f"the image has more than {MAX_PIXELS:,} pixels")
        picture.load()
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise MalformedMessage(
            "the compressed image is not a whole JPEG, PNG, TIFF or WebP picture"
        ) from error
    return picture


def _raw(message: Message) -> np.ndarray:
    encoding = message.encoding.strip().lower()
    if encoding in _HALF_CHROMA:
        planes = unpack(message, "u1", 1, rows=message.height * 3 // 2)
        return cv2.cvtColor(planes, _HALF_CHROMA[encoding])
    if encoding == "nv24":
        return _decode_nv24(message)
    if encoding not in _PACKED:
        raise MalformedMessage(f"the image encoding {message.encoding!r} is not supported")
    sample, channels, conversion = _PACKED[encoding]
    pixels = to_8_bits(unpack(message, sample, channels))
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _decode_nv24(message: Message) -> np.ndarray:
    """Decode NV24: a luma plane, then an interleaved UV plane whose rows are twice as long."""
    width, height = int(message.width), int(message.height)
    luma = unpack(message, "u1", 1, rows=3 * height)[:height]
    data = uint8_array(message.data)
    step = width if len(data) == 3 * height * width else max(int(message.step), width)
    chroma = data[height * step : 3 * height * step].reshape(height, -1)[:, : 2 * width]
    # OpenCV reads 4:4:4 only at full range, so each pixel goes in as a 4:2:2 pair.
    pairs = np.dstack([luma, chroma[:, ::2], luma, chroma[:, 1::2]]).reshape(height, -1, 2)
    return cv2.cvtColor(pairs, cv2.COLOR_YUV2RGB_YUY2)[:, ::2].copy()


def _compressed(message: Message) -> np.ndarray:
    """Decode a `CompressedImage`, whose `format` is like "jpeg" or "rgb8; jpeg compressed bgr8"."""
    picture = open_picture(uint8_array(message.data))
    description = message.format.strip().lower()
    if picture.mode == "RGBA":  # a camera's fourth channel is padding, not transparency
        picture = picture.convert("RGB")
    rgb = picture_to_rgb(picture)
    mosaic = _BAYER.get(description[: len("bayer_rggb")])
    # For JPEG, image_transport has already turned Bayer data into grey, and says "mono8".
    if mosaic is not None and len(picture.getbands()) == 1 and "mono" not in description:
        return cv2.cvtColor(rgb[..., 0].copy(), mosaic)
    if "compressed rgb" in description:  # OpenCV's encoder treated these pixels as BGR.
        return cv2.cvtColor(rgb, cv2.COLOR_BGR2RGB)
    return rgb
