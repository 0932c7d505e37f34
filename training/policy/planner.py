"""Trains a small encoder to give a text its kind and its slots: the planner and the fact gate."""

import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from torch.nn.functional import cross_entropy

from training.policy.corpus import Question
from training.policy.lora import Adapted, save_adapter
from training.policy.optimise import optimise
from training.policy.rewording import Rewording

BASE = "sentence-transformers/all-MiniLM-L6-v2"
_RANK, _BATCH = 24, 32
#: Scenarios have far more of these than of the kinds that go to an operator.
_COMMON = ("fact", "yesno")


def train(
    epochs: Iterable[list[Question]],
    labels: Sequence[str],
    slots: Sequence[str],
    rate: float,
    checkpoint: Path,
    target: Path,
) -> None:
    """`labels` are the kinds that the texts may have, and `slots` what their words may be."""
    names = ("", *slots)
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(BASE)
    encoder = transformers.BertModel.from_pretrained(BASE).requires_grad_(False)
    for name, layer in list(encoder.named_modules()):
        if name.startswith("encoder.") and isinstance(layer, torch.nn.Linear):
            encoder.set_submodule(name, Adapted(layer, _RANK))
    head = torch.nn.Linear(encoder.config.hidden_size, len(labels) + len(names))

    def loss_of(batch: list[Question]) -> torch.Tensor:
        texts = [question.text for question in batch]
        encoded = tokenizer(texts, padding=True, return_offsets_mapping=True, return_tensors="pt")
        mask = encoded["attention_mask"]
        logits = head(encoder(encoded["input_ids"], mask).last_hidden_state)
        kinds = (logits[..., : len(labels)] * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        spans = zip(batch, encoded["offset_mapping"].tolist(), strict=True)
        tags = torch.tensor([[_tag(q, names, *span) for span in offsets] for q, offsets in spans])
        wanted = torch.tensor([labels.index(question.kind) for question in batch])
        slot_loss = cross_entropy(logits[..., len(labels) :].flatten(0, 1), tags.flatten())
        return cross_entropy(kinds, wanted, label_smoothing=0.03) + 2 * slot_loss

    batches = _batches(epochs)
    optimise(torch.nn.ModuleList([encoder, head]), batches, loss_of, rate, checkpoint)
    heads = {"head_weight": head.weight.detach().numpy(), "head_bias": head.bias.detach().numpy()}
    save_adapter(encoder, target, **heads, kinds=np.array(labels), slots=np.array(names))


def _tag(question: Question, names: Sequence[str], start: int, end: int) -> int:
    if start == end:
        return -100  # Padding and special tokens do not count in the loss.
    return next((names.index(s.name) for s in question.slots if s.start <= start < s.end), 0)


def reworded(questions: Sequence[Question], epochs: int) -> Iterator[list[Question]]:
    """Yield the planner's questions for each epoch."""
    rng = random.Random(0)
    rewording = Rewording(questions, rng)
    for _ in range(epochs):
        drawn = [q for q in questions if q.slots or q.kind not in _COMMON or rng.random() < 0.6]
        yield list(map(rewording, drawn))


def _batches(epochs: Iterable[list[Question]]) -> list[list[Question]]:
    rng, batches = random.Random(0), []
    for varied in epochs:
        varied.sort(key=lambda question: len(question.text) + rng.uniform(0, 15))
        epoch = [varied[at : at + _BATCH] for at in range(0, len(varied), _BATCH)]
        batches += rng.sample(epoch, len(epoch))
    return batches
