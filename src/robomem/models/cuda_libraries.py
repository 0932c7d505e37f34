"""Loads the CUDA libraries that pip installs, which are not on the dynamic linker's path."""

import ctypes
import io
import logging
from contextlib import redirect_stdout
from functools import cache
from importlib import metadata
from pathlib import Path

logger = logging.getLogger(__name__)


@cache
def load_for_onnxruntime() -> None:
    import onnxruntime

    if not hasattr(onnxruntime, "preload_dlls"):  # It came with 1.21.
        return
    # It prints its complaints to standard output, where they would spoil `--json`.
    with redirect_stdout(io.StringIO()) as printed:
        onnxruntime.preload_dlls()
    for line in printed.getvalue().splitlines():
        logger.info("ONNX Runtime: %s", line)


@cache
def load_for_ctranslate2() -> None:
    """Load CUDA 12's cuBLAS, which CTranslate2 opens by its bare name. PyPI's torch brings 13's.

    If pip has not installed it, the system's is left for CTranslate2 to find.
    """
    try:
        package = metadata.distribution("nvidia-cublas-cu12")
    except metadata.PackageNotFoundError:
        return
    library = Path(str(package.locate_file("nvidia/cublas/lib/libcublas.so.12")))
    try:
        ctypes.CDLL(str(library))
    except OSError as error:
        logger.warning("cuBLAS does not load: %s", error)
