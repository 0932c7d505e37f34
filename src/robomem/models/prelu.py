"""Rewrites a graph's PReLU layers into ones that ONNX Runtime runs faster on a CPU."""

from pathlib import Path

import onnx
from onnx import helper, numpy_helper


def without_prelu(path: Path) -> bytes:
    """Return an equivalent graph that computes prelu(x) as a x + (1 - a) relu(x), by convolutions.

    ONNX Runtime uses a blocked channel layout between convolutions, but has no PReLU for that
    layout, and so reorders the whole tensor twice at each PReLU.
    """
    model = onnx.load(path)
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        slopes = constants.get(node.input[1]) if node.op_type == "PRelu" else None
        # Only a PReLU with one slope per channel is rewritten. Other shapes broadcast differently.
        if slopes is None or not _is_per_channel(list(slopes.dims)):
            nodes.append(node)
            continue
        kernel = numpy_helper.to_array(slopes).reshape(-1, 1, 1, 1)
        x, y = node.input[0], node.output[0]
        graph.initializer.append(numpy_helper.from_array(kernel, f"{y}/slope"))
        graph.initializer.append(numpy_helper.from_array(1 - kernel, f"{y}/rest"))
        nodes += [
            helper.make_node("Relu", [x], [f"{y}/positive"]),
            helper.make_node("Conv", [x, f"{y}/slope"], [f"{y}/a"], group=len(kernel)),
            helper.make_node("Conv", [f"{y}/positive", f"{y}/rest"], [f"{y}/b"], group=len(kernel)),
            helper.make_node("Add", [f"{y}/a", f"{y}/b"], [y]),
        ]
    del graph.node[:]
    graph.node.extend(nodes)
    return model.SerializeToString()


def _is_per_channel(shape: list[int]) -> bool:
    return shape[:-3] in ([], [1]) and len(shape) >= 3 and shape[-3] > 1 and shape[-2:] == [1, 1]
