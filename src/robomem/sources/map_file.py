"""Reads a map as Nav2's map server does, from a YAML file and the image that it names."""

import warnings
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from PIL import Image

from robomem.records.errors import BadInput
from robomem.records.grid import FREE, MAX_CELLS, OCCUPIED, UNKNOWN, Grid, check_size
from robomem.sources.files import check_file
from robomem.sources.messages.fields import frame_name
from robomem.sources.yaml_file import read_yaml

_MAX_IMAGE_BYTES = 2**27
_IMAGE_FORMATS = ("PPM", "PNG", "BMP", "JPEG", "TIFF")
_MODES = ("trinary", "scale", "raw")

_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _MapDocument(msgspec.Struct):
    image: Annotated[str, msgspec.Meta(min_length=1)]
    resolution: float
    origin: tuple[float, float, float]
    negate: bool
    occupied_thresh: _Share
    free_thresh: _Share
    mode: str = "trinary"


def read_map(path: Path, frame: str, map_id: str) -> Grid:
    if path.suffix.lower() in (".pgm", ".png", ".bmp"):
        raise BadInput(f"{path}: is a map's image; give the YAML file that names it")
    document = read_yaml(path, _MapDocument)
    try:
        if document.mode.lower() not in _MODES:
            raise BadInput(f"the mode must be one of {', '.join(_MODES)}, not {document.mode!r}")
        if document.free_thresh >= document.occupied_thresh:
            raise BadInput("free_thresh must be less than occupied_thresh")
        percent = _occupancy(
            document, *_read_image(path.parent / Path(document.image).expanduser())
        )
        grid = Grid.from_occupancy(
            percent[::-1], document.resolution, document.origin, frame_name(frame), map_id
        )
        if not grid.free.any():
            raise BadInput("the map has no free cell; check negate, mode and free_thresh")
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return grid


def _read_image(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """Return each pixel's brightness and, if the image has it, opacity. Both run from 0 to 1."""
    check_file(path, _MAX_IMAGE_BYTES)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path, formats=_IMAGE_FORMATS)
        with image:
            check_size(*image.size)
            if image.mode.startswith("I"):
                return np.asarray(image, np.float32) / 65535, None
            pixels = np.asarray(image.convert("RGBA"))
            has_alpha = "A" in image.getbands() or "transparency" in image.info
    except Image.DecompressionBombError:
        raise BadInput(f"{path}: a map may have at most {MAX_CELLS:,} cells") from None
    except BadInput:
        raise
    except (OSError, ValueError, SyntaxError) as error:
        raise BadInput(f"{path}: cannot be read as a PGM, PNG or BMP image: {error}") from None
    brightness = pixels[..., :3].mean(axis=-1, dtype=np.float32) / 255
    return brightness, pixels[..., 3] / np.float32(255) if has_alpha else None


def _occupancy(document: _MapDocument, shade: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    mode, low, high = document.mode.lower(), document.free_thresh, document.occupied_thresh
    if mode == "raw":
        value = np.rint(shade * 255)
        return np.where(value <= OCCUPIED, value, UNKNOWN).astype(np.int8)
    if mode == "trinary" and alpha is not None:
        shade = (3 * shade + alpha) / 4
    occupancy = shade if document.negate else 1 - shade
    percent = np.full(shade.shape, UNKNOWN, np.int8)
    if mode == "scale":
        percent[:] = np.rint(np.clip((occupancy - low) / (high - low), 0, 1) * 100)
    percent[occupancy > high], percent[occupancy < low] = OCCUPIED, FREE
    if mode == "scale" and alpha is not None:
        percent[alpha < 1] = UNKNOWN
    return percent
