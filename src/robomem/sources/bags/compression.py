"""Decompresses the files and chunks of a bag, as far as they go if they were cut short."""

import bz2
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BytesIO
from typing import IO, Any

import lz4.frame
import zstandard

from robomem.sources.limits import GIB

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
#: No recorder writes a larger chunk or message. This bounds what a damaged one can take.
MAX_CHUNK_BYTES = GIB

_PIECE_BYTES = 2**16
_READERS: dict[str, Callable[[IO[bytes]], Any]] = {
    "zstd": lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True),
    "lz4": lz4.frame.open,
    "bz2": bz2.open,
}


def pieces(file: IO[bytes], compression: str) -> Iterator[bytes]:
    """Yield the decompressed content, up to its end or the first damage."""
    reader = _READERS[compression](file)
    with suppress(zstandard.ZstdError, EOFError, RuntimeError, OSError):
        while piece := reader.read1(_PIECE_BYTES):
            yield piece


def decompress(data: bytes, compression: str) -> bytes:
    if compression in ("", "none"):
        return data
    whole = bytearray()
    for piece in pieces(BytesIO(data), compression):
        whole += piece
        if len(whole) > MAX_CHUNK_BYTES:
            break
    return bytes(whole)
