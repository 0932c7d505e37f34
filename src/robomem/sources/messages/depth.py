"""Decodes raw and compressed depth images into metres."""

import numpy as np

from robomem.sources.limits import MAX_PIXELS
from robomem.sources.messages.fields import MalformedMessage, Message, decoding, uint8_array
from robomem.sources.messages.images import is_compressed, open_picture, unpack

_SAMPLES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4", "64fc1": "f8"}
#: compressed_depth_image_transport's header: an enum, then two float32 of quantisation.
_HEADER_BYTES = 12
_SATURATED_MM = 65535


def decode_depth(message: Message) -> np.ndarray:
    """Return float32 metres of shape (height, width), with NaN where the depth is unknown."""
    with decoding("depth image"):
        if is_compressed(message):
            return _metres(_decompress(message.format.lower(), uint8_array(message.data)))
        sample = _SAMPLES.get(message.encoding.strip().lower())
        if sample is None:
            raise MalformedMessage(f"{message.encoding!r} is not a depth encoding")
        return _metres(unpack(message, sample, 1)[..., 0])


def _metres(depth: np.ndarray) -> np.ndarray:
    """Convert to metres. By REP 118, integer depths are millimetres and floats are metres."""
    if depth.dtype.kind == "f":
        known = np.isfinite(depth) & (depth > 0)
        return np.where(known, depth, np.nan).astype(np.float32)
    metres = depth.astype(np.float32) / 1000
    metres[(depth == 0) | (depth == _SATURATED_MM)] = np.nan
    return metres


def _decompress(description: str, data: np.ndarray) -> np.ndarray:
    if "compresseddepth" not in description or data[:4].tobytes() == b"\x89PNG":
        return _png(data)
    body = data[_HEADER_BYTES:]
    values = _rvl(body) if "rvl" in description else _png(body)
    if not description.startswith("32f"):
        return values
    scale, offset = np.frombuffer(data[4:_HEADER_BYTES].tobytes(), "<f4")
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(values > 0, scale / (values.astype(np.float32) - offset), np.nan)


def _png(data: np.ndarray) -> np.ndarray:
    picture = open_picture(data)
    if not picture.mode.startswith("I"):
        raise MalformedMessage("the compressed depth image is not 16-bit grey")
    return np.asarray(picture).astype(np.uint16)


def _rvl(data: np.ndarray) -> np.ndarray:
    """Decode Wilson's RVL depth compression.

    Each run is a count of zero pixels, a count of other pixels, and that many zigzag-coded deltas.
    """
    words = np.frombuffer(data.tobytes(), "<u4", count=len(data) // 4)
    width, height = int(words[0]), int(words[1])
    if not 0 < width * height <= MAX_PIXELS:
        raise MalformedMessage(f"a depth image of {width}x{height} pixels is not supported")
    numbers = _nibble_numbers(words[2:])
    deltas = (numbers >> 1) ^ -(numbers & 1)
    steps = np.zeros(width * height, np.int64)
    known = np.zeros(width * height, bool)
    pixel = at = 0
    while pixel < len(steps):
        pixel += int(numbers[at])
        count = int(numbers[at + 1])
        steps[pixel : pixel + count] = deltas[at + 2 : at + 2 + count]
        known[pixel : pixel + count] = True
        pixel += count
        at += 2 + count
    return (np.cumsum(steps) * known).astype(np.uint16).reshape(height, width)


def _nibble_numbers(words: np.ndarray) -> np.ndarray:
    """Decode RVL's variable-length integers.

    Each nibble holds three bits, lowest first, and a continuation flag.
    """
    nibbles = ((words[:, None] >> np.arange(28, -1, -4)) & 0xF).ravel().astype(np.int64)
    ends = np.flatnonzero(nibbles < 8) + 1
    starts = np.concatenate(([0], ends[:-1]))
    places = np.arange(ends[-1]) - np.repeat(starts, ends - starts)
    return np.add.reduceat((nibbles[: ends[-1]] & 7) << (3 * np.minimum(places, 10)), starts)
