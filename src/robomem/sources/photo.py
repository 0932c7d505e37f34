"""The `MediaSource` for a still photo, which is a recording of one frame."""

import warnings
from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path

from PIL import ExifTags, Image, ImageOps

from robomem.records.errors import BadInput
from robomem.records.images import shrink
from robomem.records.reports import InputUse
from robomem.records.sensor_data import Frame, Signal
from robomem.records.times import to_ns
from robomem.sources.files import digest_of, display_name
from robomem.sources.limits import MAX_PIXELS, MAX_SIDE_PX
from robomem.sources.media_source import plausible_start
from robomem.sources.messages.upright import turn_picture
from robomem.sources.options import SourceOptions
from robomem.sources.pixels import fitted_size, picture_to_rgb
from robomem.sources.times import parse_time

_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*", b"P5\n", b"P6\n")


def is_photo(head: bytes) -> bool:
    return (
        head.startswith(_SIGNATURES)
        or (head[:2] == b"BM" and head[6:10] == bytes(4))
        or head[8:12] in (b"WEBP", b"avif")
    )


class Photo:
    def __init__(self, path: Path, options: SourceOptions) -> None:
        too_large = BadInput(f"{path}: the picture has more than {MAX_PIXELS:,} pixels")
        try:
            with warnings.catch_warnings():
                # Silence Pillow's warnings about odd metadata and huge images. The size is checked
                # below.
                warnings.simplefilter("ignore")
                with Image.open(path) as picture:
                    if picture.width * picture.height > MAX_PIXELS:
                        raise too_large
                    self.own_start_ns = _taken_ns(picture, options.time_zone)
                    picture.draft(None, fitted_size(*picture.size))
                    rgb = shrink(picture_to_rgb(ImageOps.exif_transpose(picture)), MAX_SIDE_PX)
        except Image.DecompressionBombError as error:
            raise too_large from error
        except (OSError, SyntaxError, ValueError) as error:
            raise BadInput(f"{path}: the picture is truncated or damaged") from error
        self._rgb = turn_picture(rgb, options.camera.roll_deg)
        self.name = display_name(path)
        self.digest = digest_of([path])
        self.duration_s = 0.0
        self.warnings: list[str] = []
        self.inputs: list[InputUse] = []

    def signals(self, start_ns: int) -> Iterator[Signal]:
        yield Frame(start_ns, self._rgb)


def _taken_ns(picture: Image.Image, zone: tzinfo) -> int | None:
    tags = picture.getexif().get_ifd(ExifTags.IFD.Exif)
    taken = tags.get(ExifTags.Base.DateTimeOriginal, "")
    taken = str(taken).replace(":", "-", 2)  # EXIF writes 2026:03:02 09:05:00.
    offset = tags.get(ExifTags.Base.OffsetTimeOriginal, "")
    try:
        return plausible_start(to_ns(parse_time(f"{taken}{offset}".replace("\0", ""), zone)))
    except BadInput:
        return None
