"""The training loop that all stages share. It resumes from its checkpoint."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import torch

B = TypeVar("B")
_WARM_UP = 0.04


def optimise(
    network: torch.nn.Module,
    batches: Sequence[B],
    loss_of: Callable[[B], torch.Tensor],
    rate: float,
    checkpoint: Path,
    checkpoint_s: float = 60,
) -> None:
    """Take one Adam step for each batch, at a rate that warms up and then falls to zero."""
    trained = {name: p for name, p in network.named_parameters() if p.requires_grad}
    optimiser = torch.optim.AdamW(trained.values(), rate, (0.9, 0.98), weight_decay=0, fused=True)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["weights"], strict=False)
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]
    losses, saved_at = [], time.monotonic()
    for step, batch in enumerate(batches[done:], done + 1):
        progress = step / (len(batches) + 1)
        optimiser.param_groups[0]["lr"] = rate * min(progress / _WARM_UP, 1, 1.5 * (1 - progress))
        torch.manual_seed(step)
        loss = loss_of(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained.values(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if time.monotonic() - saved_at >= checkpoint_s or step == len(batches):
            state = {"weights": trained, "optimiser": optimiser.state_dict(), "done": step}
            torch.save(state, partial := checkpoint.with_suffix(".part"))
            partial.replace(checkpoint)
            mean = sum(losses) / len(losses)
            print(f"{checkpoint.stem}: step {step} of {len(batches)}, loss {mean:.3f}", flush=True)
            losses, saved_at = [], time.monotonic()
