"""Merges the policy's low-rank adapters (LoRA) into their base models, and exports the results.

An adapter file holds, for each adapted weight, the two factors of its update in int8, and a scale
for each rank. `training/policy` writes it.
"""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from robomem.models.conversion.graphs import export_graph

ADAPTER_NAME = "adapter.npz"


def merge(network: Any, adapter: Path) -> None:
    weights = network.state_dict()
    with np.load(adapter) as arrays, torch.no_grad():
        for name in (key.removesuffix(":up") for key in arrays.files if key.endswith(":up")):
            up = arrays[f"{name}:up"] * arrays[f"{name}:scale"]
            update = up @ arrays[f"{name}:down"].astype(np.float32)
            weights[f"{name}.weight"] += torch.from_numpy(update)


def reader_to_ctranslate2(source: Path, target: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    class Merging(TransformersConverter):
        def load_model(self, *arguments: Any, **options: Any) -> Any:
            network = super().load_model(*arguments, **options)
            merge(network, source / ADAPTER_NAME)
            return network

    # The converter replaces its output folder, so that must not be the working directory.
    with tempfile.TemporaryDirectory(dir=target) as made:
        converter = Merging(str(source), copy_files=["tokenizer.json"])
        converter.convert(made, quantization="int8", force=True)
        for file in Path(made).iterdir():
            shutil.move(file, target)


def planner_to_onnx(source: Path, target: Path) -> None:
    """Export a graph that gives each token a logit for every kind, then for every slot."""
    network = transformers.BertModel.from_pretrained(source, attn_implementation="eager").eval()
    merge(network, source / ADAPTER_NAME)
    with np.load(source / ADAPTER_NAME) as arrays:
        weight, bias = (
            torch.from_numpy(arrays["head_weight"]),
            torch.from_numpy(arrays["head_bias"]),
        )
        labels = {"kinds": arrays["kinds"].tolist(), "slots": arrays["slots"].tolist()}

    def logits(ids: Any) -> Any:
        return network.encoder(network.embeddings(input_ids=ids))[0] @ weight.T + bias

    example = {"ids": torch.ones(1, 16, dtype=torch.int64)}
    export_graph(network, logits, example, target / "model.onnx", free_axes=(1,))
    (target / "labels.json").write_text(json.dumps(labels), encoding="utf-8")
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
