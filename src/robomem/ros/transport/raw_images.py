"""Reads a serialised `sensor_msgs/Image` without copying its pixels.

rclpy copies them twice, and most of a fast camera's images are never looked at.
"""

import struct
from typing import NamedTuple

from std_msgs.msg import Header

_LITTLE_ENDIAN_CDR = b"\x00\x01"
_START = 4


class RawImage(NamedTuple):
    """Has the fields of `sensor_msgs/Image`."""

    header: Header
    height: int
    width: int
    encoding: str
    is_bigendian: int
    step: int
    data: memoryview


def read_raw_image(serialised: bytes) -> RawImage | None:
    """Return the image, or None if the bytes are in any other form, which rclpy must then judge."""
    view, at = memoryview(serialised), _START

    def numbers(layout: str) -> tuple[int, ...]:
        nonlocal at
        start = at + -at % 4
        at = start + struct.calcsize(layout)
        return struct.unpack_from(layout, view, start)

    def sequence() -> memoryview:
        nonlocal at
        (length,) = numbers("<I")
        at += length
        return view[at - length : at]

    if not serialised.startswith(_LITTLE_ENDIAN_CDR):
        return None
    header = Header()
    try:
        header.stamp.sec, header.stamp.nanosec = numbers("<iI")
        header.frame_id = str(sequence()[:-1], "utf-8")
        height, width = numbers("<II")
        encoding = str(sequence()[:-1], "utf-8")
        is_bigendian, at = view[at], at + 1
        (step,) = numbers("<I")
        data = sequence()
    except (struct.error, IndexError, UnicodeDecodeError):
        return None
    # A message may be padded to a multiple of four bytes.
    is_whole = 0 <= len(view) - at < 4
    return RawImage(header, height, width, encoding, is_bigendian, step, data) if is_whole else None
