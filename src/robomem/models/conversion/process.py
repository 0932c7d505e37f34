"""Runs a conversion in a child process, so that PyTorch's memory is freed when it ends."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from robomem.models.catalog import Conversion
from robomem.models.conversion import job
from robomem.models.conversion.environment import ConversionEnvironment
from robomem.records.errors import ModelUnavailable


def convert(
    conversion: Conversion, source: Path, target: Path, threads: int, tools: ConversionEnvironment
) -> None:
    """Write the converted files to `target` atomically. The caller must hold the model's lock."""
    partial = target.with_name(target.name + ".part")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    work = json.dumps([conversion.function, str(source), str(partial), conversion.arguments])
    variables = {
        "OMP_NUM_THREADS": str(threads),
        "HF_HUB_OFFLINE": "1",
        # Allow .pyc files, or each conversion would byte-compile PyTorch again.
        "PYTHONDONTWRITEBYTECODE": "",
    }
    try:
        with _python_for(conversion, tools) as (python, import_path):
            child = subprocess.run(
                [python, "-m", job.__name__, work],
                cwd=partial,
                env=os.environ | variables | {"PYTHONPATH": str(import_path)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
        if child.returncode != 0:
            lines = child.stderr.strip().splitlines() if child.returncode > 0 else []
            cause = lines[-1] if lines else f"it ends with status {child.returncode}"
            raise ModelUnavailable(f"the conversion fails: {cause}")
        for output in conversion.outputs:
            if not (partial / output).exists():
                raise ModelUnavailable(f"the conversion makes no {output}")
        shutil.rmtree(target, ignore_errors=True)
        partial.rename(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _python_for(
    conversion: Conversion, tools: ConversionEnvironment
) -> AbstractContextManager[tuple[Path, Path | str]]:
    """Return a context that yields the Python to run the conversion with, and its `PYTHONPATH`."""
    if conversion.requires:
        return tools.python_with(conversion.requires)
    own_path = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)
    return nullcontext((Path(sys.executable), own_path))
