"""Opens a path with the right kind of source, chosen mainly by the file's content."""

import json
from pathlib import Path

from robomem.records.errors import BadInput
from robomem.sources.bags.reader import storage_suffix
from robomem.sources.bags.source import Bag
from robomem.sources.files import check_file, read_head, reading
from robomem.sources.limits import MAX_RECORDING_BYTES
from robomem.sources.media_file import MediaFile
from robomem.sources.media_source import MediaSource
from robomem.sources.observation_log import ObservationLog, read_log
from robomem.sources.options import SourceOptions
from robomem.sources.photo import Photo, is_photo

_LOG_SUFFIXES = (".jsonl", ".ndjson", ".json")


def open_source(
    path: Path | str, options: SourceOptions | None = None
) -> MediaSource | ObservationLog:
    """Validate and open a file or bag folder. Raise `BadInput` with the cause if it is unusable."""
    path, options = Path(path), options or SourceOptions()
    with reading(path):
        is_folder = path.is_dir()
    if is_folder:
        return Bag(path, options)
    check_file(path, MAX_RECORDING_BYTES)
    head, suffix = read_head(path), path.suffix.lower()
    if storage_suffix(head):
        return Bag(path, options)
    if path.name == "metadata.yaml":
        return Bag(path.parent, options)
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
