"""Fits the selector and the verifier, which are small classifiers over named features."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from robomem.models.scorer import feature_matrix

Rows = Sequence[Mapping[str, float]]

#: Signs that can only speak for or against an answer, whatever a small sample says by chance.
_FOR = ("answer", "answer_odds", "copied", "selected", "relevance", "question_covered", "look_up")
_AGAINST = ("abstains", "rivals", "echoes", "names_missing", "later_line", "outside_period")
_DECAY = 2.0


def fit_selector(rows: Rows, labels: Sequence[bool], target: Path) -> None:
    names, inputs, wanted = _tensors(rows, labels)
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(len(names), 48), nn.ReLU(), nn.Linear(48, 1))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    steps = 5000
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps)
    for _ in range(steps):
        batch = torch.randint(len(rows), (512,))
        optimiser.zero_grad()
        binary_cross_entropy_with_logits(network(inputs[batch])[:, 0], wanted[batch]).backward()
        optimiser.step()
        schedule.step()
    _save(names, [network[0], network[2]], target)


def fit_verifier(rows: Rows, labels: Sequence[bool], target: Path) -> None:
    """Fit a logistic regression. A few hundred answers would not support more."""
    names, inputs, wanted = _tensors(rows, labels)
    torch.manual_seed(0)
    layer = nn.Linear(len(names), 1)
    directions = torch.tensor([(name in _FOR) - (name in _AGAINST) for name in names])
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        misfit = binary_cross_entropy_with_logits(layer(inputs)[:, 0], wanted, reduction="sum")
        contrary = (-directions * layer.weight).relu()
        total = misfit + _DECAY * layer.weight.square().sum() + 100 * contrary.square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    _save(names, [layer], target)


def _tensors(rows: Rows, labels: Sequence[bool]) -> tuple[list[str], torch.Tensor, torch.Tensor]:
    names = sorted({name for row in rows for name in row})
    return names, torch.from_numpy(feature_matrix(rows, names)), torch.tensor(labels).float()


def _save(names: list[str], layers: list[nn.Linear], target: Path) -> None:
    arrays = {"features": np.array(names)}
    for index, layer in enumerate(layers):
        arrays[f"weight{index}"] = layer.weight.detach().numpy()
        arrays[f"bias{index}"] = layer.bias.detach().numpy()
    np.savez_compressed(target, **arrays)
