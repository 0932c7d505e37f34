"""Detects media files that are shorter than their own headers say.

FFmpeg decodes what there is of such a file, which would pass for the whole recording.
"""

import os
from pathlib import Path
from typing import BinaryIO

from robomem.sources.files import reading

#: Placeholder sizes, used by programs that write to a pipe and do not know the size yet.
_UNKNOWN_RIFF_SIZES = range(0x7FFF_0000, 0x8000_0100), range(0xFFFF_FF00, 2**32)
_MAX_OGG_PAGE_BYTES = 65_307


def is_truncated(path: Path) -> bool:
    with reading(path), path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        head = file.read(12)
        if head[4:8] == b"ftyp":
            return _boxes_overrun(file, size)
        if head[:4] in (b"RIFF", b"FORM"):
            declared = int.from_bytes(head[4:8], "little" if head[:4] == b"RIFF" else "big")
            # Allow 64 bytes of slack: some writers also count the eight bytes of the header, or
            # count the format chunk twice.
            return declared > size + 64 and not any(declared in r for r in _UNKNOWN_RIFF_SIZES)
        if head[:4] == b"\x1aE\xdf\xa3":
            return _segment_overruns(file, size)
        if head[:4] == b"OggS":
            file.seek(max(0, size - _MAX_OGG_PAGE_BYTES))
            return _last_page_overruns(file.read())
        if head[:4] == b"GIF8":
            file.seek(max(0, size - 64))
            return b"\0;" not in file.read()
        return _mp3_overruns(file, head, size)


def _boxes_overrun(file: BinaryIO, size: int) -> bool:
    """Return whether an MP4 or QuickTime file ends inside a box, or lacks its `moov` index box."""
    at, indexed = 0, False
    while at + 8 <= size:
        file.seek(at)
        header = file.read(16)
        length = int.from_bytes(header[:4], "big")
        if length == 1:
            length = int.from_bytes(header[8:], "big")
        indexed |= header[4:8] == b"moov"
        # The box runs to the end of the file, or this is a vendor's trailer.
        if length < 8 or not header[4:8].isalnum():
            break
        at += length
    return at > size or not indexed


def _segment_overruns(file: BinaryIO, size: int) -> bool:
    """Return whether a Matroska or WebM file ends inside its segment.

    A live stream's segment has an unknown length, written as all ones.
    """
    file.seek(0)
    head = file.read(256)
    at = head.find(b"\x18S\x80g") + 4
    if not 4 <= at < len(head) or head[at] == 0:
        return size < len(head) + 1
    width = 9 - head[at].bit_length()
    unknown = 2 ** (7 * width) - 1
    length = int.from_bytes(head[at : at + width], "big") & unknown
    return length != unknown and at + width + length > size


def _last_page_overruns(tail: bytes) -> bool:
    page = tail[max(0, tail.rfind(b"OggS\0")) :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def mp3_states_length(path: Path) -> bool:
    """Return whether an MP3 has a Xing header. Without one, FFmpeg only guesses its duration."""
    with reading(path), path.open("rb") as file:
        return _mp3_stream_bytes(file, _id3_bytes(file.read(12))) is not None


def _mp3_overruns(file: BinaryIO, head: bytes, size: int) -> bool:
    start = _id3_bytes(head)
    return (_mp3_stream_bytes(file, start) or start) > size


def _id3_bytes(head: bytes) -> int:
    if head[:3] != b"ID3":
        return 0
    return 10 + sum(byte << 7 * (3 - index) for index, byte in enumerate(head[6:10]))


def _mp3_stream_bytes(file: BinaryIO, start: int) -> int | None:
    """Return the stream's size from the Xing header in the first MP3 frame, if there is one."""
    file.seek(start)
    frame = file.read(64)
    at = max(frame.find(b"Xing"), frame.find(b"Info"))
    if frame[:1] != b"\xff" or not 0 <= at <= len(frame) - 16 or frame[at + 7] & 3 != 3:
        return None
    return int.from_bytes(frame[at + 12 : at + 16], "big")
