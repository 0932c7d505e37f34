"""The user's own ultralytics weights, treated like a catalogue entry."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from robomem.models.catalog import Conversion, Entry, Origin
from robomem.models.checksums import Checksums
from robomem.models.conversion.yolo import NEEDS_TEXT_ENCODER
from robomem.models.weights import WeightFiles, Weights
from robomem.records.errors import BadInput, ModelUnavailable

_GRAPH = "model.onnx"
_CHECKPOINT = "model.pt"
_EXPORTER = ("ultralytics", "opencv-python-headless", "onnx", "onnxruntime", "onnxslim")
_TEXT_ENCODER = "git+https://github.com/ultralytics/CLIP.git"


def is_own_detector(name: str) -> bool:
    return Path(name).suffix.lower() in (".pt", ".onnx")


def fetch_own_detector(
    path: Path, classes: Sequence[str], cache: Path, threads: int
) -> tuple[Entry, Weights]:
    """Return a catalogue entry and weights for the file.

    A `.pt` file is exported once per vocabulary.
    """
    path = path.expanduser().absolute()
    try:
        digest = Checksums(cache / "checksums").sha256(path)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    is_graph = path.suffix.lower() == ".onnx"
    export = Conversion(
        "robomem.models.conversion.yolo:export",
        (_GRAPH,),
        {"classes": list(classes), "downloads": str(cache / "ultralytics")},
        requires=_EXPORTER,
    )
    entry = Entry(
        role="objects",
        name=f"{path.stem}-{digest[:8]}",
        sets=(),
        source=str(path),
        licence="the user's own",
        loader="robomem.models.objects.yolo:YoloDetector",
        files={_GRAPH if is_graph else _CHECKPOINT: Origin(path.as_uri(), aliases=(path.name,))},
        convert=None if is_graph else export,
    )
    files = WeightFiles(path.parent, cache, threads)
    try:
        try:
            return entry, files.fetch(entry)
        except ModelUnavailable as error:
            if NEEDS_TEXT_ENCODER not in str(error):
                raise
            export = replace(export, requires=(*_EXPORTER, _TEXT_ENCODER))
            return entry, files.fetch(replace(entry, convert=export))
    except ModelUnavailable as error:
        raise BadInput(f"{path}: {error.__cause__}") from error
