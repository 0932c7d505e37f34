"""Export ultralytics checkpoints to ONNX."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

#: The parent process looks for this message, and then installs the encoder and tries again.
NEEDS_TEXT_ENCODER = "new classes need ultralytics' text encoder"


def export(
    source: Path, target: Path, classes: Sequence[str] = (), downloads: str | None = None
) -> None:
    """Export a checkpoint to ONNX.

    `downloads` caches the text encoder that ultralytics fetches for an open-vocabulary model.
    """
    scratch = target / "scratch"
    scratch.mkdir()
    # Offline mode stops ultralytics' usage events. A scratch configuration folder leaves the user's
    # own settings untouched.
    os.environ.update(YOLO_OFFLINE="true", YOLO_CONFIG_DIR=str(scratch))
    # Change folder and copy the checkpoint, because ultralytics downloads into the working folder
    # and writes the graph beside the checkpoint.
    folder = Path(downloads or scratch)
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    checkpoint = shutil.copyfile(source / "model.pt", scratch / "model.pt")
    model = _load(checkpoint, list(classes))
    graph = model.export(format="onnx", dynamic=True, simplify=True, opset=17, device="cpu")
    Path(graph).rename(target / "model.onnx")
    shutil.rmtree(scratch)


def _load(checkpoint: Path, classes: list[str]) -> Any:
    from ultralytics import YOLO, YOLOE, YOLOWorld, settings
    from ultralytics.nn.tasks import WorldModel, YOLOEModel

    settings.update(sync=False)
    model = YOLO(checkpoint)
    # YOLO() recognises open-vocabulary models only by their file name.
    for network, kind in ((WorldModel, YOLOWorld), (YOLOEModel, YOLOE)):
        if isinstance(model.model, network):
            model = kind(checkpoint)
            if not set(classes) <= set(model.names.values()):
                _set_vocabulary(model, classes)
    return model


def _set_vocabulary(model: Any, classes: list[str]) -> None:
    try:
        model.set_classes(classes)
    except ImportError as error:
        raise ImportError(NEEDS_TEXT_ENCODER) from error
