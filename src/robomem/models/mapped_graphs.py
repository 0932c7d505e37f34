"""Caches ONNX graphs in the form in which they run, so that their weights are mapped from disk.

ONNX Runtime otherwise optimises a graph and repacks its weights into the heap at each load. Mapped
weights load in milliseconds, are shared between processes, and give the same outputs bit for bit.
"""

import logging
import os
import platform
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import onnxruntime

from robomem.models.checksums import short_hash

logger = logging.getLogger(__name__)

#: A copy takes twice the disk of its graph. Smaller graphs gain little from one, and the larger
#: ones seldom run.
MIN_BYTES, MAX_BYTES = 50 * 10**6, 190 * 10**6
#: A copy is optional, so it is made only on a disk that has this much room.
_MIN_FREE_BYTES = 4 * 10**9
_GRAPH, _WEIGHTS = "graph.onnx", "weights.bin"

#: Opens a graph on the CPU.
Opener = Callable[[Path, onnxruntime.SessionOptions], onnxruntime.InferenceSession]


def open_mapped(
    graph: Path, folder: Path, options: onnxruntime.SessionOptions, open_graph: Opener
) -> onnxruntime.InferenceSession | None:
    """Open the graph's copy in `folder`, making it if need be, or return None if there is none."""
    try:
        status = graph.stat()
        if not MIN_BYTES <= status.st_size <= MAX_BYTES:
            return None
        version = status.st_size, status.st_ctime_ns, onnxruntime.__version__, instruction_sets()
        copy = folder / f"{short_hash(str(graph.resolve()))}-{short_hash(*version)}"
        if not copy.exists():
            _write(graph, copy, open_graph)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        logger.debug("%s is loaded into RAM, not mapped: %s", graph, error)
        return None
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return open_graph(copy / _GRAPH, options)
    except Exception as error:
        logger.warning("discarding %s, which does not load: %s", copy, error)
        shutil.rmtree(copy, ignore_errors=True)
        return None


def _write(graph: Path, copy: Path, open_graph: Opener) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    for outdated in copy.parent.glob(f"{copy.name.partition('-')[0]}-*"):
        if not outdated.name.startswith(copy.name):
            shutil.rmtree(outdated, ignore_errors=True)
    if shutil.disk_usage(copy.parent).free < _MIN_FREE_BYTES:
        raise OSError("the disk has little room")
    with tempfile.TemporaryDirectory(prefix=f"{copy.name}.", dir=copy.parent) as scratch:
        made = Path(scratch, "copy")
        made.mkdir()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.optimized_model_filepath = str(made / _GRAPH)
        add = options.add_session_config_entry
        add("session.optimized_model_external_initializers_file_name", _WEIGHTS)
        add("session.save_external_prepacked_constant_initializers", "1")
        open_graph(graph, options)
        # Weights that a power cut had left as zeros would load without an error.
        for file in made.iterdir():
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        try:
            made.rename(copy)
        except OSError:
            if not copy.exists():  # Otherwise another process was quicker.
                raise


@cache
def instruction_sets() -> str:
    """Return the processor's instruction sets, on which the layout of the weights depends."""
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith(("flags", "Features")):
                return line
    return platform.platform() + platform.node()
