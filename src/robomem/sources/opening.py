"""Opens a path with the right kind of source, chosen mainly by the file's content."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from robomem.records.errors import BadInput
from robomem.sources.bags.source import Bag
from robomem.sources.bags.splits import group_parts
from robomem.sources.bags.storage import is_bag_file
from robomem.sources.files import check_file, read_head, reading
from robomem.sources.limits import MAX_RECORDING_BYTES
from robomem.sources.media_file import MediaFile
from robomem.sources.media_source import MediaSource
from robomem.sources.observation_log import ObservationLog, read_log
from robomem.sources.options import SourceOptions
from robomem.sources.photo import Photo, is_photo

_LOG_SUFFIXES = (".jsonl", ".ndjson", ".json")

PathLike = str | os.PathLike[str]


def recordings_among(paths: Sequence[str]) -> list[str | list[str]]:
    """Return the paths, with the parts of each split bag gathered into a list."""
    written = {Path(path): path for path in paths}
    groups = [[written[path] for path in group] for group in group_parts([*map(Path, paths)])]
    return [group if len(group) > 1 else group[0] for group in groups]


def path_list(path: PathLike | Sequence[PathLike]) -> list[PathLike]:
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    if not paths:
        raise BadInput("no file was given")
    return paths


def open_source(
    paths: PathLike | Sequence[PathLike], options: SourceOptions | None = None
) -> MediaSource | ObservationLog:
    """Validate and open a file, a bag's folder or a bag's files.

    Raise `BadInput` with the cause if it is unusable.
    """
    (path, *others), options = map(Path, path_list(paths)), options or SourceOptions()
    if others:
        return Bag([path, *others], options)
    with reading(path):
        is_folder = path.is_dir()
    if is_folder:
        return Bag([path], options)
    check_file(path, MAX_RECORDING_BYTES)
    head, suffix = read_head(path), path.suffix.lower()
    if is_bag_file(head):
        return Bag([path], options)
    if path.name == "metadata.yaml":
        return Bag([path.parent], options)
    if is_photo(head) and suffix not in (".mjpeg", ".mjpg"):
        return Photo(path, options)
    if head[4:12] in (b"ftypheic", b"ftypheix", b"ftypmif1"):
        raise BadInput(f"{path}: HEIC photos are not supported; convert it to JPEG")
    text = head.decode(json.detect_encoding(head), errors="replace").lstrip("\ufeff \t\r\n")
    if text.startswith("version https://git-lfs"):
        raise BadInput(f"{path}: is only a Git LFS pointer; run `git lfs pull`")
    if suffix in _LOG_SUFFIXES or text.startswith(('{"', '{ "')):
        return read_log(path, options)
    return MediaFile(path, options)
