"""Converts a BERT masked language model to an 8-bit ONNX graph."""

import shutil
from pathlib import Path

import torch
from tokenizers import Tokenizer
from transformers import BertForMaskedLM

from robomem.models.conversion.graphs import export_graph, quantise


def export(source: Path, target: Path) -> None:
    """Export a graph that takes token ids and gives log probabilities at each masked position."""
    network = BertForMaskedLM.from_pretrained(source).float()
    mask_id = Tokenizer.from_file(str(source / "tokenizer.json")).token_to_id("[MASK]")

    def at_masks(ids: torch.Tensor) -> torch.Tensor:
        hidden = network.bert(input_ids=ids).last_hidden_state
        return network.cls(hidden[ids == mask_id]).log_softmax(-1)

    full = target / "model.onnx"
    export_graph(network, at_masks, {"ids": torch.full((1, 12), mask_id)}, full, free_axes=[1])
    quantise(full)
    full.unlink()
    shutil.copy(source / "tokenizer.json", target)
