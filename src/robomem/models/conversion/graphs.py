"""Exports a PyTorch function as an ONNX graph, and quantises graphs to int8."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic


class _Traced(torch.nn.Module):
    def __init__(self, network: Any, function: Callable[[Any], Any]) -> None:
        super().__init__()
        self.network = network
        self._function = function

    def forward(self, value: Any) -> Any:
        return self._function(value)


def export_graph(
    network: Any,
    function: Callable[[Any], Any],
    example: Mapping[str, Any],
    path: Path,
    free_axes: Sequence[int] = (),
) -> None:
    """Trace `function`, which uses `network`'s weights, on the one named tensor in `example`."""
    ((name, tensor),) = example.items()
    with torch.no_grad():
        torch.onnx.export(
            _Traced(network, function).eval(),
            (tensor,),
            str(path),
            input_names=[name],
            dynamic_axes={name: {axis: f"axis{axis}" for axis in free_axes}},
            opset_version=17,
            dynamo=False,
        )


def quantise(path: Path, only_within: str = "") -> None:
    """Write `<stem>.int8.onnx`, with int8 matrix products in the nodes named with `only_within`."""
    nodes = [node.name for node in onnx.load(path).graph.node] if only_within else []
    quantize_dynamic(
        path,
        path.with_suffix(".int8.onnx"),
        op_types_to_quantize=["MatMul"],
        nodes_to_exclude=[name for name in nodes if only_within not in name],
        weight_type=QuantType.QInt8,
        per_channel=True,
        # Without VNNI, x86 sums pairs of products in 16 bits, which full-range weights overflow.
        reduce_range=True,
    )
