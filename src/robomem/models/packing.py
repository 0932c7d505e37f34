"""Copy models that are ready to run into a folder for `ROBOMEM_MODELS`."""

import shutil
from pathlib import Path

from robomem.models.download import atomic_write
from robomem.models.weights import Weights
from robomem.records.errors import BadInput


def pack(weights: Weights, folder: Path) -> None:
    """Copy the model's files to `<folder>/<model>/`, each atomically."""
    try:
        for name, path in weights.files.items():
            with atomic_write(folder / weights.name / name) as partial:
                shutil.copyfile(path, partial)
    except OSError as error:
        raise BadInput(f"cannot pack {weights.name} into {folder}: {error.strerror}") from error
