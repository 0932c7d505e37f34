"""Opens networks on the chosen device, with the chosen number of threads."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robomem.models import cuda_libraries
from robomem.records.errors import BadInput, ModelUnavailable

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, SessionOptions

logger = logging.getLogger(__name__)

DEVICES = ("auto", "cpu", "cuda")
_CUDA = "CUDAExecutionProvider"
_CPU = "CPUExecutionProvider"
_FATAL_ONLY = 4


def first_line(error: BaseException) -> str:
    """Return the first line of a library's error, short enough to quote in a message."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]


@dataclass(frozen=True)
class Runtime:
    threads: int = 1
    device: str = "auto"
    #: Where to keep copies of large graphs, whose weights are then mapped from disk.
    mapped: Path | None = None

    def __post_init__(self) -> None:
        if self.threads < 1:
            raise BadInput(f"threads must be at least 1, not {self.threads}")
        if self.device not in DEVICES:
            raise BadInput(f"device must be one of {', '.join(DEVICES)}, not {self.device!r}")

    def session(
        self, model: Path | bytes, for_cpu: Path | Callable[[], Path | bytes] | None = None
    ) -> InferenceSession:
        """Open an ONNX graph.

        On a CPU, `for_cpu` is opened instead if given. It is a faster variant, such as an int8 one.
        """
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        onnxruntime.set_default_logger_severity(_FATAL_ONLY)
        if self.device != "cpu" and _CUDA in onnxruntime.get_available_providers():
            cuda_libraries.load_for_onnxruntime()
            # Choose cuDNN's algorithms by heuristic. The default search benchmarks every
            # convolution again for each new input shape.
            cuda = (_CUDA, {"cudnn_conv_algo_search": "HEURISTIC"})
            session = self._open(model, [cuda, _CPU])
            if _CUDA in session.get_providers():
                return session
            logger.info("CUDA does not start")
        if self.device == "cuda":
            raise ModelUnavailable("device is cuda, but that needs onnxruntime-gpu and a GPU")
        graph = for_cpu() if callable(for_cpu) else for_cpu or model
        return self._open_mapped(graph) or self._open(graph, [_CPU])

    def torch_device(self) -> str:
        """Return the device for a PyTorch model, and set PyTorch's thread count."""
        import torch

        torch.set_num_threads(self.threads)
        if self.device != "cpu" and torch.cuda.is_available():
            return "cuda"
        if self.device == "cuda":
            raise ModelUnavailable("device is cuda, but PyTorch finds no GPU")
        return "cpu"

    def _open_mapped(self, graph: Path | bytes) -> InferenceSession | None:
        from robomem.models.mapped_graphs import open_mapped

        if self.mapped is None or isinstance(graph, bytes):
            return None
        return open_mapped(graph, self.mapped, self._options(), partial(_session, providers=[_CPU]))

    def _open(self, model: Path | bytes, providers: list[Any]) -> InferenceSession:
        try:
            return _session(model, self._options(), providers)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            if providers[0] != _CPU:
                return self._open(model, [_CPU])
            label = "a network" if isinstance(model, bytes) else model
            raise ModelUnavailable(f"{label} does not load: {first_line(error)}") from error

    def _options(self) -> SessionOptions:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        options.inter_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        # A memory plan would be kept for every shape of input, such as each length of speech.
        options.enable_mem_pattern = False
        # Spinning threads would take the cores from the robot's other work.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.inter_op.allow_spinning", "0")
        return options


def _session(
    model: Path | bytes, options: SessionOptions, providers: list[Any]
) -> InferenceSession:
    import onnxruntime

    graph = model if isinstance(model, bytes) else str(model)
    # Disable ONNX Runtime's own fallback, which prints to standard output.
    return onnxruntime.InferenceSession(graph, options, providers, enable_fallback=0)
