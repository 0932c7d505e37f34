"""Low-rank adapters (LoRA) on frozen linear layers, and the file that the conversion merges."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


class Adapted(nn.Module):
    """A frozen layer plus a trained update of low rank."""

    #: T5 looks at this attribute of a layer.
    weight = None

    def __init__(self, frozen: nn.Module, rank: int):
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = self.frozen(inputs)
        low = inputs.reshape(-1, inputs.shape[-1]) @ self.down.T
        return torch.addmm(outputs.flatten(0, -2), low, self.up.T).view(outputs.shape)


class Int8Linear(nn.Module):
    """A frozen layer that multiplies in int8 both ways, which a CPU does twice as fast."""

    weight = None

    def __init__(self, linear: nn.Linear, passes_gradients: bool):
        super().__init__()
        self.in_features, self.out_features = linear.in_features, linear.out_features
        self.forwards = _packed(linear.weight.data)
        self.backwards = _packed(linear.weight.data.T.contiguous()) if passes_gradients else None

    def forward(self, inputs: Tensor) -> Tensor:
        return _Int8Product.apply(inputs, self)


class _Int8Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: Int8Linear) -> Tensor:
        context.layer = layer
        return _product(inputs, layer.forwards)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _product(gradient, context.layer.backwards), None


def _packed(weight: Tensor) -> Any:
    # Seven bits keep AVX2's 16-bit sums from saturating.
    scales = weight.abs().amax(1).clamp_min(1e-8) / 63
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        zeros = torch.zeros(len(weight), dtype=torch.long)
        quantised = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
    return torch.ops.quantized.linear_prepack(quantised, None)


def _product(rows: Tensor, packed: Any) -> Tensor:
    # The kernel takes one scale for all rows, but tokens differ in size a thousandfold.
    scales = torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)) + 1e-20
    return torch.ops.quantized.linear_dynamic(rows / scales, packed, False).mul_(scales)


def save_adapter(network: nn.Module, path: Path, **extras: np.ndarray) -> None:
    arrays = dict(extras)
    for name, layer in network.named_modules():
        if isinstance(layer, Adapted):
            up, down = layer.up.detach().numpy(), layer.down.detach().numpy()
            up_scale, down_scale = abs(up).max(0) / 127 + 1e-12, abs(down).max(1) / 127
            arrays[f"{name}:up"] = (up / up_scale).round().astype(np.int8)
            arrays[f"{name}:down"] = (down / down_scale[:, None]).round().astype(np.int8)
            arrays[f"{name}:scale"] = up_scale * down_scale
    np.savez_compressed(path, **arrays)


def load_adapter(network: nn.Module, path: Path) -> None:
    with np.load(path) as arrays, torch.no_grad():
        for name, layer in network.named_modules():
            if isinstance(layer, Adapted):
                down = arrays[f"{name}:down"].astype(np.float32)
                norms = np.linalg.norm(down, axis=1)
                layer.down.copy_(torch.from_numpy(down / norms[:, None]))
                layer.up.copy_(
                    torch.from_numpy(arrays[f"{name}:up"] * arrays[f"{name}:scale"] * norms)
                )
